"""What a rolling restart looks for before, during and after each node's turn."""

import time
from collections import Counter
from typing import Any

from eskit.base.errors import EskitError
from eskit.base.text import count
from eskit.changes.conditions import Reply, Seen, Verdict, condition
from eskit.cluster.inference.stopping import read_formed_cluster
from eskit.cluster.model.identity import read_health
from eskit.cluster.model.nodes import read_nodes, read_start_times
from eskit.cluster.model.settings import read_cluster_settings
from eskit.cluster.model.shards import Shard, read_explanation, read_shards
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.cluster_settings import Layers, cluster_has_settings
from eskit.commands.shared.stop_concerns import concerns_about

ALLOCATION = "cluster.routing.allocation.enable"
DOWNTIME = ("copies", "quorum")  # the topics of `node check` that waiting does not cure
NEVER_PLACED = ("INDEX_CREATED", "REPLICA_ADDED")
MOST_EXPLAINED = 3


def _before(seen: Seen, name: str) -> dict[str, Any]:
    """What was noted just before the node's command ran."""
    noted: dict[str, Any] = (seen or {}).get(f"restart of {name}", {})
    return noted


@condition("restart.safe_to_stop")
def safe_to_stop(reader: Reader, reply: Reply, name: str, allow_downtime: bool) -> Verdict:
    node = next((node for node in read_nodes(reader) if node.name == name), None)
    if node is None:
        return Verdict("unknown", f"{name} is not in the cluster.")
    without = ["disks", *(DOWNTIME if allow_downtime else ())]
    blocking = [concern for concern in concerns_about(reader, [node], without) if concern.blocks]
    if not blocking:
        return Verdict("done")
    detail = f"{name} is not safe to stop. {' '.join(concern.detail for concern in blocking)}"
    if any(concern._unread for concern in blocking):
        raise EskitError(detail)
    is_lasting = any(concern.topic in DOWNTIME for concern in blocking)
    is_copying = any(shard.state == "INITIALIZING" for shard in read_shards(reader))
    return Verdict("unknown" if is_lasting and not is_copying else "working", detail)


@condition("restart.ready")
def ready_to_restart(reader: Reader, reply: Reply, name: str, allow_downtime: bool) -> Verdict:
    verdict = safe_to_stop(reader, reply, name, allow_downtime)
    if verdict.state != "done":
        return verdict
    if name not in read_start_times(reader):
        return Verdict("absent", f"{name} does not tell when it started.")
    missing = Counter(shard.index for shard in read_shards(reader) if shard.state == "UNASSIGNED")
    noted = {"started": read_start_times(reader)[name], "unassigned": dict(missing)}
    return Verdict("done", seen={f"restart of {name}": noted})


@condition("restart.restarted")
def restarted(
    reader: Reader, reply: Reply, name: str, cluster_uuid: str | None, seen: Seen = None
) -> Verdict:
    try:
        formed = read_formed_cluster(reader)
        started = read_start_times(reader).get(name)
    except EskitError as error:  # it may be the very node that eskit talks to
        return Verdict("working", f"After {name}: no answer yet. {error.message}")
    if formed is None:
        return Verdict("working", f"After {name}: the cluster has yet to form.")
    if cluster_uuid not in (None, formed):
        return Verdict("working", f"The host answers as another cluster, {formed}.")
    if started is None:
        return Verdict("working", f"{name} is not back in the cluster.")
    if started != _before(seen, name)["started"]:
        return Verdict("done")
    if reply and time.time() < reply["effect_by"]:
        return Verdict("working", f"{name} has not stopped yet.")
    return Verdict(
        "failed", f"The command ended, but {name} did not restart: its JVM's start time is the same."
    )


@condition("restart.allocation_untouched")
def limited_or_as_before(reader: Reader, reply: Reply, limited: Layers, before: Layers) -> Verdict:
    """A third value is somebody else's, and is not overwritten."""
    verdict = cluster_has_settings(reader, None, limited)
    return verdict if verdict.state == "done" else cluster_has_settings(reader, None, before)


@condition("restart.recovered")
def recovered(reader: Reader, reply: Reply, name: str, seen: Seen = None) -> Verdict:
    """No index is shorter of copies than it was, so a cluster that was yellow before need not turn green."""
    if name not in read_start_times(reader):
        return Verdict("absent", f"{name} has left the cluster again.")
    shards = read_shards(reader)
    starting = [shard for shard in shards if shard.state == "INITIALIZING"]
    unassigned = [shard for shard in shards if shard.state == "UNASSIGNED"]
    worse = Counter(shard.index for shard in unassigned) - Counter(_before(seen, name).get("unassigned", {}))
    left = len(starting) + worse.total()
    if not left:
        return Verdict("done")
    if not starting and (stuck := _stuck(reader, [shard for shard in unassigned if shard.index in worse])):
        return stuck
    return Verdict("working", f"After {name}: {count(left, 'shard copy')} to go.", 1 - left / len(shards))


def _stuck(reader: Reader, unassigned: list[Shard]) -> Verdict | None:
    """None while the server may still place them. Copies that never had a node are not the restart's doing."""
    lost = [shard for shard in unassigned if shard.unassigned_reason not in NEVER_PLACED]
    sample = sorted(lost or unassigned, key=lambda shard: not shard.primary)[:MOST_EXPLAINED]
    found = [read_explanation(reader, shard.index, shard.shard, shard.primary) for shard in sample]
    if not all(one.hopeless for one in found):
        return None
    if not lost:
        return Verdict("done")
    for one in found:
        if not any(objection.decider == "node_version" for objection in one.objections):
            return Verdict("absent", f"Shard {one.shard} of {one.index} does not come back: {one.why}")
    return Verdict("done", "Some replicas wait for more nodes to be upgraded.")


@condition("restart.state")
def state(reader: Reader, reply: Reply, names: list[str], seen: Seen = None) -> Verdict:
    """How a job that stopped leaves the cluster."""
    try:
        started, health = read_start_times(reader), read_health(reader)
        setting = read_cluster_settings(reader).get(ALLOCATION, "all")
    except EskitError as error:
        tried = [name for name in names if _before(seen, name)]
        turn = f" The last node to have its turn was {tried[-1]}." if tried else ""
        return Verdict(
            "unknown", f"The cluster cannot be read, and allocation may be limited.{turn} {error.message}"
        )
    groups: dict[str, list[str]] = {"Restarted": [], "Not in the cluster": [], "Not restarted": []}
    for name in names:
        if name not in started:
            groups["Not in the cluster"].append(name)
        elif started[name] != _before(seen, name).get("started", started[name]):
            groups["Restarted"].append(name)
        else:
            groups["Not restarted"].append(name)
    lines = [f"{label}: {', '.join(members)}." for label, members in groups.items() if members]
    short = count(health.unassigned_shards, "unassigned shard")
    lines.append(f"The cluster is {health.status}, with {count(health.nodes, 'node')} and {short}.")
    is_limited = str(setting.value).lower() != "all"
    lines.append(f"Allocation is limited: {setting}." if is_limited else "Allocation is not limited.")
    return Verdict("done", " ".join(lines))
