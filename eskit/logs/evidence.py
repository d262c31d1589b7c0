"""What logs hold for a health report, with the present kept apart from the past."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from eskit.logs.episodes import Episode, Episodes
from eskit.logs.events import Event, SlowEntry
from eskit.logs.notable import Kind
from eskit.logs.slow import SlowTally


@dataclass
class Period:
    slow: SlowTally = field(default_factory=SlowTally)
    episodes: list[Episode] = field(default_factory=list)

    def of_kind(self, kind: Kind) -> list[Episode]:
        return [episode for episode in self.episodes if episode.first.kind is kind]


def split_at(events: Iterable[Event], moment: datetime) -> tuple[Period, Period]:
    """What happened before the moment, and since."""
    before, since = Period(), Period()
    earlier, later = Episodes(), Episodes()
    for event in events:
        if event.at is None:
            continue
        is_recent = event.at >= moment
        if isinstance(event, SlowEntry):
            (since if is_recent else before).slow.add(event)
        else:
            (later if is_recent else earlier).add(event)
    before.episodes = earlier.in_order()
    since.episodes = later.in_order()
    return before, since
