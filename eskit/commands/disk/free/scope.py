"""The disks on which space is wanted, and what deleting an index gives them."""

from dataclasses import dataclass

from eskit.base.errors import NotFound, UsageError
from eskit.base.text import some
from eskit.cluster.model.disks import TIERS, Disk, read_disks
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.shards import read_bytes_on_nodes
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.nodes import one_node


@dataclass(frozen=True)
class Scope:
    name: str  # `the cluster`, `tier hot` or `node a`
    disks: list[Disk]  # empty if the cluster's cannot be read
    sizes: dict[str, int]  # by index, of its copies on these disks

    def level(self, freed: int) -> str:
        """How full the disks are once so many bytes are gone."""
        if not self.disks:
            return "unknown"
        total, free = (
            sum(disk.total_bytes for disk in self.disks),
            sum(disk.free_bytes for disk in self.disks),
        )
        return f"{100 * max(1 - (free + freed) / total, 0):.1f}%"


def scope_of(cluster: Reader, tier: str | None, node: str | None) -> Scope:
    if tier is not None and node is not None:
        raise UsageError("--tier and --node are both given.", "Give one of them.")
    if node is not None:
        node = one_node(cluster, node).name
        disks = [disk for disk in read_disks(cluster) if disk.node == node]
        if not disks:
            message = f"Node {node} holds no indices on its disk, or did not report the disk."
            raise NotFound(message, "`eskit disk usage --by node` lists those that do.")
        return _on(cluster, f"node {node}", disks)
    if tier is not None:
        return _on(cluster, f"tier {tier}", _of_tier(read_disks(cluster), tier))
    sizes = {name: one.size_bytes or 0 for name, one in read_indices(cluster).items() if not one.frozen}
    return Scope("the cluster", optional(read_disks, cluster) or [], sizes)


def _of_tier(disks: list[Disk], tier: str) -> list[Disk]:
    """A node with the plain `data` role, and no attribute that says otherwise, is in every tier."""
    word = tier.lower().removeprefix("data_")
    found = [disk for disk in disks if word in (disk.tier, *(disk.tiers or TIERS))]
    if not found:
        tiers = some(sorted({disk.tier for disk in disks}), 10) or "none"
        raise NotFound(f"No node with indices on its disk is in tier '{tier}'.", f"The tiers are: {tiers}.")
    return found


def _on(cluster: Reader, name: str, disks: list[Disk]) -> Scope:
    nodes = {disk.node for disk in disks}
    sizes = {
        index: sum(size for node, size in copies.items() if node in nodes)
        for index, copies in read_bytes_on_nodes(cluster).items()
        if not nodes.isdisjoint(copies)
    }
    return Scope(name, disks, sizes)
