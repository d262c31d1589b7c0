"""The busiest indices, with their rates over the last rounds."""

import time
from dataclasses import dataclass
from heapq import nlargest

from eskit.cluster.model.activity import read_activity
from eskit.cluster.readers.reader import Reader, optional

KEPT_RATES = 30
MOST_IN_EVERY_ROUND = 500  # indices; the request for more is sent only in full rounds


@dataclass(frozen=True)
class Busy:
    name: str
    searches: tuple[float, ...]  # a second, the latest last
    writes: tuple[float, ...]


class Rates:
    def __init__(self, top: int) -> None:
        self.busiest: list[Busy] | None = None  # None until there are two samples
        self._top = top
        self._counts: dict[str, tuple[int, int, int, int]] | None = None
        self._at = 0.0

    def update(self, reader: Reader, is_full: bool, is_slow: bool) -> None:
        is_cheap = not is_slow and len(self._counts or ()) <= MOST_IN_EVERY_ROUND
        if not (self._top and reader.live and (is_full or is_cheap)):
            return
        counts, now = optional(read_activity, reader), time.monotonic()
        if counts is None:
            self.busiest = None
            return
        if self._counts is not None:
            self.busiest = self._rank(self._counts, counts, now - self._at)
        self._counts, self._at = counts, now

    def _rank(
        self,
        before: dict[str, tuple[int, int, int, int]],
        after: dict[str, tuple[int, int, int, int]],
        seconds: float,
    ) -> list[Busy]:
        known = {busy.name: busy for busy in self.busiest or ()}
        rows = []
        for name, counts in after.items():
            # A counter starts again when its shard moves.
            pairs = zip(before.get(name, (0, 0, 0, 0)), counts, strict=True)
            searches, _, writes, _ = (max(new - old, 0) / seconds for old, new in pairs)
            past = known.get(name, Busy(name, (), ()))
            row = Busy(name, (*past.searches, searches)[-KEPT_RATES:], (*past.writes, writes)[-KEPT_RATES:])
            if any(row.searches) or any(row.writes):
                rows.append(row)
        return nlargest(self._top, rows, key=lambda row: row.searches[-1] + row.writes[-1])
