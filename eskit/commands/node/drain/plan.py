"""`eskit node drain`."""

from eskit.base.text import count, one_line
from eskit.base.units import show_size
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.model.allocation import entries, entries_matching
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.model.recoveries import read_active_recoveries
from eskit.cluster.model.settings import Setting, read_cluster_settings
from eskit.cluster.model.shards import Shard, read_explanation, read_shards
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.readers.unmasked import unmasked
from eskit.commands.node.drain.room import check_room
from eskit.commands.shared.cluster_settings import cluster_settings_step
from eskit.commands.shared.nodes import EXCLUDE, NodeName, one_node
from eskit.registry.declaration import operation


@operation("node drain", Risk.MODIFY, example="eskit node drain node-2", agent=True)
def node_drain(cluster: Reader, node: NodeName) -> Plan:
    """Move every shard off a node, before it is removed for good, and wait until it is empty.

    It is refused if the other nodes cannot take them. Nodes that are already excluded stay so.
    """
    found = one_node(cluster, node)
    if not found.holds_data:
        return Plan(f"{found.name} is not a data node, so it has no shards.")
    settings = read_cluster_settings(unmasked(cluster))
    shards = _shards_on(cluster, found.name)
    excluded = _exclusions(cluster, found)
    if excluded and not shards:
        return Plan(f"{found.name} is already excluded, and empty.")
    notes = check_room(cluster, found)
    steps = []
    if not excluded:
        # The list would read a comma or a star in a name as more than that name.
        key, entry = ("_id", found.id) if {",", "*"} & set(found.name) else ("_name", found.name)
        now = settings.get(EXCLUDE + key)
        layer = "transient" if now.origin == "transient" else "persistent"
        if step := cluster_settings_step(cluster, {now.key: ",".join([*entries(now), entry])}, layer):
            steps.append(step)
    check = expect(node_emptied, id=found.id, name=found.name, shards=len(shards))
    steps.append(Step(f"Wait until {found.name} is empty", None, check, long=True))
    size = show_size(sum(shard.size_bytes or 0 for shard in shards))
    target = Target("node", found.name, found.id, f"{count(len(shards), 'shard')}, {size}")
    return Plan(f"Drain node {found.name}", [target], steps, notes)


def _exclusions(reader: Reader, node: Node) -> list[Setting]:
    return [found for found in read_cluster_settings(reader).under(EXCLUDE) if entries_matching(found, node)]


def _shards_on(reader: Reader, name: str) -> list[Shard]:
    return [shard for shard in read_shards(reader) if name in (shard.node, shard.moving_to)]


@condition("drain.emptied")
def node_emptied(reader: Reader, reply: Reply, id: str, name: str, shards: int) -> Verdict:
    # Shards first: a node that dies looks empty, so it must be seen alive afterwards.
    left = _shards_on(reader, name)
    node = next((node for node in read_nodes(reader) if node.id == id), None)
    if not node:
        return Verdict("absent", f"{name} left the cluster before it was seen empty. Keep its data.")
    if not _exclusions(reader, node):
        return Verdict("failed", f"{name} is no longer on an exclude list.")
    if not left:
        return _nothing_left_behind(reader, name)
    moving = sum(shard.state != "STARTED" for shard in left)
    recoveries = (optional(read_active_recoveries, reader) or []) if moving else []
    under_way = sum(found.fraction for found in recoveries if found.source == name)
    fraction = min(max(shards - len(left) + under_way, 0) / max(shards, 1), 1)
    detail = f"{count(len(left), 'shard')} left on {name}, {moving} moving."
    why = "" if moving else _why_stuck(reader, left[0])
    return Verdict("working", f"{detail} {why}".strip(), fraction, stalled=bool(why))


def _nothing_left_behind(reader: Reader, name: str) -> Verdict:
    """A node that has just come back looks empty too, until its primaries are found on its disk."""
    lost = (s for s in read_shards(reader) if s.primary and s.state == "UNASSIGNED")
    if shard := next((s for s in lost if s.unassigned_reason in ("NODE_LEFT", "NODE_RESTARTING")), None):
        detail = f"{name} serves no shard, but {shard.index} lacks a primary, which may be on its disk."
        return Verdict("absent", f"{detail} See `eskit health report`.")
    return Verdict("done")


def _why_stuck(reader: Reader, shard: Shard) -> str:
    found = optional(read_explanation, reader, shard.index, shard.shard, shard.primary, shard.node or "")
    if not found or found.decision != "no":
        return ""
    reasons = "; ".join(f"{o.node}: {o.explanation}" for o in found.objections if o.node != shard.node)
    return f"Shard {shard.shard} of {shard.index} cannot move. {one_line(reasons or found.explanation)}"
