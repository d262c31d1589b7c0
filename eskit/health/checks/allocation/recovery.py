"""Causes that lie in lost nodes, lost copies and failed recoveries."""

import re
from collections import defaultdict
from typing import Any

from eskit.base.text import one_line, shell_line, shell_word, some
from eskit.changes.plan import Call
from eskit.cluster.model.allocation import UnassignedGroup, filters_against
from eskit.cluster.model.settings import Setting
from eskit.cluster.model.shards import Explanation
from eskit.cluster.model.templates import stream_or_own_name
from eskit.health.absent import absence_advice, describe_absent
from eskit.health.checks.allocation.cause import AllocationState, Cause, cause, caused_by

_RECOVERY_LIMITS = {
    "node_initial_primaries_recoveries": 4,
    "node_initial_replicas_recoveries": 4,
    "node_concurrent_recoveries": 2,
    "node_concurrent_incoming_recoveries": 2,
    "node_concurrent_outgoing_recoveries": 2,
}
_MAPPING_LIMITS = {
    "total fields": "index.mapping.total_fields.limit",
    "mapping depth": "index.mapping.depth.limit",
    "nested fields": "index.mapping.nested_fields.limit",
}


def _last_failure(found: Explanation) -> str:
    """The innermost reason of the server's chain of exceptions, without the stack between them."""
    details = found.details or "none is recorded"
    innermost = re.split(r"nested: |Caused by: ", details)[-1]
    return one_line(innermost.partition("\n\tat ")[0], 400).rstrip("; .")


def stopped_recoveries(scene: AllocationState) -> list[Cause]:
    limits = {f"cluster.routing.allocation.{name}": usual for name, usual in _RECOVERY_LIMITS.items()}
    causes = []
    for key, usual in limits.items():
        setting = scene.settings.get(key)
        if setting.origin != "default" and str(setting.value) == "0":
            why = "No recovery is allowed."
            causes.append(caused_by(setting, scene, "allocation.throttled", "no shard may start", why, usual))
    return causes


def node_lost(group: UnassignedGroup, scene: AllocationState) -> Cause:
    known = group.left_with and group.left_with not in scene.node_ids
    gone = [node for node in scene.absent if node.holds_data]
    who = describe_absent(gone) or "a data node, whose name and id could not be read"
    return cause(
        "allocation.node-lost",
        "a node has left the cluster",
        f"Left (NODE_LEFT), and not back: {who}.",
        evidence={
            "node_id": group.left_with if known else None,
            "node_names": [node.name for node in gone if node.name],
            "data_nodes": [node.name for node in scene.nodes],
        },
        advice=f"{absence_advice(gone)} If it is gone for good, add another, or lower the replica counts.",
    )


def copy_lost(group: UnassignedGroup, found: Explanation, scene: AllocationState) -> Cause:
    why = _why_no_copy(group, found, scene)
    accept = "eskit shard accept-loss"
    usable = any("allocation_id" in store and "store_exception" not in store for store in _stores(found))
    if scene.nodes and not usable:
        accept = f"{accept} --empty-on {shell_word(scene.nodes[0].name)}"
    accept = f"{shell_line(accept, found.index)} {found.shard}"
    # Groups with the same cause become one finding, so its advice is for all of them.
    alike = [other for other in scene.groups if _is_lost_because(why, other, scene)] or [group]
    each = ", and likewise for each other shard" if sum(len(one.shards) for one in alike) > 1 else ""
    return cause(
        "allocation.copy-lost",
        "no valid copy of a primary is left",
        why,
        evidence={"server_says": found.explanation, "details": found.details and one_line(found.details)},
        advice=f"Bring back the node that held the data: that loses nothing. Failing that, "
        f"{_restore_advice(alike, scene)}. The last resort is `{accept}`{each}, which gives up the missing "
        "writes for good.",
    )


def _stores(found: Explanation) -> list[dict[str, Any]]:
    return [node.get("store", {}) for node in found._raw.get("node_allocation_decisions", [])]


def _is_lost_because(why: str, group: UnassignedGroup, scene: AllocationState) -> bool:
    found = group.explanation
    if found is None or found.decision != "no_valid_shard_copy":
        return False
    return _why_no_copy(group, found, scene) == why


def _why_no_copy(group: UnassignedGroup, found: Explanation, scene: AllocationState) -> str:
    stores = _stores(found)
    damage = next((store["store_exception"] for store in stores if "store_exception" in store), None)
    if damage:
        state = f"The copy on disk is damaged: {one_line(str(damage.get('reason')), 300)}."
    elif any(store.get("in_sync") is False for store in stores):
        state = "Only a stale copy is left."
    else:
        state = "No node that is here has a copy."
    if holders := [node for node in scene.absent if node.id == group.left_with]:
        event = f"Its node left (NODE_LEFT): {describe_absent(holders)}."
    elif group.left_with is not None:
        event = "The node that held it left (NODE_LEFT)."
    else:
        event = f"Last failure: {_last_failure(found)}."
    return f"{state} {event} (no_valid_shard_copy)"


def _restore_advice(groups: list[UnassignedGroup], scene: AllocationState) -> str:
    """One command for the indices that come from the same snapshot in the same way."""
    group_of = {shard.index: group for group in groups for shard in group.shards}
    them = "it" if len(group_of) == 1 else "them"
    if scene.backups is None:
        return f"restore {them} from a snapshot"
    newest: dict[str, str] = {}
    for snapshot in scene.backups.snapshots:
        newest |= dict.fromkeys(group_of.keys() & snapshot.complete_indices, snapshot.ref)
    together: dict[tuple[str, str], list[str]] = defaultdict(list)
    for index in sorted(newest):
        together[_restore_command(index, group_of[index], scene), newest[index]].append(index)
    lines = []
    for (command, ref), indices in together.items():
        options = " ".join(f"--index {shell_word(index)}" for index in indices)
        lines.append(f"`{shell_line(f'{command} {options}', ref)}`")
    unsaved = some(sorted(group_of.keys() - newest.keys()))
    if not lines:
        return f"it would take a snapshot, and none holds {unsaved}"
    advice = f"restore {them} with {' and '.join(lines)}"
    return f"{advice} (no snapshot holds {unsaved})" if unsaved else advice


def _restore_command(index: str, group: UnassignedGroup, scene: AllocationState) -> str:
    in_stream = stream_or_own_name(index) != index
    command = "eskit snapshot restore --prefix restored-" if in_stream else "eskit snapshot restore --replace"
    own = [Setting(key, value, "index") for key, value in group.settings.items()]
    if all(filters_against(own, node) for node in scene.nodes):
        command += " --anywhere"
    return command


def retries_used_up(group: UnassignedGroup, found: Explanation) -> Cause:
    failure = _last_failure(found)
    # The server quotes the last error for ever, so whether its cause remains is read from the settings.
    limit = re.search(rf"Limit of ({'|'.join(_MAPPING_LIMITS)}) \[(\d+)\]", found.details or "")
    key = _MAPPING_LIMITS[limit[1]] if limit else ""
    remains = bool(limit and group.settings.get(key) == limit[2])
    if limit:
        now = f"{key} is still {limit[2]} (on the index)." if remains else f"{key} has been changed since."
    else:
        now = "That may have been cured since."
    return cause(
        "allocation.retries-used-up",
        "the server has stopped trying",
        f"Recovery failed as often as index.allocation.max_retries allows (max_retry). Last failure: "
        f"{failure}. {now}",
        {key: None} if remains else None,
        fix=[Call("shard retry")],
        advice=""
        if limit
        else "If the retry fails too, cure that failure first; the node's log has it in full.",
    )


def restore_failed(group: UnassignedGroup, found: Explanation, scene: AllocationState) -> Cause:
    # After a failed restore the server names only the restore, so the filters are tried here.
    against = [filters_against(scene.filters(group), node) for node in scene.nodes]
    if against and all(against):
        why = f"No node passes the allocation filter {min(against, key=len)[0]}."
    elif scene.disks and all(disk.is_past("high") for disk in scene.disks):
        why = "Every disk is past the high watermark."
    else:
        why = f"Last failure: {_last_failure(found)}."
    return cause(
        "allocation.restore-failed",
        "a restore failed",
        f"The restore could not start the shard (restore_in_progress). {why}",
        advice="A failed restore is never retried. Remove the cause, and restore over the red index with "
        "--replace. Add --anywhere to drop the index's own allocation filters.",
    )
