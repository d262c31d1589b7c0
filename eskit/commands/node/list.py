"""Looking at nodes."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import EskitError
from eskit.base.text import some
from eskit.changes.plan import Risk
from eskit.cluster.model.nodes import read_nodes
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.node.check import one_node
from eskit.commands.shared.listing import at_least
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


@dataclass(frozen=True)
class HotThread:
    node: str
    cpu_percent: float
    thread: str
    stack: list[str]  # innermost first


@operation(Risk.READ, example="eskit node threads", agent=True, cacheable=False)
def node_threads(
    cluster: Reader,
    name: Annotated[str | None, "The node. Default: all."] = None,
    *,
    frames: Annotated[int, "How many stack frames to show for each thread."] = 6,
) -> Listing[HotThread]:
    """Show the threads that use the most CPU right now, and where in the code they are.

    Use it when a node is slow, to tell searching from indexing, merging or snapshots.
    """
    at_least(0, frames=frames)
    rows: list[HotThread] = []
    node = ""
    text = cluster.get("hot_threads", one_node(cluster, name).id if name else "_all")
    if "::: {" not in text:
        message = f"The reply of host {cluster.host.name} about threads names no node."
        raise EskitError(message, "`eskit node list` shows which nodes answer.")
    for line in text.splitlines():
        if found := re.match(r"::: \{(.*?)\}", line):
            node = found[1]
        elif found := re.match(r"\s*([\d.]+)% .*usage by thread '(.*)'", line):
            # Newer servers lead with the time that the thread was busy, waits included.
            on_cpu = re.search(r"\[cpu=([\d.]+)%", line) or found
            rows.append(HotThread(node, float(on_cpu[1]), found[2], []))
        elif (
            rows
            and len(rows[-1].stack) < frames
            and (found := re.match(r"\s+(?:\S+/)?([\w.$<>]+\(.*\))", line))
        ):
            rows[-1].stack.append(found[1])
    rows.sort(key=lambda row: -row.cpu_percent)
    return Listing(rows, [] if rows else ["No thread is busy."])
