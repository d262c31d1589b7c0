"""Which nodes could hold the shards of an index."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from eskit.cluster.model.allocation import entries, filters_against
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.model.settings import Setting, Settings, read_cluster_settings, read_index_settings
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader, parser

AWARENESS = "cluster.routing.allocation.awareness.attributes"
TIERS = "index.routing.allocation.include._tier_preference"
_KINDS = ("require", "include", "exclude")
_INDEX_FILTERS = tuple(f"index.routing.allocation.{kind}." for kind in _KINDS)


@dataclass(frozen=True)
class Placement:
    nodes: dict[str, Node]  # those that hold data, by name
    holders: dict[tuple[str, int], list[str]]  # the nodes that have a copy of each shard
    awareness: list[str]  # the attributes across which copies are spread
    settings: dict[str, Settings]
    _cluster_filters: list[Setting]
    _allowed: dict[str, list[Node]] = field(default_factory=dict)

    def filters(self, index: str) -> list[Setting]:
        own = self.settings.get(index, {}).items()
        return [
            Setting(key, value, "index") for key, value in own if key.startswith(_INDEX_FILTERS) and value
        ]

    def tier(self, index: str) -> list[Node]:
        """The nodes of the first of its preferred tiers that has any."""
        for tier in entries(Setting(TIERS, self.settings.get(index, {}).get(TIERS), "index")):
            members = [node for node in self.nodes.values() if tier in node.roles or "data" in node.roles]
            if members:
                return members
        return list(self.nodes.values())

    def allowed(self, index: str, without: Sequence[Setting] = ()) -> list[Node]:
        """The nodes of its tier that no filter forbids. Most indices share the answer."""
        filters = [one for one in self.filters(index) if one not in without]
        key = repr(filters)
        if key not in self._allowed:
            filters += self._cluster_filters
            self._allowed[key] = [node for node in self.tier(index) if not filters_against(filters, node)]
        return self._allowed[key]


@parser
def read_placement(reader: Reader) -> Placement:
    cluster = read_cluster_settings(reader)
    nodes = {node.name: node for node in read_nodes(reader) if node.holds_data}
    holders = defaultdict(list)
    for shard in read_shards(reader):
        if shard.node:
            holders[shard.index, shard.shard].append(shard.node)
    return Placement(
        nodes,
        dict(holders),
        entries(cluster.get(AWARENESS)),
        read_index_settings(reader),
        [setting for kind in _KINDS for setting in cluster.under(f"cluster.routing.allocation.{kind}.")],
    )
