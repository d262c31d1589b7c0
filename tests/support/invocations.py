"""One working invocation of every command, for the sweeps. `{orders}` and the like are names on the stage.

What one node of a test build cannot show (ILM, SLM, lost shards) comes from constructed replies.
"""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

import pytest

from eskit.cluster.readers.sources import SOURCES


def nothing(stage):
    pass


@dataclass(frozen=True)
class Invocation:
    line: str = ""  # what follows the command's name
    arrange: Callable = nothing  # run first, and again after each write that reached the server
    tidy: Callable = nothing
    rewind: Callable = nothing  # run before every try, where one uses up something in eskit's own files
    code: int = 0
    local: bool = False  # it sends no request

    @property
    def writes(self):
        return "--yes" in self.line


def change(line="", arrange=nothing, tidy=nothing, rewind=nothing):
    return Invocation(f"{line} --yes", arrange, tidy, rewind)


def local(line="", arrange=nothing):
    return Invocation(line, arrange, local=True)


def sending(request, body=None):
    return lambda stage: stage.send(request, body)


def running(*words):
    return lambda stage: stage.cli(*words)


def cluster_has(values):
    return sending("PUT /_cluster/settings", {"persistent": values})


def work_index(stage):
    stage.send("PUT /{work}", {"settings": {"number_of_replicas": 0}})


def open_index(stage):
    work_index(stage)
    stage.send("POST /{work}/_open")


def closed_index(stage):
    work_index(stage)
    stage.send("POST /{work}/_close")


def two_segments(stage):
    work_index(stage)
    for _ in range(2):
        stage.send("POST /{work}/_doc?refresh=true", {"n": 1})


def fresh_index(stage):
    stage.send("DELETE /{work}")
    work_index(stage)


def write_alias(stage):
    stage.send("DELETE /{work}")
    stage.names["roll"] = f"roll-{stage.names['new']}"
    aliases = {stage.names["roll"]: {"is_write_index": True}}
    stage.send("PUT /{work}", {"settings": {"number_of_replicas": 0}, "aliases": aliases})


def spare_repo(stage):
    stage.live.create_repo(stage.names["spare"])


def finished_task(stage):
    stage.names["task"] = "n:1"
    task = {"node": "n", "id": 1, "action": "indices:data/write/reindex", "cancellable": True}
    task |= {"description": stage.names["orders"], "start_time_in_millis": 1, "running_time_in_nanos": 1}
    stage.replies |= {key: {"completed": True, "task": task} for key in ("/_tasks/n:1", "/_tasks/n%3A1")}


def running_task(stage):
    finished_task(stage)
    task = stage.replies["/_tasks/n:1"]["task"]
    ended = {"completed": True, "task": task, "response": {"total": 1, "canceled": "by user request"}}
    paths = list(stage.replies)
    stage.replies = {key: {"completed": False, "task": task} for key in paths}
    stage.effects = {f"{path}/_cancel": dict.fromkeys(paths, ended) for path in paths}


def lost_shard(stage):
    shard = {"index": stage.names["orders"], "shard": "0", "prirep": "p"}
    lost = shard | {"state": "UNASSIGNED", "node": None, "unassigned.reason": "ALLOCATION_FAILED"}
    why = {"index": shard["index"], "shard": 0, "primary": True, "current_state": "unassigned"}
    why |= {"can_allocate": "no_valid_shard_copy", "unassigned_info": {"reason": "ALLOCATION_FAILED"}}
    stage.replies = {"/_cat/shards": [lost], "/_cluster/allocation/explain": why}
    started = shard | {"state": "STARTED", "node": stage.names["node"]}
    stage.effects = {"/_cluster/reroute": {"/_cat/shards": [started]}}


def empty_node(stage):
    cluster_has({EXCLUDED: None})(stage)
    stats = stage.live.get("/_nodes/stats/fs")
    stats["nodes"]["second"] = next(iter(stats["nodes"].values())) | {"name": "second"}
    stage.replies = {"/_cat/shards": [], SOURCES["node_stats"].path: stats}


def elastic(stage, ilm="RUNNING"):
    orders, nightly = stage.names["orders"], stage.names["nightly"]
    entry = {"managed": True, "policy": nightly, "phase": "hot", "action": "rollover", "step": "check"}
    failed = entry | {"step": "ERROR", "failed_step": "check", "step_info": {"reason": f"no {orders}"}}
    policy = {"name": "<n>", "schedule": "0 30 1 * * ?", "repository": stage.names["backups"]}
    stage.replies = {
        "/": stage.live.get("/") | {"version": {"number": "8.19.4"}, "tagline": ""},
        "/_data_stream": {"data_streams": []},
        "/_ilm/status": {"operation_mode": ilm},
        "/_ilm/policy": {nightly: {"policy": {"phases": {"hot": {"actions": {}}}}}},
        "/*/_ilm/explain": {"indices": {orders: failed}},
        "/_slm/status": {"operation_mode": "RUNNING"},
        "/_slm/policy": {"daily": {"policy": policy}},
        "/_slm/policy/daily/_execute": {"snapshot_name": nightly},
    }
    stage.effects = {
        "/_ilm/start": {"/_ilm/status": {"operation_mode": "RUNNING"}},
        f"/{quote(orders, safe='')}/_ilm/retry": {"/*/_ilm/explain": {"indices": {orders: entry}}},
    }


def made_change(stage):
    cluster_has({RATE: None})(stage)
    stage.cli("cluster", "set", "--setting", f"{RATE}=41mb", "--yes")


def killed_change(stage):
    made_change(stage)
    cluster_has({RATE: None})(stage)


NEWER = "PUT /_snapshot/{backups}/{new}-2?wait_for_completion=true"
RATE = "indices.recovery.max_bytes_per_sec"
EXCLUDED = "cluster.routing.allocation.exclude._name"
BLOCKED = "cluster.routing.allocation.enable"
reset_cluster = cluster_has(dict.fromkeys((RATE, EXCLUDED, BLOCKED)))
no_spare = sending("DELETE /_snapshot/{spare}")
no_alias = sending("DELETE /{orders}/_alias/{spare}")
default_refresh = sending("PUT /{orders}/_settings", {"refresh_interval": None})

INVOCATIONS = {
    "ai": Invocation("'How is it?'"),
    "health report": Invocation(),
    "health diff": Invocation("", running("health", "report")),
    "health checks": local(),
    "health wait": Invocation("--status yellow --timeout 0.01s"),
    "health fix": change("allocation.disabled", cluster_has({BLOCKED: "none"}), reset_cluster),
    "index list": Invocation(),
    "index show": Invocation("{orders}"),
    "index top": Invocation("--sample 1s"),
    "index create": change("{new} --replicas 0"),
    "index delete": change("{work}", work_index),
    "index open": change("{work}", closed_index),
    "index close": change("{work}", open_index),
    "index set": change("{orders} --setting refresh_interval=7s", default_refresh, default_refresh),
    "index reindex": change("{orders} {new}"),
    "index forcemerge": change("{work}", two_segments),
    "index retire": change("{work} --repo {backups} --snapshot {new}", fresh_index),
    "index refresh": change("{orders}"),
    "index expiring": Invocation("", elastic),
    "index rollover": change("{roll} --new-index {new}", write_alias),
    "alias list": Invocation(),
    "alias set": change("{spare} {orders}", no_alias, no_alias),
    "alias remove": change("{shop} {orders}", lambda s: s.point_alias(), lambda s: s.point_alias()),
    "shard list": Invocation(),
    "shard explain": Invocation("{orders} 0"),
    "shard retry": change("", lost_shard),
    "shard accept-loss": change("{orders} 0 --empty-on {node}", lost_shard),
    "node check": Invocation("{node}", code=3),  # the only node is never safe to stop
    "node list": Invocation(),
    "node threads": Invocation(),
    "node drain": change("{node}", empty_node, reset_cluster),
    "node undrain": change("{node}", lambda s: cluster_has({EXCLUDED: s.names["node"]})(s), reset_cluster),
    "task list": Invocation(),
    "task show": Invocation("{task}", finished_task),
    "task cancel": change("{task}", running_task),
    "task wait": Invocation("{task}", finished_task),
    "cluster settings": Invocation(),
    "cluster set": change(f"--setting {RATE}=41mb", reset_cluster, reset_cluster),
    "snapshot coverage": Invocation(),
    "snapshot list": Invocation(),
    "snapshot show": Invocation("{backups}/{nightly}"),
    "snapshot create": change("{backups}/{new} --index {orders}"),
    "snapshot delete": change("{backups}/{new}", lambda s: s.snapshot("new")),
    "snapshot restore": change("{backups}/{nightly} --prefix {new}"),
    "snapshot verify": change("{backups}/{nightly}"),
    "snapshot prune": change(
        "{backups}/new* --keep-last 1", lambda s: [s.snapshot("new"), s.send(NEWER, {"indices": "orders*"})]
    ),
    "snapshot policies": Invocation("", elastic),
    "snapshot run-policy": change("daily", elastic),
    "repo list": Invocation(),
    "repo show": Invocation("{backups}"),
    "repo create": change("{spare} --type fs --location {root}/spare", no_spare, no_spare),
    "repo verify": change("{backups}"),
    "repo delete": change("{spare}", spare_repo, no_spare),
    "lifecycle list": Invocation("", elastic),
    "lifecycle show": Invocation("{nightly}", elastic),
    "lifecycle explain": Invocation("", elastic),
    "lifecycle start": change("", lambda s: elastic(s, ilm="STOPPED")),
    "lifecycle retry": change("{orders}", elastic),
    "stream list": Invocation(),
    "template list": Invocation(),
    "template show": Invocation("{logs}"),
    "transcript list": local("", running("ai", "How is it?")),
    "transcript show": local("--full", running("ai", "How is it?")),
    "history": local("", lambda s: s.cli("index", "refresh", s.names["orders"], "--yes")),
    "undo": change("", made_change, reset_cluster),
    "resume": change("", killed_change, reset_cluster, lambda s: s.forget_receipt()),
    "cache refresh": Invocation(),
    "cache status": local("", running("cache", "refresh")),
    "cache clear": local(),
    "cache export": Invocation("{home}/export.zip"),
    "host add": Invocation("other --url http://{url}"),
    "host list": local(),
    "completion": local("bash"),
    "host show": local("test"),
    "host use": local("test"),
    "host remove": local("test"),
    "host check": Invocation("test"),
    "host trust": Invocation("test"),
}
# It serves the agent's tools, and needs a process of its own.
NOT_SWEPT = {"mcp"}
REMOTE = [name for name, one in INVOCATIONS.items() if not one.local]
CHANGES = [name for name, one in INVOCATIONS.items() if one.writes]
NEEDS = {"index reindex": ["reindex"]}


def each(names):
    """Run a test once for each command, as `name`, on an engine that has what the command needs."""
    cases = [pytest.param(name, marks=pytest.mark.needs(*NEEDS.get(name, ()))) for name in names]
    return pytest.mark.parametrize("name", cases)
