"""From the server's explanation of an unassigned shard to the settings and events behind it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from eskit.cluster.model.allocation import Group, filters_against
from eskit.cluster.model.shards import Explanation, Objection, Shard
from eskit.health.checks.allocation import placement, recovery
from eskit.health.checks.allocation.cause import AllocationState, Cause, cause

# These follow from another cause, or say only that the node has a copy already.
_SYMPTOMS = ("replica_after_primary_active", "throttling")
_DELIBERATE = ("filter", "data_tier")


def causes_of(group: Group, scene: AllocationState) -> list[Cause]:
    found = group.explanation
    if found is None:
        if group.left_with is not None and scene.node_away:
            return [recovery.node_lost(group, scene)]
        if not group.primary and int(group.settings.get("index.number_of_replicas", 0)) >= len(scene.nodes):
            return [placement.too_few_nodes(group, scene)]
        if evident := _evident(group, scene):
            return evident
        advice = "`eskit shard explain INDEX` asks about one index."
        return [cause("allocation.unexplained", "the reason is unknown", group.problem, advice=advice)]
    if found.decision == "no_valid_shard_copy":
        return [recovery.copy_lost(group, found, scene)]
    lost = group.left_with is not None and group.left_with not in scene.node_ids
    causes = [recovery.node_lost(group, scene)] if lost else []
    objections = _decisive(found) if found.decision == "no" else []
    for objection in objections:
        # While a node is away, too few nodes or zones is that node's absence, and not a second fault.
        if not (scene.node_away and objection.decider in ("same_shard", "awareness", "shards_limit")):
            causes += _trace(objection, group, found, scene)
        elif not lost:
            causes.append(recovery.node_lost(group, scene))
    if not objections and not lost:
        causes += recovery.stopped_recoveries(scene) or [
            cause("allocation.under-way", "they are waiting for their turn", found.explanation or found.state)
        ]
    return list({found.identity: found for found in causes}.values())


def _evident(group: Group, scene: AllocationState) -> list[Cause]:
    """What the settings alone prove, for when the server's explanation is not to be had."""
    switch, filters = scene.setting(group, "routing.allocation.enable"), scene.filters(group)
    stopped = switch.value == "none" or (switch.value in ("primaries", "new_primaries") and not group.primary)
    causes = [placement.switched_off(switch, scene)] if stopped else []
    if scene.nodes and all(filters_against(filters, node) for node in scene.nodes):
        causes += placement.filtered(filters, scene.nodes[0], scene)
    return causes


def _decisive(found: Explanation) -> list[Objection]:
    """The objections of the node that comes nearest to taking the shard.

    Those of other nodes are often meant: a warm node is right to refuse a hot index.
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


def _trace(objection: Objection, group: Group, found: Explanation, scene: AllocationState) -> list[Cause]:
    node = next((node for node in scene.nodes if node.name == objection.node), None)
    causes: list[Cause] = []
    match objection.decider:
        case "same_shard" if _has_copy(objection):
            causes = [placement.too_few_nodes(group, scene)]
        case "enable":
            causes = [placement.switched_off(scene.setting(group, "routing.allocation.enable"), scene)]
        case "filter" if node:
            causes = placement.filtered(scene.filters(group), node, scene)
        case "shards_limit":
            causes = [
                placement.shards_per_node(s, scene) for s in scene.named_in(objection.explanation, group)
            ]
        case "awareness":
            causes = [placement.awareness(scene)]
        case "data_tier":
            causes = [placement.no_such_tier(group, scene)]
        case "max_retry":
            causes = [recovery.retries_used_up(group, found)]
        case "restore_in_progress":
            causes = [recovery.restore_failed(group, found, scene)]
        case "disk_threshold" if any(disk.node == objection.node and disk.passed for disk in scene.disks):
            return []  # the disk check reports it, with these indices
    said = {"decider": objection.decider, "node": objection.node, "server_says": objection.explanation}
    return [
        replace(traced, finding=replace(traced.finding, evidence=traced.finding.evidence | said))
        for traced in causes or [placement.refused(objection, group, scene)]
    ]


def standing_causes(scene: AllocationState, shards: list[Shard]) -> Iterator[Cause]:
    """What will leave the next index red, even if no shard is unassigned yet."""
    switch = scene.settings.get("cluster.routing.allocation.enable", "all")
    if str(switch.value).lower() != "all":
        yield placement.switched_off(switch, scene)
    filters = scene.settings.under("cluster.routing.allocation.")
    if scene.nodes and all(filters_against(filters, node) for node in scene.nodes):
        yield from placement.filtered(filters, scene.nodes[0], scene)
    limit, held = (
        scene.settings.get("cluster.routing.allocation.total_shards_per_node", -1),
        Counter(s.node for s in shards),
    )
    if scene.nodes and all(0 < int(limit.value) <= held[node.name] for node in scene.nodes):
        yield placement.shards_per_node(limit, scene)
    yield from recovery.stopped_recoveries(scene)
