"""`eskit health diff`: what has changed since an earlier report."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any

from eskit.base.data import to_json
from eskit.base.diff import Difference
from eskit.base.errors import EskitError, NotFound
from eskit.base.text import some
from eskit.base.units import parse_duration, show_duration
from eskit.changes.plan import Risk
from eskit.cluster.readers.reader import Reader, optional
from eskit.health import archive
from eskit.health.absent import read_absent
from eskit.health.archive import StoredFinding, StoredReport
from eskit.health.definitions import definitions_changed
from eskit.health.diagnosis import diagnose
from eskit.health.finding import overlap
from eskit.registry.declaration import operation
from eskit.watch import record

SHORTEST_TREND = timedelta(minutes=30)  # over less, merges drown the trend
MOST_EVENTS = 50


@dataclass(frozen=True)
class SettingChange:
    key: str
    on: str  # `cluster`, or some indices
    was: Any
    now: Any


@dataclass(frozen=True)
class DiskGrowth:
    node: str
    grown_bytes: int
    per_day_bytes: int | None
    next_watermark: str | None
    days_left: float | None  # at this rate


@dataclass(frozen=True)
class PastEvent:
    at: datetime
    event: str
    id: str
    severity: str
    summary: str


@dataclass(frozen=True)
class Diff:
    host: str
    earlier_at: datetime
    captured_at: datetime
    new_findings: list[StoredFinding]
    cured_findings: list[StoredFinding]
    settings_changed: list[SettingChange]
    definitions_changed: list[Difference]  # templates, aliases, and the mappings that both reports read
    indices_come: list[str] | None
    indices_gone: list[str] | None
    nodes_come: list[str] | None
    nodes_gone: list[str] | None
    disks: list[DiskGrowth]
    events: list[PastEvent]  # what `health watch` saw come and go in that time


@operation("health diff", Risk.READ, example="eskit health diff --since 1d", agent=True)
def health_diff(
    cluster: Reader,
    *,
    since: Annotated[
        str | None, "How far back, such as 1d. Default: the last report, or the last to see a lost node."
    ] = None,
) -> Diff:
    """Compare the cluster with an earlier health report.

    Use it for "what has changed?": findings, settings, templates, mappings, aliases, indices and nodes, and
    how fast the disks fill.
    """
    back = parse_duration(since) if since else timedelta()
    now = archive.summarize(cluster, diagnose(cluster))
    if now.saw_nothing:
        message = f"Nothing of host {cluster.host.name} could be read, so nothing can be compared."
        raise EskitError(message, "`eskit host check` tests the connection and the account.")
    then = (None if since else _before_a_node_left(cluster)) or _report_to_compare(cluster, back)
    return Diff(
        host=cluster.host.name,
        earlier_at=then.captured_at,
        captured_at=now.captured_at,
        new_findings=_findings_only_in(now, then, skip=[]),
        cured_findings=_findings_only_in(then, now, skip=now.unchecked),
        settings_changed=_changed_settings(then, now),
        definitions_changed=definitions_changed(then.definitions, now.definitions),
        indices_come=_names_only_in(now.indices, then.indices),
        indices_gone=_names_only_in(then.indices, now.indices),
        nodes_come=_names_only_in(now.nodes, then.nodes),
        nodes_gone=_names_only_in(then.nodes, now.nodes),
        disks=[_growth(node, then, now) for node in now.disks if node in then.disks],
        events=_events_since(cluster, min(then.captured_at, cluster.now - back)),
    )


def _events_since(cluster: Reader, since: datetime) -> list[PastEvent]:
    kept = record.read(cluster.host.name, since, cluster.now)
    if kept.gap:
        cluster.notices.append(kept.gap)
    if len(kept.events) > MOST_EVENTS:
        cluster.notices.append(
            f"These are the last {MOST_EVENTS} events. `eskit health events` has the rest."
        )
    return [
        PastEvent(one.at, one.event, one.finding.id, one.finding.severity, one.finding.summary)
        for one in kept.events[-MOST_EVENTS:]
    ]


def _before_a_node_left(cluster: Reader) -> StoredReport | None:
    """The last report that saw the absent nodes. Any later one would hide that they left."""
    missing = {node.name for node in optional(read_absent, cluster) or () if node.name and node.reported}
    if not missing:
        return None
    for kept in archive.earlier(cluster):
        if missing.issubset(kept.nodes or ()):
            cluster.notices.append(f"This compares with the last report that saw {some(sorted(missing))}.")
            return kept
    return None


def _report_to_compare(cluster: Reader, back: timedelta) -> StoredReport:
    """The newest report of this cluster that is old enough; failing that, the oldest."""
    oldest = None
    for kept in archive.earlier(cluster, cluster.notices):
        if cluster.now - kept.captured_at >= back:
            return kept
        oldest = kept
    if oldest is None:
        hint = "Each live `eskit health report` is kept. Run one now, and compare later."
        raise NotFound(f"There is no earlier report of this cluster for host {cluster.host.name}.", hint)
    age = show_duration(cluster.now - oldest.captured_at)
    cluster.notices.append(f"No report is that old. This compares with the oldest, from {age} ago.")
    return oldest


def _findings_only_in(one: StoredReport, other: StoredReport, skip: list[str]) -> list[StoredFinding]:
    return [
        finding
        for finding in one.findings
        if finding.id not in skip
        if not any(
            twin.id == finding.id and overlap(finding.resources, twin.resources) for twin in other.findings
        )
    ]


def _names_only_in(names: list[str] | None, others: list[str] | None) -> list[str] | None:
    return None if names is None or others is None else sorted(set(names) - set(others))


def _differing(was: dict[str, Any], now: dict[str, Any]) -> list[tuple[str, Any, Any]]:
    return [(key, was.get(key), now.get(key)) for key in sorted({*was, *now}) if was.get(key) != now.get(key)]


def _changed_settings(then: StoredReport, now: StoredReport) -> list[SettingChange]:
    changes = []
    if then.cluster_settings is not None and now.cluster_settings is not None:
        differing = _differing(then.cluster_settings, now.cluster_settings)
        changes += [SettingChange(key, "cluster", was, value) for key, was, value in differing]
    before = {name: values for values, names in then.index_settings or () for name in names}
    differences: dict[str, tuple[str, Any, Any]] = {}
    indices = defaultdict(list)
    for values, names in now.index_settings or ():
        for name in names:
            if name not in before or before[name] == values:
                continue
            for difference in _differing(before[name], values):
                group = to_json(difference)
                differences.setdefault(group, difference)
                indices[group].append(name)
    for group, (key, was, value) in differences.items():
        changes.append(SettingChange(key, some(indices[group]), was, value))
    return changes


def _growth(node: str, then: StoredReport, now: StoredReport) -> DiskGrowth:
    old, new = then.disks[node], now.disks[node]
    grown = (new.total_bytes - new.free_bytes) - (old.total_bytes - old.free_bytes)
    ahead = next((level for level, demand in new.watermarks.items() if new.free_bytes >= demand), None)
    apart = now.captured_at - then.captured_at
    if apart < SHORTEST_TREND:
        return DiskGrowth(node, grown, None, ahead, None)
    per_day = grown / (apart / timedelta(days=1))
    days = round((new.free_bytes - new.watermarks[ahead]) / per_day, 1) if ahead and per_day > 0 else None
    return DiskGrowth(node, grown, round(per_day), ahead, days)
