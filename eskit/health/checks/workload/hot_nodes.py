"""One node that has the busy shards."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import mean

from eskit.base.text import count, some
from eskit.changes.plan import Call
from eskit.cluster.inference.placement import Placement
from eskit.cluster.model.indices import Index
from eskit.cluster.model.load import Activity
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.settings import Setting
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.workload.presence import FEW, WHEN, Sighting, present_then_past, sight
from eskit.health.finding import Finding
from eskit.health.fixes import move_shard, set_on_indices

RATIO, LEAST_WORK, BUSY_SHARE = 1.8, 100, 0.2
LEAST_UPDATES, UPDATE_SHARE = 50, 0.25
PER_NODE = "index.routing.allocation.total_shards_per_node"
_BY_IDENTITY = ("._name", "._id", "._ip", "._host", "._host_ip", "._publish_ip")


@dataclass(frozen=True)
class BusyCopy:
    index: str
    shard: int
    node: str
    work: float


@dataclass(frozen=True)
class Crowd:
    names: list[str]  # of the indices, the busiest first
    copies: list[BusyCopy]
    work: dict[str, float]  # of the node, and then of its peers


def _work(name: str, activity: Activity) -> Iterator[BusyCopy]:
    """The server picks a copy for each search as it goes, so a shard's searches count evenly on its copies."""
    for copies in activity.by_shard.values():
        searches = mean(copy.counts.searches for copy in copies)
        for copy in copies:
            work = copy.counts.writes + copy.counts.deletes + copy.counts.gets + searches
            yield BusyCopy(name, copy.shard, copy.node, work)


def _pins(placement: Placement, index: str) -> list[Setting]:
    """The filters that name nodes. One on an attribute is taken to mark a tier."""
    filters = placement.filters(index)
    return [one for one in filters if one.key.endswith(_BY_IDENTITY) and ".exclude." not in one.key]


def _peers(placement: Placement, index: Index, node: Node) -> list[str]:
    """The other nodes that could take its shards. Under awareness, replicas tie a shard to its zone."""
    nodes = placement.allowed(index.name, without=_pins(placement, index.name))
    tied = placement.awareness if index.replicas else []
    return [
        other.name
        for other in nodes
        if other is not node and all(other.attributes.get(key) == node.attributes.get(key) for key in tied)
    ]


@check(
    "hot nodes",
    {
        "load.hot-node": f"A node does {RATIO} times the work of its average peer, and has more than its share of the "
        f"busy shards, from {LEAST_WORK} operations. Or it has all of an index's three or more primaries, and "
        f"{UPDATE_SHARE:.0%} of the writes are updates, from {LEAST_UPDATES}. {WHEN}"
    },
)
def hot_nodes(
    load: facts.Load, placement: facts.Placement, indices: facts.Indices, usage: facts.Usage
) -> Iterator[Finding]:
    sampled = {name: one for name, one in load.indices.items() if one.rise}
    now = [copy for name, one in sampled.items() if one.rise for copy in _work(name, one.rise)]
    ever = [copy for name, one in sampled.items() for copy in _work(name, one.total)]
    unfinished = [copy for copy in ever if copy.index not in usage.retired]
    named: set[str] = set()
    for node in placement.nodes.values():
        present = _crowd(node, now, placement, indices, 2 * FEW)
        crowd = present or _crowd(node, unfinished, placement, indices, LEAST_WORK)
        if crowd and sum(copy.work for copy in ever if copy.index in crowd.names) >= LEAST_WORK:
            named.update(crowd.names)
            index = indices[crowd.names[0]]
            held = sum(copy.node == node.name for copy in load.indices[index.name].total.copies)
            finding = _crowded(node, Sighting(crowd, is_present=bool(present), was_sampled=True))
            finding = replace(finding, fix=_evening_move(crowd, node, placement, indices))
            yield from _with_cure(finding, index, held, placement)
    updated = {}
    for name, one in sampled.items():
        sighting = sight(one, _updates_on_one_node, LEAST_UPDATES)
        if sighting and name not in named and len(placement.allowed(name)) > 1:
            updated[name] = sighting
    for names, sighting in present_then_past(updated):
        moves = _spreading_moves(indices[names[0]], sighting.what[0], placement)
        yield replace(_primaries_together(names, sighting), fix=moves, automatic=False)


def _takers(placement: Placement, index: Index, shard: int, node: Node) -> list[str]:
    """The peers that have no copy of the shard, and that no pin rules out."""
    allowed = {other.name for other in placement.allowed(index.name)}
    holders = placement.holders.get((index.name, shard), [])
    return [peer for peer in _peers(placement, index, node) if peer in allowed and peer not in holders]


def _evening_move(crowd: Crowd, node: Node, placement: Placement, indices: facts.Indices) -> list[Call]:
    """The one move that most lowers the work of the busier of its two nodes, if any does."""
    work = crowd.work
    moves = [
        (max(work[node.name] - copy.work, work[peer] + copy.work), work[peer], copy.index, copy.shard, peer)
        for copy in crowd.copies
        for peer in _takers(placement, indices[copy.index], copy.shard, node)
        if peer in work and work[peer] + copy.work < work[node.name]
    ]
    return [move_shard(index, shard, node.name, peer) for *_, index, shard, peer in sorted(moves)[:1]]


def _spreading_moves(index: Index, source: str, placement: Placement) -> list[Call]:
    """A primary goes wherever that makes the numbers more even. It cannot go to the node of its replica."""
    if source not in placement.nodes:
        return []
    held, moves = Counter({source: index.primaries or 0}), []
    for shard in range(index.primaries or 0):
        takers = _takers(placement, index, shard, placement.nodes[source])
        target = min(takers, key=held.__getitem__, default=None)
        if target and held[target] + 1 < held[source]:
            held.update({source: -1, target: 1})
            moves.append(move_shard(index.name, shard, source, target))
    return moves


def _crowd(
    node: Node, copies: list[BusyCopy], placement: Placement, indices: facts.Indices, least: int
) -> Crowd | None:
    work: dict[str, float] = defaultdict(float)
    for copy in copies:
        work[copy.node] += copy.work
    if work[node.name] < least:
        return None
    own = sorted((copy for copy in copies if copy.node == node.name), key=lambda copy: -copy.work)
    peers = _peers(placement, indices[own[0].index], node)
    if not peers or work[node.name] < RATIO * mean(work[peer] for peer in peers):
        return None
    enough = BUSY_SHARE * own[0].work
    here = [copy for copy in own if copy.work >= enough]
    # By whole indices, as a short sample can miss some shards of one.
    busy = {copy.index for copy in copies if copy.work >= enough}
    held = Counter(copy.node for copy in copies if copy.index in busy)
    group = [node.name, *peers]
    if len(here) < 2 or held[node.name] <= math.ceil(sum(held[name] for name in group) / len(group)):
        return None
    return Crowd(list(dict.fromkeys(copy.index for copy in here)), here, {name: work[name] for name in group})


def _crowded(node: Node, sighting: Sighting[Crowd]) -> Finding:
    crowd = sighting.what
    share = crowd.work[node.name] / sum(crowd.work.values())
    return Finding(
        "load.hot-node",
        sighting.severity,
        f"The busy shards of {some(crowd.names)} are concentrated on one node, {node.name}",
        f"{node.name} does {share:.0%} of the work of {count(len(crowd.work), 'node')}, as it holds "
        f"{count(len(crowd.copies), 'busy shard')}. {sighting.when}",
        [*crowd.names, node.name],
        {"operations": {name: round(work) for name, work in list(crowd.work.items())[:10]}},
        advice="Move one of the busy shards to a quiet node. The server does not balance by present load.",
        automatic=False,
    )


def _updates_on_one_node(activity: Activity, least: int) -> tuple[str, int] | None:
    """The node with all the primaries, and their updates: the gets that replicas had no share in."""
    nodes = [copy.node for copy in activity.copies if copy.primary]
    if len(nodes) < 3 or len(set(nodes)) > 1:
        return None
    primaries = activity.on_primaries
    updates = min(primaries.writes, 2 * primaries.gets - activity.on_all.gets)
    return (nodes[0], updates) if updates >= max(least, UPDATE_SHARE * primaries.writes) else None


def _primaries_together(names: list[str], sighting: Sighting[tuple[str, int]]) -> Finding:
    node, updates = sighting.what
    return Finding(
        "load.hot-node",
        sighting.severity,
        f"One node does the work of every update: {some(names)}",
        f"All primaries of {names[0]} are on the same node, {node}, and only a primary fetches and merges the "
        f"document for an update. It did so {count(updates, 'time')}. {sighting.when}",
        [*names, node],
        {"updates": updates},
        advice="Move some of the primaries to other nodes, or have the application send whole documents.",
    )


def _with_cure(finding: Finding, index: Index, held: int, placement: Placement) -> Iterator[Finding]:
    """Nothing if a limit is already moving the shards away."""
    pins = _pins(placement, index.name)
    if not pins and 0 < int(placement.settings.get(index.name, {}).get(PER_NODE, 0)) < held:
        return
    nodes = len(placement.allowed(index.name, without=pins))
    copies = (index.primaries or 1) * (1 + (index.replicas or 0))
    # With replicas, the limit leaves room for the loss of a node.
    limit = math.ceil(copies / max(nodes - 1 if index.replicas else nodes, 1))
    values: dict[str, int | None] = dict.fromkeys(pin.key for pin in pins)
    if limit < held and not (placement.awareness and index.replicas):
        values[PER_NODE] = limit
    if not values:
        yield finding
        return
    why = f"{pins[0]} pins them there." if pins else f"No {PER_NODE} spreads them."
    yield replace(
        finding,
        cause=f"{finding.cause} {why}",
        fix=[set_on_indices([index.name], values)],
        advice="The fix moves shards. Lift the limit before you remove nodes or shrink the index.",
    )
