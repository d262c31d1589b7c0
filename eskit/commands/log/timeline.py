"""`eskit log timeline`."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from eskit.base.data import Listing
from eskit.base.text import count
from eskit.base.units import parse_moment
from eskit.changes import journal
from eskit.changes.past import describe_change
from eskit.changes.plan import Risk
from eskit.commands.shared.log_files import LogPaths, Since, Timezone, open_logs, warn_of_gaps
from eskit.commands.shared.past_changes import warn_of_unreadable
from eskit.logs.episodes import Episode, Episodes
from eskit.logs.wording import shown
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation
from eskit.watch import record

MARGIN = timedelta(days=1)  # around the logs, in which eskit's changes are shown


@dataclass(frozen=True)
class TimelineRow:
    at: datetime
    node: str | None  # the one that logged it
    kind: str
    summary: str
    count: int = 1
    last_at: datetime | None = None  # the end of a burst


@operation(
    "log timeline",
    Risk.READ,
    example="eskit log timeline node-1/logs node-2/logs",
    agent=True,
    view="log_timeline",
    options=["bundle", "csv"],
)
def log_timeline(
    caller: Caller, paths: LogPaths = (), *, since: Since = None, timezone: Timezone = None
) -> Listing[TimelineRow]:
    """Put what happened in order, from every node's logs and eskit's history.

    It shows departures and joins, elections, long pauses, settings, watermarks, and the first of each burst of
    rejections, beside what `health watch` recorded. With --host, the changes and that record are that host's.
    With no log, it shows only those.
    """
    if not paths and not (caller.host and caller.find_host(caller.host).bundle) and _watched_hosts(caller):
        own = _own_rows(caller, parse_moment(since or "1d"), datetime.now(UTC), set())
        return Listing(sorted(own, key=lambda row: row.at), ["No log was named, so these are eskit's own."])
    logs = open_logs(caller, paths, since, timezone)
    episodes = Episodes()
    for event in logs.events():
        episodes.add(event)
    warn_of_gaps(caller, logs)
    rows = list(map(_row, episodes.in_order()))
    if logs.first and logs.last:
        earliest = max(logs.first - MARGIN, logs.since) if logs.since else logs.first - MARGIN
        rows += _own_rows(caller, earliest, logs.last + MARGIN, logs.cluster_uuids)
    timeline = Listing(sorted(rows, key=lambda row: row.at))
    if episodes.dropped:
        timeline.notes.append(
            f"The oldest {count(episodes.dropped, 'event')} are left out. Name fewer files."
        )
    if logs.unread_lines:
        timeline.notes.append(f"{count(logs.unread_lines, 'line')} of {logs.lines:,} could not be read.")
    if episodes.dropped or logs.is_incomplete:
        timeline.exit_code = 1
    return timeline


def _row(episode: Episode) -> TimelineRow:
    first = episode.first
    last_at = episode.last_at if episode.count > 1 else None
    return TimelineRow(
        first.at, first.node or None, first.kind.value, shown(first.summary), episode.count, last_at
    )


def _watched_hosts(caller: Caller) -> list[str]:
    return [host for host in record.recorded_hosts() if _is_about(caller, set(), host, None)]


def _own_rows(caller: Caller, earliest: datetime, latest: datetime, uuids: set[str]) -> list[TimelineRow]:
    """eskit's changes, and its watch's events."""
    rows = _changes(caller, earliest, latest, uuids)
    for host in _watched_hosts(caller):
        kept = record.read(host, earliest, latest)
        if kept.gap:
            caller.warn(kept.gap)
        if not kept.cluster_uuids or any(_is_about(caller, uuids, host, one) for one in kept.cluster_uuids):
            for event in kept.events:
                summary = f"{host}: {event.finding.severity} {event.finding.id}: {event.finding.summary}"
                rows.append(TimelineRow(event.at, None, f"finding-{event.event}", summary))
    return rows


def _changes(caller: Caller, earliest: datetime, latest: datetime, uuids: set[str]) -> list[TimelineRow]:
    rows = []
    damaged: journal.Damaged = {}
    for entry in journal.entries(damaged=damaged):
        if entry.intent.started_at < earliest:
            break
        intent = entry.intent
        if intent.started_at <= latest and _is_about(caller, uuids, intent.host, intent.cluster_uuid):
            change = describe_change(entry)
            summary = f"{change.user} on {change.host}: {change.summary} ({change.outcome}, {change.id})"
            rows.append(TimelineRow(change.started_at, None, "change", summary))
    warn_of_unreadable(caller, damaged)
    return rows


def _is_about(caller: Caller, uuids_in_logs: set[str], host: str, uuid: str | None) -> bool:
    """Only JSON logs name their cluster. With plain ones, any host's change may be the cause."""
    if not caller.may_know_of(host):
        return False
    if caller.host and not caller.find_host(caller.host).bundle:
        return host == caller.host
    return not uuids_in_logs or not uuid or uuid in uuids_in_logs
