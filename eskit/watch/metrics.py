"""Findings as Prometheus metrics. No label names an index or a node, so their number is bounded."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from eskit.health.finding import WORST_FIRST
from eskit.health.overview import Overview
from eskit.health.report import Report
from eskit.watch.events import HOST_DOWN
from eskit.watch.status import Status

STATUSES = ("green", "yellow", "red", "unknown")
# By name: the labels after `host`, and the help.
GAUGES = {
    "eskit_up": ((), "1 if the last round could read the host."),
    "eskit_stale": ((), "1 if the host's other metrics are out of date, or missing."),
    "eskit_last_read_timestamp_seconds": ((), "When the host was last read."),
    "eskit_finding": (("id", "severity"), "1 for each kind of finding that is open."),
    "eskit_findings": (("severity",), "How many kinds of finding are open."),
    "eskit_cluster_status": (("status",), "1 for the status that the cluster reports, and 0 for the others."),
    "eskit_nodes": ((), "Nodes in the cluster."),
    "eskit_indices": ((), "Indices, the hidden too."),
    "eskit_fullest_disk_ratio": ((), "The used share of the fullest node's disk."),
    "eskit_newest_snapshot_timestamp_seconds": ((), "When the newest snapshot started, whatever came of it."),
    "eskit_undelivered_messages": ((), "Messages that wait for the webhook."),
}


@dataclass(frozen=True)
class Reading:
    """One host. What is unknown is None, and has no sample."""

    host: str
    is_up: bool | None
    is_stale: bool
    findings: set[tuple[str, str]]  # id and severity
    read_at: datetime | None = None
    cluster_status: str | None = None
    overview: Overview | None = None
    undelivered: int | None = None


def from_report(host: str, report: Report | None) -> Reading:
    if report is None:
        return Reading(host, False, True, {(HOST_DOWN, "critical")})
    findings: set[tuple[str, str]] = {(found.id, found.severity) for found in report.findings}
    return Reading(host, True, False, findings, report.captured_at, report.cluster_status, report.overview)


def from_watch(status: Status) -> Reading:
    """Open findings outlast stale data, or their alerts would resolve when the host goes down."""
    findings: set[tuple[str, str]] = {(one.finding.id, one.told or "") for one in status.open}
    is_stale = status.is_stale
    return Reading(
        host=status.host,
        is_up=not status.error if status.rounds else None,
        is_stale=is_stale,
        findings=findings | {(id, "info") for id in status.info_ids},
        read_at=status.read_at,
        cluster_status=status.health.status if status.health and not is_stale else None,
        overview=None if is_stale else status.overview,
        undelivered=status.undelivered,
    )


def _samples(reading: Reading) -> Iterator[tuple[str, tuple[str, ...], float | None]]:
    yield "eskit_up", (), reading.is_up
    yield "eskit_stale", (), reading.is_stale
    yield "eskit_last_read_timestamp_seconds", (), _timestamp(reading.read_at)
    yield "eskit_undelivered_messages", (), reading.undelivered
    for labels in sorted(reading.findings):
        yield "eskit_finding", labels, 1
    if reading.is_up is None:
        return
    for severity in WORST_FIRST:
        yield "eskit_findings", (severity,), sum(found == severity for _, found in reading.findings)
    for status in STATUSES:
        yield "eskit_cluster_status", (status,), status == (reading.cluster_status or "unknown")
    if view := reading.overview:
        newest = view.newest_snapshot
        fullest = max((round(disk.used_percent / 100, 4) for disk in view.disks), default=None)
        yield "eskit_nodes", (), view.nodes
        yield "eskit_indices", (), view.indices
        yield "eskit_fullest_disk_ratio", (), fullest
        yield "eskit_newest_snapshot_timestamp_seconds", (), _timestamp(newest.started_at if newest else None)


def _timestamp(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


class _Readings(Collector):
    def __init__(self, readings: Callable[[], Iterable[Reading]]) -> None:
        self._readings = readings

    def collect(self) -> list[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(name, help, labels=["host", *labels])
            for name, (labels, help) in GAUGES.items()
        }
        for reading in self._readings():
            for name, labels, value in _samples(reading):
                if value is not None:
                    families[name].add_metric([reading.host, *labels], float(value))
        return [family for family in families.values() if family.samples]


def registry_of(readings: Callable[[], Iterable[Reading]]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Readings(readings))
    return registry


def as_text(readings: list[Reading]) -> str:
    return generate_latest(registry_of(lambda: readings)).decode()
