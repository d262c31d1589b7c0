"""`eskit node list`."""

from collections import Counter
from dataclasses import dataclass

from eskit.base.data import Listing
from eskit.base.text import some
from eskit.changes.plan import Risk
from eskit.cluster.model.nodes import read_nodes
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader, optional
from eskit.health.absent import read_missed
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class NodeRow:
    name: str
    data: bool
    master_eligible: bool
    shards: int | None
    cpu_percent: int | None  # of the whole machine, as in `_cat/nodes`
    process_cpu_percent: int | None
    heap_percent: int | None
    disk_percent: float | None
    free_bytes: int | None
    uptime_seconds: int | None
    version: str | None
    roles: list[str]
    attributes: dict[str, str]
    id: str
    ip: str | None


@operation(
    "node list",
    Risk.READ,
    example="eskit node list",
    agent=True,
    columns="name shards cpu_percent heap_percent disk_percent free_bytes uptime_seconds version",
)
def node_list(cluster: Reader) -> Listing[NodeRow]:
    """List the nodes with their shards, CPU, heap and disk use."""
    shards = optional(read_shards, cluster)
    held = Counter(shard.node for shard in shards or ())
    rows = []
    for node in read_nodes(cluster):
        uptime = node.stats.get("jvm", {}).get("uptime_in_millis")
        rows.append(
            NodeRow(
                name=node.name,
                data=node.holds_data,
                master_eligible=node.may_be_master,
                shards=None if shards is None else held[node.name],
                cpu_percent=node.cpu_percent("os"),
                process_cpu_percent=node.cpu_percent("process"),
                heap_percent=node.heap_used_percent,
                disk_percent=node.disk_used_percent,
                free_bytes=node.disk_free_bytes,
                uptime_seconds=None if uptime is None else uptime // 1000,
                version=node.version,
                roles=node.roles,
                attributes=node.attributes,
                id=node.id,
                ip=node.ip,
            )
        )
    data, masters = sum(row.data for row in rows), sum(row.master_eligible for row in rows)
    totals = {"nodes": len(rows), "data": data, "master_eligible": masters}
    notes = [f"Nodes: {len(rows)}. With data: {data}. Master-eligible: {masters}."]
    notes.append("cpu% is the whole machine's; --json also has the share of the server's own process.")
    if gone := [node.name for node in optional(read_missed, cluster) or ()]:
        notes.append(f"Seen by an earlier report, and gone: {some(gone, 10)}.")
    return Listing(rows, notes, totals)
