"""The rounds of one host. They follow one another, so they never overlap."""

import gc
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from eskit.base.errors import EskitError, UsageError
from eskit.base.secrets import redact
from eskit.cluster.model import counters
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.nodes import read_nodes
from eskit.cluster.readers.opening import open_reader, verify_cluster_identity
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.transport.replies import LoginRejected
from eskit.config import Host
from eskit.health import archive
from eskit.health.catalog import CHECKS, LIGHT_CHECKS
from eskit.health.diagnosis import Diagnosis, diagnose
from eskit.health.finding import WORST_FIRST
from eskit.health.overview import overview_of
from eskit.watch import rounds
from eskit.watch.events import Event
from eskit.watch.memory import Memory
from eskit.watch.new_blocks import NewBlocks
from eskit.watch.pace import Pace
from eskit.watch.rates import Rates
from eskit.watch.rounds import Round
from eskit.watch.status import Status
from eskit.watch.tracker import could_see

REPORT_EVERY = timedelta(minutes=15)  # kept for `health diff`, besides one whenever the findings change
OLDEST_COUNTS_SECONDS = 3600  # a rise since older counts is no news


class HostWatch:
    def __init__(
        self, host: Host, memory: Memory, every: float, top: int, is_alone: bool, warn: Callable[[str], None]
    ) -> None:
        self.host, self.memory, self._warn = host, memory, warn
        self.status = Status(host.name, tracked=memory.tracked)
        self._pace, self._rates = Pace(every), Rates(top)
        self._first_reader: Reader | None = None  # holds the connection, and reads nothing itself
        self._new_blocks = NewBlocks(one.finding for one in memory.tracked)
        self._is_alone = is_alone
        self._is_unsettled = False
        self._inherited = {one.key for one in self.status.open}
        self._kept: tuple[object, float] = (None, 0.0)  # what the last kept report found, and when

    def run(self, count: int | None, stop: threading.Event, tell: Callable[[list[Event]], None]) -> None:
        while True:
            started = time.monotonic()
            round, status, was_slow = self._try_round()
            took = time.monotonic() - started
            pause = self._pace.pause_after(took, was_slow)
            with self.memory.lock:
                if self.memory.is_closed:
                    return
                tell(self._finish(round, status, took + pause))
            if round.is_full:
                gc.collect()  # a read that failed holds its reader, with every reply, in a cycle
            if self.status.rounds == count or stop.wait(pause):
                return

    def _try_round(self) -> tuple[Round, Status, bool]:
        try:
            return self._read()
        except EskitError as error:
            failure = error
        except Exception as error:  # the other hosts, and the next round, may still be read
            message = redact(f"Unexpected {type(error).__name__}: {error}")
            failure = EskitError(
                message, "This is a fault in eskit. `eskit health report --debug` shows where."
            )
        if isinstance(failure, UsageError) and self._is_alone and not self.status.rounds:
            raise failure  # the config is wrong, and there is nothing else to watch
        is_login = isinstance(failure, UsageError | LoginRejected)
        if is_login:
            self._first_reader = None  # so that the secret is fetched again
        status = replace(self.status, error=failure.message, health=None, nodes=(), busiest=None)
        # Frequent tries with a wrong password could lock the account.
        return (
            rounds.failed_round(self.host.name, failure),
            status,
            is_login or rounds.is_sign_of_load(failure),
        )

    def _read(self) -> tuple[Round, Status, bool]:
        self._first_reader = self._first_reader or open_reader(self.host)
        reader = self._first_reader.again()
        verify_cluster_identity(reader)
        if not reader.live and not self.status.rounds:
            self._warn(f"Host {self.host.name} is a capture, not a live cluster, so nothing will change.")
        identity = optional(read_identity, reader)
        self.memory.note_cluster(identity.uuid if identity else None)
        earlier = self.memory.state.counters
        if earlier and 0 < time.time() - earlier.at < OLDEST_COUNTS_SECONDS:
            counters.compare_with(reader, earlier)
        pulse = rounds.take_pulse(reader)
        is_slow = self._pace.is_slow(pulse)
        is_full = self._pace.wants_full(pulse, self._is_unsettled or bool(self.status.error))
        started = time.monotonic()
        diagnosis = diagnose(reader, CHECKS if is_full else LIGHT_CHECKS)
        overview = self.status.overview
        if is_full:
            seconds = time.monotonic() - started
            overview = overview_of(reader)
            self._pace.note_cost(seconds, overview.indices)
            is_slow = self._pace.is_slow_for_full(seconds) or is_slow
        self._rates.update(reader, is_full, is_slow)
        news = self._new_blocks.among(diagnosis) if is_full else []
        round = rounds.round_of(reader, diagnosis, is_full, news)
        info = {id for id in self.status.info_ids if id not in round.checked}
        status = replace(
            self.status,
            error=None,
            read_at=round.at,
            health=pulse.health,
            nodes=optional(read_nodes, reader) or (),
            overview=overview,
            info_ids=sorted(info | {found.id for found in round.findings if found.severity == "info"}),
            busiest=self._rates.busiest,
        )
        if reader.live:
            self.memory.state.counters = optional(counters.read_sample, reader) or earlier
            if is_full:
                self._keep_report(reader, diagnosis)
        return round, status, is_slow or rounds.is_strained(reader)

    def _finish(self, round: Round, status: Status, cycle: float) -> list[Event]:
        # What stands when a watch starts has no earlier round to confirm it, and may get no later one.
        at_once = not self.status.rounds or not (self.status.read_at or status.error)
        events = self.memory.take_in(round, at_once, timedelta(seconds=cycle))
        tracked = sorted(self.memory.tracked, key=lambda one: WORST_FIRST.index(one.finding.severity))
        if round.is_full:
            waiting = [one for one in tracked if not one.is_settled and could_see(round, one)]
            self._is_unsettled = any(rounds.needs_full_round(one.finding.id) for one in waiting)
        self.status = replace(
            status,
            rounds=status.rounds + 1,
            cycle_seconds=cycle,
            backoff=self._pace.backoff,
            tracked=tracked,
            inherited=[one for one in tracked if one.key in self._inherited],
        )
        return events

    def _keep_report(self, reader: Reader, diagnosis: Diagnosis) -> None:
        found = (
            {(finding.id, finding.severity) for finding in diagnosis.findings},
            {node.id for node in optional(read_nodes, reader) or ()},
        )
        last_found, last_at = self._kept
        if found == last_found and time.monotonic() - last_at < REPORT_EVERY.total_seconds():
            return
        self._kept = (found, time.monotonic())
        try:
            archive.keep(self.host.name, archive.summarize(reader, diagnosis))
        except EskitError as error:
            self._warn(f"No report was kept for `health diff`. {error.message}")
