"""Whether a node has given up its shards."""

from eskit.base.text import count, one_line
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.allocation import entries_matching
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.model.recoveries import read_active_recoveries
from eskit.cluster.model.settings import Setting, read_cluster_settings
from eskit.cluster.model.shards import Shard, read_explanation, read_shards
from eskit.cluster.readers.reader import Reader, optional

EXCLUDE = "cluster.routing.allocation.exclude."


def exclusions(reader: Reader, node: Node) -> list[Setting]:
    return [found for found in read_cluster_settings(reader).under(EXCLUDE) if entries_matching(found, node)]


def shards_on(reader: Reader, name: str) -> list[Shard]:
    return [shard for shard in read_shards(reader) if name in (shard.node, shard.moving_to)]


@condition("drain.emptied")
def emptied(reader: Reader, reply: Reply, id: str, name: str, shards: int) -> Verdict:
    # Shards first: a node that dies looks empty, so it must be seen alive afterwards.
    left = shards_on(reader, name)
    if not (node := next((node for node in read_nodes(reader) if node.id == id), None)):
        return Verdict("absent", f"{name} left the cluster before it was seen empty. Keep its data.")
    if not exclusions(reader, node):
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
