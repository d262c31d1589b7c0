"""The garbage collector's pauses, for each node."""

from dataclasses import dataclass
from datetime import datetime

from eskit.logs.events import Pause
from eskit.logs.limits import MOST_NODES

LONG_PAUSE_MS = 1_000


@dataclass
class NodePauses:
    node: str
    pauses: int = 0
    long_pauses: int = 0
    full_pauses: int = 0
    total_ms: float = 0
    max_ms: float = 0
    first: datetime | None = None
    last: datetime | None = None
    heap_after_percent: float | None = None  # what the latest collection left in use

    def add(self, pause: Pause) -> None:
        self.pauses += 1
        if pause.took_ms >= LONG_PAUSE_MS:
            self.long_pauses += 1
        if pause.is_full:
            self.full_pauses += 1
        self.total_ms = round(self.total_ms + pause.took_ms, 3)
        self.max_ms = max(self.max_ms, pause.took_ms)
        if pause.at:
            self.first = min(self.first or pause.at, pause.at)
            self.last = max(self.last or pause.at, pause.at)
        if pause.heap_after_percent is not None and pause.at == self.last:
            self.heap_after_percent = round(pause.heap_after_percent, 1)


class PauseTally(dict[str, NodePauses]):
    def add(self, pause: Pause) -> None:
        node = pause.node if pause.node in self or len(self) < MOST_NODES else "(other nodes)"
        if node not in self:
            self[node] = NodePauses(node)
        self[node].add(pause)
