"""`eskit node threads`."""

import re
from dataclasses import dataclass
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import EskitError
from eskit.changes.plan import Risk
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.nodes import one_node
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class HotThread:
    node: str
    cpu_percent: float
    thread: str
    stack: list[str]  # innermost first


@operation("node threads", Risk.READ, example="eskit node threads", agent=True, cacheable=False)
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
        elif rows and len(rows[-1].stack) < frames:
            frame = re.match(r"\s+(?:\S+/)?([\w.$<>]+\(.*\))", line)
            if frame:
                rows[-1].stack.append(frame[1])
    rows.sort(key=lambda row: -row.cpu_percent)
    return Listing(rows, [] if rows else ["No thread is busy."])
