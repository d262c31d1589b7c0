"""How the sweeps run a command. Each command's test file declares an `INVOCATION`; this collects them.

`{orders}` and the like are names on the stage. What one node of a test build cannot show (ILM, SLM, lost
shards) comes from constructed replies. The scenes that several commands use are here too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from urllib.parse import quote

import pytest

from eskit.registry.finding import names_under
from eskit.registry.nouns import NOUNS
from tests.support.engine import PROJECT

# One serves the agent's tools, and needs a process of its own. To the other, a fault is an event and no error.
NOT_SWEPT = {"mcp", "health watch"}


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
    needs: Sequence[str] = ()  # features of the engine
    reads_documents: bool = False  # so the read role is not enough
    may_be_empty: bool = False  # `{}` is how the server itself says that it has none of what this reads
    only_the_reply_tells: bool = False  # no read shows whether the write happened, so a lost reply fails

    @property
    def writes(self):
        return "--yes" in self.line


def change(line="", arrange=nothing, tidy=nothing, rewind=nothing, **fields):
    return Invocation(f"{line} --yes", arrange, tidy, rewind, **fields)


def local(line="", arrange=nothing, **fields):
    return Invocation(line, arrange, local=True, **fields)


def command_names():
    return [name for noun in NOUNS for name in names_under(noun)]


def file_of(name):
    """The test file of a command, from the project's root."""
    *noun, verb = name.replace("-", "_").split()
    return Path("tests/commands", *noun, f"test_{verb}.py")


def _declared_for(name):
    path = file_of(name)
    if not (PROJECT / path).exists():
        return None
    module = import_module(".".join(path.with_suffix("").parts))
    return getattr(module, "INVOCATION", None)


@cache
def all_invocations():
    """By command. One that has no declaration is left out, and a test in tests/sweeps/test_layout.py says so."""
    declared = {name: _declared_for(name) for name in command_names()}
    return {name: one for name, one in declared.items() if isinstance(one, Invocation)}


def remote_commands():
    return [name for name, one in all_invocations().items() if not one.local]


def changing_commands():
    return [name for name, one in all_invocations().items() if one.writes]


def each(names):
    """Run a test once for each command, as `name`, on an engine that has what the command needs."""
    needs = {name: one.needs for name, one in all_invocations().items()}
    cases = [pytest.param(name, marks=pytest.mark.needs(*needs.get(name, ()))) for name in names]
    return pytest.mark.parametrize("name", cases)


def sending(request, body=None):
    return lambda stage: stage.send(request, body)


def running(*words):
    return lambda stage: stage.cli(*words)


def cluster_has(values):
    return sending("PUT /_cluster/settings", {"persistent": values})


def work_index(stage):
    stage.send("PUT /{work}", {"settings": {"number_of_replicas": 0}})


def fresh_index(stage):
    stage.send("DELETE /{work}")
    work_index(stage)


def old_member(stage):
    for name in ("roll-000001", "roll-000002"):
        stage.send(f"PUT /{name}", {"settings": {"number_of_replicas": 0}})
        stage.send(f"POST /{name}/_doc?refresh=true", {"n": 1})


def finished_task(stage):
    stage.names["task"] = "n:1"
    task = {"node": "n", "id": 1, "action": "indices:data/write/reindex", "cancellable": True}
    task |= {"description": stage.names["orders"], "start_time_in_millis": 1, "running_time_in_nanos": 1}
    stage.replies |= {key: {"completed": True, "task": task} for key in ("/_tasks/n:1", "/_tasks/n%3A1")}


def lost_shard(stage):
    shard = {"index": stage.names["orders"], "shard": "0", "prirep": "p"}
    lost = shard | {"state": "UNASSIGNED", "node": None, "unassigned.reason": "ALLOCATION_FAILED"}
    why = {"index": shard["index"], "shard": 0, "primary": True, "current_state": "unassigned"}
    why |= {"can_allocate": "no_valid_shard_copy", "unassigned_info": {"reason": "ALLOCATION_FAILED"}}
    stage.replies = {"/_cat/shards": [lost], "/_cluster/allocation/explain": why}
    started = shard | {"state": "STARTED", "node": stage.names["node"]}
    stage.effects = {"/_cluster/reroute": {"/_cat/shards": [started]}}


def lifecycle_replies(stage, ilm="RUNNING"):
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


RATE = "indices.recovery.max_bytes_per_sec"
EXCLUDED = "cluster.routing.allocation.exclude._name"
BLOCKED = "cluster.routing.allocation.enable"
reset_cluster = cluster_has(dict.fromkeys((RATE, EXCLUDED, BLOCKED)))
no_spare = sending("DELETE /_snapshot/{spare}")
