"""Whether the other nodes can take a node's shards."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from eskit.base.errors import Refused
from eskit.base.text import count, one_line, some
from eskit.base.units import show_size
from eskit.cluster.inference.room import room_for_shards_by_node
from eskit.cluster.model.allocation import filters_against
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.model.settings import Setting, Settings, read_cluster_settings, read_index_settings
from eskit.cluster.model.shards import Shard, read_explanation, read_shards
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.index_settings import EXPAND

MOST_QUESTIONS = 24
_PER_NODE = "index.routing.allocation.total_shards_per_node"
_PASSING = ("snapshot_in_progress", "throttling", "concurrent_rebalance", "concurrent_recoveries")


@dataclass(frozen=True)
class _Move:
    shard: Shard
    holders: frozenset[str]  # the nodes that have a copy, or are getting one
    settings: Settings

    @property
    def kind(self) -> str:
        """Moves of one kind meet the same rules, so the server is asked about one of them."""
        rules = sorted(item for item in self.settings.items() if item[0].startswith("index.routing."))
        return str((self.shard.primary, sorted(self.holders), rules))

    @property
    def dropped(self) -> bool:
        """An index that expands to the nodes it may use gives up the copy instead of moving it."""
        least = str(self.settings.get(EXPAND, "false")).partition("-")[0]
        return least.isdecimal() and len(self.holders) - 1 > int(least)


def check_room(cluster: Reader, node: Node) -> list[str]:
    """Find a place for each shard, largest first, or refuse. Returns notes for the plan."""
    moves = _moves(cluster, node)
    others = [other for other in read_nodes(cluster) if other.holds_data and other.id != node.id]
    if not others:
        raise Refused(f"{node.name} is the only data node, so its shards have nowhere to go.", "Add a node.")
    kinds = list({move.kind: move for move in moves if not move.dropped}.values())
    answers = cluster.each(lambda move: _objections(cluster, move.shard), kinds[:MOST_QUESTIONS])
    objections = {move.kind: found for move, found in zip(kinds, answers, strict=False) if found is not None}
    shared = read_cluster_settings(cluster).under("cluster.routing.allocation.")
    room = room_for_shards_by_node(cluster)
    held = Counter((shard.index, shard.moving_to or shard.node) for shard in read_shards(cluster))

    def obstacle(move: _Move, other: Node) -> str | None:
        own = [Setting(key, value, "index") for key, value in move.settings.items() if ".routing." in key]
        if other.name in move.holders:
            return "has a copy already (lower the replica count, or add a node)"
        if against := filters_against([*own, *shared], other):
            return f"is ruled out by {against[0]}"
        if 0 < int(move.settings.get(_PER_NODE, -1)) <= held[move.shard.index, other.name]:
            return f"would exceed {_PER_NODE}"
        if other.name in room and room[other.name] < max(move.shard.size_bytes or 0, 1):
            return f"has only {show_size(max(room[other.name], 0))} of disk left before its watermark"
        return objections.get(move.kind, {}).get(other.name)

    stuck: list[tuple[Shard, str]] = []
    for move in moves:
        obstacles = {other.name: obstacle(move, other) for other in others}
        if free := [name for name, found in obstacles.items() if not found]:
            chosen = max(free, key=lambda name: room.get(name, 0))
            held[move.shard.index, chosen] += 1
            if chosen in room:
                room[chosen] -= move.shard.size_bytes or 0
        elif not move.dropped:
            stuck.append((move.shard, "; ".join(f"{name} {found}" for name, found in obstacles.items())))
    if stuck:
        (first, why), names = stuck[0], some(sorted({shard.index for shard, _ in stuck}), 5)
        message = f"The other nodes cannot take {count(len(stuck), 'shard')} of {node.name} ({names})."
        hint = "Remove that obstacle first. A restart needs no drain: see `eskit node check`."
        raise Refused(
            f"{message} For shard {first.shard} of {first.index}: {one_line(why).rstrip('.')}.", hint
        )
    notes = []
    if shrinking := sorted({move.shard.index for move in moves if move.dropped}):
        notes.append(f"Through {EXPAND}, these may go on with one copy fewer: {some(shrinking, 10)}.")
    if unasked := len(kinds) - len(objections):
        notes.append(f"Awareness and tiers were not checked for {count(unasked, 'group')} of shards.")
    return notes


def _moves(cluster: Reader, node: Node) -> list[_Move]:
    holders: dict[tuple[str, int], set[str]] = defaultdict(set)
    for shard in read_shards(cluster):
        if place := shard.moving_to or shard.node:
            holders[shard.index, shard.shard].add(place)
    settings = read_index_settings(cluster)
    mine = [shard for shard in read_shards(cluster) if (shard.moving_to or shard.node) == node.name]
    mine.sort(key=lambda shard: (-(shard.size_bytes or 0), shard.index, shard.shard))
    return [_Move(s, frozenset(holders[s.index, s.shard]), settings.get(s.index, {})) for s in mine]


def _objections(cluster: Reader, shard: Shard) -> dict[str, str] | None:
    """The server's own reasons by node, which cover awareness, tiers and versions."""
    found = optional(read_explanation, cluster, shard.index, shard.shard, shard.primary, shard.node or "")
    if found is None:
        return None
    lasting = (objection for objection in found.objections if objection.decider not in _PASSING)
    return {o.node: f"is ruled out by {o.decider}: {o.explanation}" for o in lasting}
