"""From the server's explanation of an unassigned shard to the settings and events behind it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from eskit.cluster.model.allocation import UnassignedGroup, filters_against
from eskit.cluster.model.shards import Explanation, Objection, Shard
from eskit.health.checks.allocation import placement, recovery
from eskit.health.checks.allocation.cause import AllocationState, Cause, cause

# These follow from another cause, or say only that the node has a copy already.
_SYMPTOMS = ("replica_after_primary_active", "throttling")
_DELIBERATE = ("filter", "data_tier")


def causes_of(group: UnassignedGroup, state: AllocationState) -> list[Cause]:
    found = group.explanation
    if found is None:
        if group.left_with is not None and state.node_away:
            return [recovery.node_lost(group, state)]
        if not group.primary and int(group.settings.get("index.number_of_replicas", 0)) >= len(state.nodes):
            return [placement.too_few_nodes(group, state)]
        if evident := _causes_in_settings(group, state):
            return evident
        advice = "`eskit shard explain INDEX` asks about one index."
        return [
            cause(
                "allocation.unexplained",
                "the reason is unknown",
                group.problem,
                advice=advice,
                read_error=group.problem,
            )
        ]
    if found.decision == "no_valid_shard_copy":
        return [recovery.copy_lost(group, found, state)]
    lost = group.left_with is not None and group.left_with not in state.node_ids
    causes = [recovery.node_lost(group, state)] if lost else []
    objections = _objections_of_nearest_node(found) if found.decision == "no" else []
    for objection in objections:
        # While a node is away, too few nodes or zones is that node's absence, and not a second fault.
        if not (state.node_away and objection.decider in ("same_shard", "awareness", "shards_limit")):
            causes += _causes_behind(objection, group, found, state)
        elif not lost:
            causes.append(recovery.node_lost(group, state))
    if not objections and not lost:
        causes += recovery.stopped_recoveries(state) or [
            cause("allocation.under-way", "they are waiting for their turn", found.explanation or found.state)
        ]
    return list({one.identity: one for one in causes}.values())


def _causes_in_settings(group: UnassignedGroup, state: AllocationState) -> list[Cause]:
    """The causes that the settings alone prove, for when the server's explanation cannot be read."""
    switch = state.setting(group, "routing.allocation.enable")
    filters = state.filters(group)
    stopped = switch.value == "none" or (switch.value in ("primaries", "new_primaries") and not group.primary)
    causes = [placement.switched_off(switch, state)] if stopped else []
    if state.nodes and all(filters_against(filters, node) for node in state.nodes):
        causes += placement.filtered(filters, state.nodes[0], state)
    return causes


def _objections_of_nearest_node(found: Explanation) -> list[Objection]:
    """The objections of the node that comes nearest to taking the shard.

    Other nodes often refuse it by design: a warm node is right to refuse a hot index.
    """
    by_node: dict[str, list[Objection]] = defaultdict(list)
    for objection in found.objections:
        if objection.decider not in _SYMPTOMS:
            by_node[objection.node].append(objection)

    def distance(node: str) -> tuple[bool, bool, int, str]:
        deciders = [objection.decider for objection in by_node[node]]
        has_copy = any(_has_copy(objection) for objection in by_node[node])
        return has_copy, any(decider in _DELIBERATE for decider in deciders), len(deciders), node

    nearest = by_node[min(by_node, key=distance)] if by_node else []
    return [objection for objection in nearest if _has_copy(objection)] or nearest


def _has_copy(objection: Objection) -> bool:
    return objection.decider == "same_shard" and "same_shard.host" not in objection.explanation


def _causes_behind(
    objection: Objection, group: UnassignedGroup, found: Explanation, state: AllocationState
) -> list[Cause]:
    node = next((node for node in state.nodes if node.name == objection.node), None)
    causes: list[Cause] = []
    match objection.decider:
        case "same_shard" if _has_copy(objection):
            causes = [placement.too_few_nodes(group, state)]
        case "enable":
            causes = [placement.switched_off(state.setting(group, "routing.allocation.enable"), state)]
        case "filter" if node:
            causes = placement.filtered(state.filters(group), node, state)
        case "shards_limit":
            causes = [
                placement.shards_per_node(s, state) for s in state.named_in(objection.explanation, group)
            ]
        case "awareness":
            causes = [placement.awareness(state)]
        case "data_tier":
            causes = [placement.no_such_tier(group, state)]
        case "max_retry":
            causes = [recovery.retries_used_up(group, found)]
        case "restore_in_progress":
            causes = [recovery.restore_failed(group, found, state)]
        case "disk_threshold" if any(disk.node == objection.node and disk.passed for disk in state.disks):
            return []  # the disk check reports it, with these indices
    said = {"decider": objection.decider, "node": objection.node, "server_says": objection.explanation}
    return [
        replace(traced, finding=replace(traced.finding, evidence=traced.finding.evidence | said))
        for traced in causes or [placement.refused(objection, group, state)]
    ]


def standing_causes(state: AllocationState, shards: list[Shard]) -> Iterator[Cause]:
    """What will leave the next index red, even if no shard is unassigned yet."""
    switch = state.settings.get("cluster.routing.allocation.enable", "all")
    if str(switch.value).lower() != "all":
        yield placement.switched_off(switch, state)
    filters = state.settings.under("cluster.routing.allocation.")
    if state.nodes and all(filters_against(filters, node) for node in state.nodes):
        yield from placement.filtered(filters, state.nodes[0], state)
    limit = state.settings.get("cluster.routing.allocation.total_shards_per_node", -1)
    held = Counter(shard.node for shard in shards)
    if state.nodes and all(0 < int(limit.value) <= held[node.name] for node in state.nodes):
        yield placement.shards_per_node(limit, state)
    yield from recovery.stopped_recoveries(state)
