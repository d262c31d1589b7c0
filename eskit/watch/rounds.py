"""One round: what a watch reads from a host. A light one sends no costly request."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from eskit.base.errors import EskitError, NotAvailable, ServerError
from eskit.cluster.model.counters import read_counters
from eskit.cluster.model.disks import read_disks
from eskit.cluster.model.identity import ClusterHealth, read_health
from eskit.cluster.model.nodes import read_nodes, read_silence
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.transport.replies import TimedOut
from eskit.health.catalog import CHECKS, LIGHT_CHECKS
from eskit.health.check import HealthCheck, Read
from eskit.health.diagnosis import Diagnosis
from eskit.health.finding import UNKNOWN, Finding
from eskit.health.report import reported
from eskit.watch.events import HOST_DOWN, Alert, alert_of, host_down

# While one of these stands, the causes of unassigned shards are unknown.
_UNEXPLAINED = {"allocation.unexplained", "allocation.status"}
_LIGHT_IDS = {id for check in LIGHT_CHECKS for id in check.kinds}


@dataclass(frozen=True)
class Round:
    host: str
    at: datetime
    findings: list[Alert]
    checked: set[str]  # the ids that it looked for
    partial: set[str] = field(default_factory=set)  # those that it looked for without some of their data
    ignored: dict[str, set[str]] = field(default_factory=dict)  # the resources that the config ignores, by id
    news: list[Alert] = field(default_factory=list)  # of severity info, and events all the same

    @property
    def is_full(self) -> bool:
        return any(map(needs_full_round, self.checked))


@dataclass(frozen=True)
class Pulse:
    """What cheap requests show. When it changes, the costly ones are worth sending."""

    health: ClusterHealth | None
    signs: object  # of trouble: the status, the nodes, blocks, watermarks and failing reads
    version: object  # of the cluster's state, which any change to an index or a setting raises
    seconds: float  # that these requests took


def take_pulse(reader: Reader) -> Pulse:
    started = time.monotonic()
    health = optional(read_health, reader)
    nodes = optional(read_nodes, reader) or []
    disks = optional(read_disks, reader) or []
    # These two wait for a master, as the request for health has just done.
    blocks, version = None, None
    if health and reader.live:
        blocks = optional(lambda cluster: cluster.get("blocks"), reader)
        version = optional(lambda cluster: cluster.get("state_version"), reader)
    signs = (
        health and (health.status, health.nodes),
        {node.id: bool(node.stats) for node in nodes},
        {disk.node: disk.passed.level for disk in disks if disk.passed},
        blocks,
        len(reader.unread),
    )
    return Pulse(health, signs, version, time.monotonic() - started)


def is_strained(reader: Reader) -> bool:
    """Whether a request of this round timed out, or was refused for load."""
    return any(is_sign_of_load(error) for error in reader.failures)


def is_sign_of_load(error: EskitError) -> bool:
    return isinstance(error, TimedOut) or (isinstance(error, ServerError) and error.status == 429)


def needs_full_round(id: str) -> bool:
    return id != HOST_DOWN and id not in _LIGHT_IDS


def failed_round(host: str, error: EskitError) -> Round:
    return Round(host, datetime.now(UTC), [host_down(host, error.message, error.hint)], {HOST_DOWN})


def round_of(reader: Reader, diagnosis: Diagnosis, is_full: bool, news: list[Finding]) -> Round:
    host = reader.host.name
    checks = CHECKS if is_full else LIGHT_CHECKS
    checked = {id for check in checks for id in check.kinds} - set(diagnosis.unchecked)
    checked |= {HOST_DOWN, UNKNOWN} if is_full else {HOST_DOWN}
    findings = [found for found in diagnosis.findings if is_full or found.id != UNKNOWN]
    partial = {id for check in checks if _lacks_data(check, reader) for id in check.kinds}
    if any(found.id in _UNEXPLAINED for found in findings):
        partial |= {id for id in checked if id.startswith("allocation.")}
    ignored: dict[str, set[str]] = defaultdict(set)
    for found in diagnosis.ignored:
        ignored[found.id].update(found.resources)
    alerts = [alert_of(reported(found, host), host) for found in findings]
    told = [alert_of(reported(found, host), host) for found in news]
    return Round(host, datetime.now(UTC), alerts, checked, partial, dict(ignored), told)


def _lacks_data(check: HealthCheck, reader: Reader) -> bool:
    silence = optional(read_silence, reader)
    for read, is_optional in check.needs:
        if silence and read in (read_nodes, read_counters, read_disks):
            return True
        if is_optional and _fails(read, reader):
            return True
    return False


def _fails(read: Read, reader: Reader) -> bool:
    try:
        read(reader)
    except EskitError as error:
        return not isinstance(error, NotAvailable)
    return False
