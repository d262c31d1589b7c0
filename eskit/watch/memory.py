"""One host's state while a watch runs. Its rounds and the webhook's sender share it."""

import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from eskit.base.errors import EskitError
from eskit.watch import record
from eskit.watch.events import HOST_DOWN, Event
from eskit.watch.rounds import Round
from eskit.watch.state import State, StateFile
from eskit.watch.tracker import Tracked, advance

MOST_UNDELIVERED = 200
MOST_SPANS = 200
SHORTEST_GAP = timedelta(minutes=2)  # beyond the rounds' own spacing, to count as time unwatched


class Memory:
    def __init__(self, host: str, is_stored: bool, posts: bool, warn: Callable[[str], None]) -> None:
        self.host, self._posts, self._warn = host, posts, warn
        self._file = StateFile(host, warn) if is_stored else None
        self.state = self._file.open() if self._file else State()
        self.lock = threading.RLock()
        self.is_closed = False

    @property
    def tracked(self) -> list[Tracked]:
        return [replace(one) for one in self.state.tracked]

    @property
    def is_stored(self) -> bool:
        return self._file is not None and self._file.is_mine

    def note_cluster(self, uuid: str | None) -> None:
        """What was found on another cluster is neither open nor cured on this one."""
        with self.lock:
            if uuid and self.state.cluster_uuid not in (None, uuid):
                self._warn(f"Host {self.host} is now another cluster, so its open findings are forgotten.")
                self.state.tracked = [one for one in self.state.tracked if one.finding.id == HOST_DOWN]
                self.state.counters = None
            self.state.cluster_uuid = uuid or self.state.cluster_uuid

    def take_in(self, round: Round, at_once: bool, cycle: timedelta) -> list[Event]:
        """The events of this round. They are stored with their messages in one write."""
        with self.lock:
            if self._file:
                self._file.take_over(self.state)
            events = advance(self.state.tracked, round, at_once)
            self._queue_messages(events, round.at)
            self._note_watched(round.at, cycle)
            self._store(events)
        return events

    def next_message(self) -> Event | None:
        with self.lock:
            return next(iter(self.state.outbox), None)

    def remove_message(self, event: Event) -> None:
        with self.lock:
            if event in self.state.outbox and not self.is_closed:
                self.state.outbox.remove(event)
                self._store([])

    def close(self) -> None:
        with self.lock:
            self.is_closed = True
            if self._file:
                self._file.close()

    def _queue_messages(self, events: list[Event], at: datetime) -> None:
        """A watch with no webhook must not keep the start or the end of a finding from one that has."""
        state = self.state
        posted = set(state.posted)
        for event in events:
            if event.key in posted or (self._posts and event.event == "raised"):
                state.outbox.append(event)
                posted.add(event.key)
        for one in state.tracked:
            if self._posts and one.is_settled and one.key not in posted:
                state.outbox.append(one.event("raised", self.host, at))
                posted.add(one.key)
        state.posted = [one.key for one in state.tracked if one.key in posted]
        if len(state.outbox) > MOST_UNDELIVERED:
            self._warn(
                f"Over {MOST_UNDELIVERED} messages of host {self.host} wait, so the oldest are dropped."
            )
            del state.outbox[:-MOST_UNDELIVERED]

    def _note_watched(self, at: datetime, cycle: timedelta) -> None:
        spans = self.state.watched
        start = spans.pop()[0] if spans and at - spans[-1][1] <= 2 * cycle + SHORTEST_GAP else at
        spans.append((start, at))
        del spans[:-MOST_SPANS]

    def _store(self, events: list[Event]) -> None:
        if not (self._file and self._file.is_mine):
            return
        try:
            self._file.save(self.state)
            record.append(events, self.state.cluster_uuid)
        except (EskitError, OSError) as error:
            self._warn(f"{error} The watch goes on, but its record has a gap.")
