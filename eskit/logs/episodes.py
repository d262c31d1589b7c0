"""Notable events in order, with each burst, and each event that several nodes logged, as one episode."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from eskit.logs.events import Event
from eskit.logs.limits import MOST_EPISODES
from eskit.logs.notable import Kind, Notable, notables_in

BURST_GAP = timedelta(minutes=5)
ECHO_GAP = timedelta(seconds=30)  # a cluster state may take this long to reach every node
PAUSE_GAP = timedelta(seconds=3)  # the server notices a pause just after the GC log has it
_ECHOED = {Kind.NODE_JOINED, Kind.NODE_LEFT, Kind.ELECTION, Kind.SETTING}
_SINGLE = {Kind.NODE_STARTED, Kind.NODE_STOPPED, Kind.HEALTH, Kind.GC_PAUSE, Kind.STALL}


@dataclass(slots=True)
class Episode:
    first: Notable
    last_at: datetime
    count: int = 1


def total(episodes: list[Episode]) -> int:
    return sum(episode.count for episode in episodes)


def latest(episodes: list[Episode]) -> datetime:
    return max(episode.last_at for episode in episodes)


class Episodes:
    def __init__(self) -> None:
        self.dropped = 0  # the oldest, past the limit
        self._all: list[Episode] = []
        self._bursts: dict[tuple[str, ...], Episode] = {}

    def add(self, event: Event) -> None:
        for notable in notables_in(event):
            if not self._extends_burst(notable):
                self._begin(notable)

    def in_order(self) -> list[Episode]:
        kept = []
        latest: dict[tuple[str, ...], Episode] = {}
        for episode in sorted(self._all, key=lambda episode: episode.first.at):
            topic = _topic(episode.first)
            earlier = latest.get(topic)
            if not earlier or not _is_echo(episode.first, earlier.first):
                kept.append(episode)
                latest[topic] = episode
            elif episode.first.detail and not earlier.first.detail:  # only the master knows why a node left
                earlier.first.node = episode.first.node
                earlier.first.summary = episode.first.summary
                earlier.first.detail = episode.first.detail
        return kept

    def _extends_burst(self, notable: Notable) -> bool:
        burst = self._bursts.get(_burst_key(notable))
        if not burst or not burst.first.at <= notable.at <= burst.last_at + BURST_GAP:
            return False
        burst.count += 1
        burst.last_at = max(burst.last_at, notable.at)
        return True

    def _begin(self, notable: Notable) -> None:
        if len(self._all) >= MOST_EPISODES:
            self._all.sort(key=lambda episode: episode.last_at)
            del self._all[: MOST_EPISODES // 4]
            self.dropped += MOST_EPISODES // 4
            self._bursts.clear()
        episode = Episode(notable, notable.at)
        self._all.append(episode)
        if _is_routine(notable) or notable.kind not in _ECHOED | _SINGLE:
            self._bursts[_burst_key(notable)] = episode


def _is_routine(notable: Notable) -> bool:
    """Every new index turns the cluster yellow and green again, and may have its replicas expanded."""
    if notable.kind is Kind.HEALTH:
        return "RED" not in notable.subject
    return notable.kind is Kind.SETTING and notable.subject.startswith("number_of_replicas")


def _burst_key(notable: Notable) -> tuple[str, ...]:
    if _is_routine(notable):
        return notable.kind, notable.node, notable.subject.partition(" for ")[0]
    return notable.kind, notable.node, notable.subject, notable.detail


def _topic(notable: Notable) -> tuple[str, ...]:
    """Events of one topic take turns: a node that left, joined and left again has left twice."""
    if notable.kind in (Kind.NODE_JOINED, Kind.NODE_LEFT):
        return "membership", notable.subject
    if notable.kind is Kind.SETTING:
        return notable.kind, notable.subject.partition(" from ")[0]
    return notable.kind, notable.subject


def _is_echo(notable: Notable, earlier: Notable) -> bool:
    if (notable.kind, notable.subject) != (earlier.kind, earlier.subject):
        return False
    if notable.kind is Kind.GC_PAUSE:
        return notable.detail != earlier.detail and notable.at - earlier.at <= PAUSE_GAP
    return notable.kind in _ECHOED and notable.at - earlier.at <= ECHO_GAP
