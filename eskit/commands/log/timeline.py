"""`eskit log timeline`."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from eskit.base.data import Listing
from eskit.base.text import count
from eskit.changes import journal
from eskit.changes.past import describe_change
from eskit.changes.plan import Risk
from eskit.commands.shared.log_files import LogPaths, Since, Timezone, open_logs, warn_of_gaps
from eskit.commands.shared.past_changes import warn_of_unreadable
from eskit.logs.episodes import Episode, Episodes
from eskit.logs.reading import Logs
from eskit.logs.wording import shown
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation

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
    rejections. With --host, the changes are that host's.
    """
    logs = open_logs(caller, paths, since, timezone)
    episodes = Episodes()
    for event in logs.events():
        episodes.add(event)
    warn_of_gaps(caller, logs)
    rows = [*map(_row, episodes.in_order()), *_changes(caller, logs)]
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


def _changes(caller: Caller, logs: Logs) -> list[TimelineRow]:
    if not logs.first or not logs.last:
        return []
    earliest = max(logs.first - MARGIN, logs.since) if logs.since else logs.first - MARGIN
    rows = []
    damaged: journal.Damaged = {}
    for entry in journal.entries(damaged=damaged):
        if entry.intent.started_at < earliest:
            break
        if entry.intent.started_at <= logs.last + MARGIN and _is_about(caller, logs, entry.intent):
            change = describe_change(entry)
            summary = f"{change.user} on {change.host}: {change.summary} ({change.outcome}, {change.id})"
            rows.append(TimelineRow(change.started_at, None, "change", summary))
    warn_of_unreadable(caller, damaged)
    return rows


def _is_about(caller: Caller, logs: Logs, intent: journal.Intent) -> bool:
    """Only JSON logs name their cluster. With plain ones, any host's change may be the cause."""
    if not caller.may_know_of(intent.host):
        return False
    if caller.host and not caller.find_host(caller.host).bundle:
        return intent.host == caller.host
    return not logs.cluster_uuids or not intent.cluster_uuid or intent.cluster_uuid in logs.cluster_uuids
