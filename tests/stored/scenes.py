"""The unfinished jobs that are kept: how each came about, and what the cluster holds once it is resumed.

A scene serves every release that was recorded with it, so it is only ever added to. ILM, SLM, lost shards
and the second node of a drain are constructed replies; all else is a real node.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.backups import documents, settings, take
from tests.support.cures import add_alias, set_cluster

RATE = "indices.recovery.max_bytes_per_sec"
EXCLUDED = "cluster.routing.allocation.exclude._name"
SWITCH = "cluster.routing.allocation.enable"
SPARE = {"type": "fs", "settings": {"location": "spare"}}  # relative, so that no journal holds a path


@dataclass(frozen=True)
class Scene:
    """`arrange`, `resumed` and `undone` get a Pretender. `arrange` may return identifiers by name."""

    line: str
    # The journal's last event at the kill. After `intent` nothing was sent; after `sending 1`, the request of
    # step 1 has taken effect and its reply is lost. None: the command ends by itself.
    killed: str | None
    arrange: Callable
    resumed: Callable
    undone: Callable | None = None
    earlier: str = ""  # a command that ran to its end first
    again: str = ""  # the path of a request that is harmless to send twice
    needs: tuple = ()


def identifiers(live):
    """What no two clusters share, by what it identifies."""
    ((id, node),) = live.get("/_nodes?filter_path=nodes.*.name")["nodes"].items()
    found = {"cluster": live.get("/")["cluster_uuid"], "node id": id, "node": node["name"]}
    for row in live.get("/_cat/indices?format=json&h=index,uuid"):
        found[f"index {row['index']}"] = row["uuid"]
    for repo in live.get("/_snapshot"):
        for one in live.get(f"/_snapshot/{repo}/_all")["snapshots"]:
            found[f"snapshot {repo}/{one['snapshot']}"] = one["uuid"]
    return found


def records(text):
    return [json.loads(line) for line in text.splitlines()]


# Before the job


def orders(p):
    p.live.create_index("orders", docs=5)
    add_alias(p.live, "shop", "orders")


def two_indices(p):
    orders(p)
    p.live.create_index("logs", settings={"refresh_interval": "3s"})


def closed(p):
    orders(p)
    p.live.request("POST", "/orders/_close")


def two_segments(p):
    orders(p)
    p.live.request("POST", "/orders/_doc?refresh=true", {"n": 5})


def write_alias(p):
    p.live.create_index("logs-000001")
    add_alias(p.live, "logs", "logs-000001", is_write_index=True)


def templated(p):
    orders(p)
    template = {"index_patterns": ["copy"], "template": {"aliases": {"all": {}}}}
    p.live.request("PUT", "/_index_template/copies", template)


def repository(p):
    orders(p)
    p.live.create_repo("b")


def saved(p):
    repository(p)
    take(p.live, indices="orders")


def saved_thrice(p):
    repository(p)
    for name in ("s1", "s2", "s3"):
        take(p.live, name, indices="orders")


def lost(p):
    saved(p)
    p.live.request("DELETE", "/orders")
    write_alias(p)


def written_since(p):
    saved(p)
    p.live.request("POST", "/orders/_doc?refresh=true", {"n": 5})


def resharded(p):
    saved(p)
    p.live.request("DELETE", "/orders")
    p.live.create_index("orders", docs=6, settings={"number_of_shards": 2})
    add_alias(p.live, "shop", "orders")


def spare(p):
    p.live.request("PUT", "/_snapshot/spare", SPARE)


def slow_task(p):
    orders(p)
    body = {"source": {"index": "orders", "size": 1}, "dest": {"index": "copy"}}
    path = "/_reindex?wait_for_completion=false&requests_per_second=0.2"
    p.task = p.live.request("POST", path, body)["task"]
    while "copy" not in p.live.index_names():
        time.sleep(0.05)
    return {"task": p.task}


def lost_shard(p):
    orders(p)
    shard = {"index": "orders", "shard": "0", "prirep": "p"}
    why = {"index": "orders", "shard": 0, "primary": True, "current_state": "unassigned"}
    why |= {"can_allocate": "no_valid_shard_copy", "unassigned_info": {"reason": "ALLOCATION_FAILED"}}
    row = shard | {"state": "UNASSIGNED", "node": None, "unassigned.reason": "ALLOCATION_FAILED"}
    p.replies = {"/_cat/shards": [row], "/_cluster/allocation/explain": why}
    p.effects = {"/_cluster/reroute": {"/_cat/shards": [shard | {"state": "STARTED", "node": p.live.node}]}}


def second_node(p):
    stats = p.live.get("/_nodes/stats/fs")
    stats["nodes"]["second"] = next(iter(stats["nodes"].values())) | {"name": "second"}
    p.replies = {
        "/_nodes/stats/jvm,fs,process,breaker,thread_pool,http,indexing_pressure,indices/search": stats
    }


def lifecycles(p):
    """ILM and SLM are stopped, and a step of `orders` has failed."""
    saved(p)
    entry = {"managed": True, "policy": "keep", "phase": "hot", "action": "rollover", "step": "check"}
    failed = entry | {"step": "ERROR", "failed_step": "check", "step_info": {"reason": "disk full"}}
    p.replies = {
        "/": p.live.get("/") | {"version": {"number": "8.19.4"}, "tagline": ""},
        "/_data_stream": {"data_streams": []},
        "/_ilm/policy": {"keep": {"policy": {"phases": {"hot": {"actions": {}}}}}},
        "/*/_ilm/explain": {"indices": {"orders": failed}},
        "/_slm/policy": {"daily": {"policy": {"name": "<s>", "schedule": "0 0 1 * * ?", "repository": "b"}}},
        "/_slm/policy/daily/_execute": {"snapshot_name": "s"},
    }
    p.effects = {"/orders/_ilm/retry": {"/*/_ilm/explain": {"indices": {"orders": entry}}}}
    for system in ("/_ilm", "/_slm"):
        p.replies[f"{system}/status"] = {"operation_mode": "STOPPED"}
        for verb, mode in (("start", "RUNNING"), ("stop", "STOPPED")):
            p.effects[f"{system}/{verb}"] = {f"{system}/status": {"operation_mode": mode}}


def stopped_policy(p):
    """OpenSearch's snapshot management."""
    repository(p)
    path = "/_plugins/_sm/policies"

    def listing(enabled):
        policy = {"name": "daily", "enabled": enabled, "snapshot_config": {"repository": "b"}}
        return {path: {"policies": [{"sm_policy": policy}]}}

    p.replies = listing(False) | {
        "/": p.live.get("/") | {"version": {"number": "3.5.0", "distribution": "opensearch"}},
        f"{path}/*/_explain": {"policies": []},
    }
    p.effects = {f"{path}/daily/_start": listing(True), f"{path}/daily/_stop": listing(False)}


# After it


def holds(indices, aliases=None, snapshots=None):
    """These are all the indices, open and writable, with their numbers of documents."""

    def check(p):
        names = [name for name in p.live.index_names() if name != ".tasks"]
        assert {name: len(documents(p.live, name)) for name in names} == indices
        assert not p.live.get("/_cluster/state/blocks")["blocks"]
        rows = p.live.get("/_cat/aliases?format=json")
        assert sorted((row["alias"], row["index"]) for row in rows) == sorted((aliases or {}).items())
        if snapshots is not None:
            found = p.live.get("/_snapshot/b/_all")["snapshots"]
            whole = {one["snapshot"]: (one["state"], one["indices"]) for one in found}
            assert whole == {name: ("SUCCESS", ["orders"]) for name in snapshots}

    return check


def shows(look, expected):
    def check(p):
        assert look(p) == expected

    return check


def status(p):
    return p.live.get("/_cat/indices/orders?format=json")[0]["status"]


def intervals(p):
    return [settings(p.live, name).get("index.refresh_interval") for name in ("logs", "orders")]


def segments(p):
    return [row["docs.count"] for row in p.live.get("/_cat/segments/orders?format=json")]


def write_indices(p):
    return [
        row["index"] for row in p.live.get("/_cat/aliases?format=json") if row["is_write_index"] == "true"
    ]


def persistent(p):
    return p.live.get("/_cluster/settings?flat_settings=true")["persistent"]


def is_excluded(p):
    return persistent(p) == {EXCLUDED: p.live.node}


def repositories(p):
    return p.live.get("/_snapshot")


def is_cancelled(p):
    return "canceled" in p.live.get(f"/_tasks/{p.task}")["response"]


def shard_state(p):
    return p.replies["/_cat/shards"][0]["state"]


def modes(p):
    return [p.replies[f"/{system}/status"]["operation_mode"] for system in ("_ilm", "_slm")]


def ilm_step(p):
    return p.replies["/*/_ilm/explain"]["indices"]["orders"]["step"]


def is_enabled(p):
    return p.replies["/_plugins/_sm/policies"]["policies"][0]["sm_policy"]["enabled"]


SHOP = {"shop": "orders"}
AS_IT_WAS = holds({"orders": 5}, SHOP)
NOT_REPLACED = holds({"orders": 6}, SHOP)
RETIRED = holds({}, snapshots=["r"])
SWAPPED = holds({"orders": 5, "copy": 5}, {"shop": "copy"})
RETIRE = "index retire orders --repo b --snapshot r"
REPLACE = "snapshot restore b/s --replace"
SWAP = "index reindex orders copy --swap-alias shop"
SET = "index set logs orders --setting refresh_interval=7s"
REINDEX = ("reindex",)

SCENES = {
    "index-create": Scene(
        "index create new --replicas 0", "sending 0", orders, holds({"orders": 5, "new": 0}, SHOP)
    ),
    "index-delete": Scene("index delete orders", "intent", two_indices, holds({"logs": 0})),
    "index-delete-sent": Scene("index delete orders", "sending 0", two_indices, holds({"logs": 0})),
    "index-open": Scene("index open orders", "intent", closed, AS_IT_WAS),
    "index-close": Scene("index close orders", "sending 0", orders, shows(status, "close"), AS_IT_WAS),
    "index-set": Scene(
        SET, "sending 0", two_indices, shows(intervals, ["7s", "7s"]), shows(intervals, ["3s", None])
    ),
    "index-refresh": Scene("index refresh orders", "sending 0", orders, AS_IT_WAS, again="/orders/_refresh"),
    "index-forcemerge": Scene("index forcemerge orders", "reply 0", two_segments, shows(segments, ["6"])),
    "index-rollover": Scene(
        "index rollover logs", "intent", write_alias, shows(write_indices, ["logs-000002"])
    ),
    "reindex": Scene(
        "index reindex orders copy",
        "sending 0",
        templated,
        holds({"orders": 5, "copy": 5}, SHOP),
        needs=REINDEX,
    ),
    "reindex-swap": Scene(SWAP, "sending 0", orders, SWAPPED, AS_IT_WAS, needs=REINDEX),
    "reindex-swap-copying": Scene(SWAP, "reply 2", orders, SWAPPED, AS_IT_WAS, needs=REINDEX),
    "reindex-swap-moved": Scene(SWAP, "sending 4", orders, SWAPPED, AS_IT_WAS, needs=REINDEX),
    "reindex-no-wait": Scene(f"{SWAP} --rate 4 --no-wait", None, orders, SWAPPED, needs=REINDEX),
    "retire-planned": Scene(RETIRE, "intent", repository, RETIRED),
    "retire-blocked": Scene(RETIRE, "sending 0", repository, RETIRED, AS_IT_WAS),
    "retire-saved": Scene(RETIRE, "sending 1", repository, RETIRED),
    "retire-verify": Scene(f"{RETIRE} --verify", "sending 1", repository, RETIRED),
    "alias-set": Scene(
        "alias set shop logs --move", "intent", two_indices, holds({"orders": 5, "logs": 0}, {"shop": "logs"})
    ),
    "alias-remove": Scene("alias remove shop orders", "sending 0", orders, holds({"orders": 5}), AS_IT_WAS),
    "shard-retry": Scene("shard retry", "sending 0", lost_shard, shows(shard_state, "STARTED")),
    "shard-accept-loss": Scene(
        "shard accept-loss orders 0 --empty-on {node}", "intent", lost_shard, shows(shard_state, "STARTED")
    ),
    "node-drain": Scene(
        "node drain {node}", "sending 0", second_node, shows(is_excluded, True), shows(persistent, {})
    ),
    "node-undrain": Scene(
        "node undrain {node}",
        "sending 0",
        lambda p: set_cluster(p.live, {EXCLUDED: p.live.node}),
        shows(persistent, {}),
    ),
    "task-cancel": Scene(
        "task cancel {task}", "sending 0", slow_task, shows(is_cancelled, True), needs=REINDEX
    ),
    "cluster-set": Scene(
        f"cluster set --setting {RATE}=41mb",
        "sending 0",
        orders,
        shows(persistent, {RATE: "41mb"}),
        shows(persistent, {}),
    ),
    "snapshot-create": Scene(
        "snapshot create b/s --index orders", "sending 0", repository, holds({"orders": 5}, SHOP, ["s"])
    ),
    "snapshot-delete": Scene(
        "snapshot delete b/s1", "intent", saved_thrice, holds({"orders": 5}, SHOP, ["s2", "s3"])
    ),
    "snapshot-prune": Scene(
        "snapshot prune b --keep-last 1", "sending 0", saved_thrice, holds({"orders": 5}, SHOP, ["s3"])
    ),
    "snapshot-verify": Scene("snapshot verify b/s", "sending 0", saved, AS_IT_WAS, AS_IT_WAS),
    "snapshot-run-policy": Scene(
        "snapshot run-policy daily", "reply 0", lifecycles, holds({"orders": 5}, SHOP, ["s"])
    ),
    "restore": Scene(
        "snapshot restore b/s",
        "intent",
        lost,
        holds({"orders": 5, "logs-000001": 0}, SHOP | {"logs": "logs-000001"}),
    ),
    "restore-replace": Scene(REPLACE, "sending 0", written_since, AS_IT_WAS),
    "restore-replace-closed": Scene(REPLACE, "sending 2", written_since, AS_IT_WAS, NOT_REPLACED),
    "restore-reshard": Scene(REPLACE, "sending 0", resharded, AS_IT_WAS, NOT_REPLACED),
    "restore-reshard-deleted": Scene(REPLACE, "sending 2", resharded, AS_IT_WAS),
    "repo-create": Scene(
        "repo create spare --type fs --location spare",
        "sending 0",
        orders,
        shows(repositories, {"spare": SPARE}),
        shows(repositories, {}),
    ),
    "repo-verify": Scene(
        "repo verify spare",
        "sending 0",
        spare,
        shows(repositories, {"spare": SPARE}),
        again="/_snapshot/spare/_verify",
    ),
    "repo-delete": Scene("repo delete spare", "intent", spare, shows(repositories, {})),
    "lifecycle-start": Scene(
        "lifecycle start",
        "sending 0",
        lifecycles,
        shows(modes, ["RUNNING", "STOPPED"]),
        shows(modes, ["STOPPED"] * 2),
    ),
    "lifecycle-start-slm": Scene(
        "lifecycle start --snapshots", "sending 0", lifecycles, shows(modes, ["STOPPED", "RUNNING"])
    ),
    "lifecycle-start-policy": Scene(
        "lifecycle start --snapshots --policy daily", "sending 0", stopped_policy, shows(is_enabled, True)
    ),
    "lifecycle-retry": Scene("lifecycle retry orders", "intent", lifecycles, shows(ilm_step, "check")),
    "health-fix": Scene(
        "health fix allocation.disabled",
        "sending 0",
        lambda p: set_cluster(p.live, {SWITCH: "none"}),
        shows(persistent, {}),
        shows(persistent, {SWITCH: "none"}),
    ),
    "undo-set": Scene("undo", "sending 0", two_indices, shows(intervals, ["3s", None]), earlier=SET),
    "undo-reindex": Scene("undo", "sending 0", orders, AS_IT_WAS, earlier=SWAP, needs=REINDEX),
}
