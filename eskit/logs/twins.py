"""Recognising in a plain log the events that a JSON log has too.

A plain log's times have no zone. Zones differ by quarters of an hour, so an event is filed under its time within
the quarter, and its twin's quarter gives the zone.
"""

from array import array
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from eskit.logs.events import Message, SlowEntry
from eskit.logs.limits import MOST_TWINS

QUARTER = timedelta(minutes=15)
_EPOCH = datetime.fromtimestamp(0, UTC)
_ZONES = range(-12 * 4, 14 * 4 + 1)  # in quarters
_SUMMER_TIME = (0, 4, -4)
_BUCKETS = 65_536


class Twins:
    """Arrays take a tenth of the memory that a dict would."""

    def __init__(self) -> None:
        self.count = 0
        self._prints: dict[int, array[int]] = defaultdict(lambda: array("q"))
        self._quarters: dict[int, array[int]] = defaultdict(lambda: array("i"))

    @property
    def overflowed(self) -> bool:
        return self.count > MOST_TWINS

    def remember(self, event: Message | SlowEntry) -> None:
        self.count += 1
        if not self.overflowed:
            fingerprint, quarter = _file_under(event)
            self._prints[fingerprint % _BUCKETS].append(fingerprint)
            self._quarters[fingerprint % _BUCKETS].append(quarter)

    def zones_of(self, event: Message | SlowEntry) -> set[timedelta]:
        """The offsets from UTC at which a plain event has a twin."""
        fingerprint, quarter = _file_under(event)
        offsets = (quarter - other for other, _ in self._matches(fingerprint))
        return {offset * QUARTER for offset in offsets if offset in _ZONES}

    def take(self, event: Message | SlowEntry) -> bool:
        """Whether an event has a twin. Each JSON event is the twin of one plain event only."""
        fingerprint, quarter = _file_under(event)
        places = dict(self._matches(fingerprint))
        for shift in _SUMMER_TIME:
            if quarter + shift in places:
                del self._prints[fingerprint % _BUCKETS][places[quarter + shift]]
                del self._quarters[fingerprint % _BUCKETS][places[quarter + shift]]
                return True
        return False

    def _matches(self, fingerprint: int) -> list[tuple[int, int]]:
        """The quarter and the place of each, among the first few hundred."""
        prints = self._prints[fingerprint % _BUCKETS]
        quarters = self._quarters[fingerprint % _BUCKETS]
        found = []
        place = -1
        for _ in range(2 * len(_ZONES)):
            try:
                place = prints.index(fingerprint, place + 1)
            except ValueError:
                break
            found.append((quarters[place], place))
        return found


def _file_under(event: Message | SlowEntry) -> tuple[int, int]:
    at = event.at if event.at.tzinfo else event.at.replace(tzinfo=UTC)
    quarter, within = divmod(at - _EPOCH, QUARTER)
    if isinstance(event, SlowEntry):
        return hash((event.node, within, event.index, event.took_ms)), quarter
    # The formats begin a message differently, and cut a long one at different places.
    first_line = event.text.partition("\n")[0].rstrip()
    last_word = first_line.rpartition(" ")[2] if len(first_line) < 500 else ""
    return hash((event.node, within, event.logger, last_word)), quarter
