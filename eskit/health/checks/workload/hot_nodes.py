"""One node that has the busy shards."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import mean

from eskit.base.text import count, some
from eskit.cluster.inference.placement import Placement
from eskit.cluster.model.indices import Index
from eskit.cluster.model.load import Activity
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.settings import Setting
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.workload.presence import FEW
from eskit.health.finding import Finding
from eskit.health.fixes import set_on_indices

RATIO, LEAST_WORK, BUSY_SHARE = 1.8, 100, 0.2
PER_NODE = "index.routing.allocation.total_shards_per_node"
_BY_IDENTITY = ("._name", "._id", "._ip", "._host", "._host_ip", "._publish_ip")


@dataclass(frozen=True)
class BusyCopy:
    index: str
    node: str
    primary: bool
    work: float


def _work(name: str, activity: Activity) -> Iterator[BusyCopy]:
    """The server picks a copy for each search as it goes, so a shard's searches count evenly on its copies."""
    for copies in activity.by_shard.values():
        searches = mean(copy.counts.searches for copy in copies)
        for copy in copies:
            work = copy.counts.writes + copy.counts.deletes + copy.counts.gets + searches
            yield BusyCopy(name, copy.node, copy.primary, work)


def _pins(placement: Placement, index: str) -> list[Setting]:
    """The filters that name nodes. One on an attribute is taken to mark a tier."""
    filters = placement.filters(index)
    return [one for one in filters if one.key.endswith(_BY_IDENTITY) and ".exclude." not in one.key]


def _peers(placement: Placement, index: Index, node: Node) -> list[str]:
    """The other nodes that could take its shards. Under awareness, replicas tie a shard to its zone."""
    nodes = placement.tier(index.name) if _pins(placement, index.name) else placement.allowed(index.name)
    tied = placement.awareness if index.replicas else []
    return [
        other.name
        for other in nodes
        if other is not node and all(other.attributes.get(key) == node.attributes.get(key) for key in tied)
    ]


@check(
    "hot nodes",
    {
        "load.hot-node": f"Between two samples, a node did {RATIO} times the work of its average peer, and it has "
        "more than its share of the busy shards, or all of an index's three or more primaries. Those indices have "
        f"had {LEAST_WORK} operations."
    },
)
def hot_nodes(load: facts.Load, placement: facts.Placement, indices: facts.Indices) -> Iterator[Finding]:
    copies = [copy for name, one in load.indices.items() if one.rise for copy in _work(name, one.rise)]
    work: dict[str, float] = dict.fromkeys(placement.nodes, 0)
    for copy in copies:
        work[copy.node] = work.get(copy.node, 0) + copy.work
    for node in placement.nodes.values():
        own = sorted((copy for copy in copies if copy.node == node.name), key=lambda copy: -copy.work)
        if work[node.name] < 2 * FEW:
            continue
        peers = _peers(placement, indices[own[0].index], node)
        if not peers or work[node.name] < RATIO * mean(work[peer] for peer in peers):
            continue
        busy = [copy for copy in copies if copy.work >= BUSY_SHARE * own[0].work]
        here = [copy for copy in busy if copy.node == node.name]
        names = list(dict.fromkeys(copy.index for copy in here))
        if sum(copy.work for name in names for copy in _work(name, load.indices[name].total)) < LEAST_WORK:
            continue
        # By whole indices, as a short sample can miss some shards of one.
        held = Counter(copy.node for copy in copies if copy.index in {one.index for one in busy})
        fair = math.ceil(sum(held[name] for name in (node.name, *peers)) / (len(peers) + 1))
        index = indices[own[0].index]
        primaries = sum(copy.primary for copy in own if copy.index == index.name)
        has_all_primaries = primaries == index.primaries and primaries >= 3
        is_crowded = len(here) > 1 and held[node.name] > fair
        if not (is_crowded or has_all_primaries):
            continue
        share = work[node.name] / sum(work[name] for name in (node.name, *peers))
        finding = Finding(
            "load.hot-node",
            "warning",
            f"The busy shards of {some(names)} are concentrated on one node, {node.name}",
            f"{node.name} does {share:.0%} of the present work of {count(len(peers) + 1, 'node')}, as it holds "
            f"{count(len(here), 'busy shard')}.",
            [*names, node.name],
            {"operations_in_sample": {name: round(work[name]) for name in (node.name, *peers[:9])}},
            advice="Move one of the busy shards to a quiet node. The server balances by numbers of shards.",
            automatic=False,
        )
        if has_all_primaries:
            finding = replace(
                finding, cause=f"{finding.cause} All primaries of {index.name} are on that same node."
            )
        yield _with_cure(finding, index, sum(copy.index == index.name for copy in own), placement)


def _with_cure(finding: Finding, index: Index, held: int, placement: Placement) -> Finding:
    pins = _pins(placement, index.name)
    nodes = len(placement.tier(index.name) if pins else placement.allowed(index.name))
    copies = (index.primaries or 1) * (1 + (index.replicas or 0))
    # With replicas, the limit leaves room for the loss of a node.
    limit = math.ceil(copies / max(nodes - 1 if index.replicas else nodes, 1))
    values: dict[str, int | None] = dict.fromkeys(pin.key for pin in pins)
    if limit < held and not (placement.awareness and index.replicas):
        values[PER_NODE] = limit
    if not values:
        return finding
    why = f"{pins[0]} pins them there." if pins else f"No {PER_NODE} spreads them."
    return replace(
        finding,
        cause=f"{finding.cause} {why}",
        fix=[set_on_indices([index.name], values)],
        advice="The fix moves shards. Lift the limit before you remove nodes or shrink the index.",
    )
