"""A host as its last round left it, for the screen and the metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from eskit.cluster.model.identity import ClusterHealth
from eskit.cluster.model.nodes import Node
from eskit.health.overview import Overview
from eskit.watch.events import Event
from eskit.watch.rates import Busy
from eskit.watch.tracker import Tracked

GRACE = timedelta(seconds=5)


@dataclass(frozen=True)
class Status:
    host: str
    rounds: int = 0
    error: str | None = None  # why the last round failed
    read_at: datetime | None = None  # the end of the last round that reached the host
    cycle_seconds: float = 0  # from the start of that round to the start of the next
    backoff: int = 1
    health: ClusterHealth | None = None
    nodes: Sequence[Node] = ()
    overview: Overview | None = None  # from the last full round
    tracked: Sequence[Tracked] = ()  # worst first
    inherited: Sequence[Tracked] = ()  # those that an earlier watch raised
    info_ids: Sequence[str] = ()
    busiest: Sequence[Busy] | None = None
    undelivered: int = 0

    @property
    def open(self) -> list[Tracked]:
        return [one for one in self.tracked if one.told]

    @property
    def is_stale(self) -> bool:
        """The last round failed, or the next two are overdue."""
        if self.error or not self.read_at:
            return True
        return datetime.now(UTC) - self.read_at > 3 * timedelta(seconds=self.cycle_seconds) + GRACE


@dataclass(frozen=True)
class Update:
    """What a watch announces after each round, and several times a second between rounds."""

    hosts: list[Status]
    events: Sequence[Event] = ()
    notice: str = ""
