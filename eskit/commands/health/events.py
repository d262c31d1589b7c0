"""`eskit health events`."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import EskitError, UsageError
from eskit.base.text import count, some
from eskit.base.units import parse_moment, show_time
from eskit.changes.plan import Risk
from eskit.commands.shared.listing import at_least
from eskit.registry.caller import Caller
from eskit.registry.declaration import MANY_HOSTS, operation
from eskit.watch import record, state
from eskit.watch.events import Event
from eskit.watch.memory import SHORTEST_GAP

AROUND = timedelta(minutes=30)


@operation(
    "health events",
    Risk.READ,
    example="eskit health events --at 03:00",
    agent=True,
    view="watch_events",
    options=MANY_HOSTS,
)
def health_events(
    caller: Caller,
    *,
    at: Annotated[
        str | None, "The hour around this time: 03:00 (UTC), 03:00+02:00 or 2025-04-11T03:00Z."
    ] = None,
    since: Annotated[str | None, "From this time, or this long ago. Default: 1d."] = None,
    limit: Annotated[int, "Show at most this many, the latest."] = 100,
) -> Listing[Event]:
    """List the findings that `health watch` saw come and go. Use it for "what happened at 03:00?"."""
    at_least(1, limit=limit)
    if at is not None and since is not None:
        raise UsageError("--at and --since cannot be combined.", "Choose one.")
    now = datetime.now(UTC)
    start, end = parse_moment("1d" if since is None else since), now
    if at is not None:
        moment = parse_moment(at)
        start, end = moment - AROUND, min(moment + AROUND, now)
    if start > now:
        raise UsageError(f"{at or since} is in the future.", "A time with no zone counts as UTC.")
    events: Listing[Event] = Listing(notes=[f"From {show_time(start)} to {show_time(end)}."])
    for host in caller.hosts():
        kept = record.read(host.name, until=end)
        events += [event for event in kept.events if event.at >= start]
        events.notes += _open_before(host.name, kept.events, start)
        events.notes += _unwatched(host.name, start, end)
        if kept.gap:
            events.notes.append(kept.gap)
            events.exit_code = 1
    events.sort(key=lambda event: event.at)
    if len(events) > limit:
        events.notes.append(f"Left out: {count(len(events) - limit, 'earlier event')}. --limit shows more.")
        del events[:-limit]
    return events


def _open_before(host: str, events: list[Event], start: datetime) -> Iterator[str]:
    last = {event.key: event for event in events if event.at < start}
    standing = [f"{e.finding.id} (since {show_time(e.since)})" for e in last.values() if e.event != "cleared"]
    if standing:
        yield f"Raised earlier on {host}, and not cleared by then: {some(standing, 10)}."


def _unwatched(host: str, start: datetime, end: datetime) -> Iterator[str]:
    """No event is no sign of health for a time in which nothing looked."""
    try:
        spans = state.load(host).watched
    except EskitError:
        yield f"When host {host} was watched is unknown: the watch's state cannot be read."
        return
    if not spans:
        yield f"Host {host} has not been watched from this account. `eskit health watch` keeps the record."
        return
    gaps = []
    for first, last in [*spans, (end, end)]:
        if min(first, end) - start > SHORTEST_GAP:
            gaps.append(f"{show_time(start)} to {show_time(min(first, end))}")
        start = max(start, last)
    if gaps:
        yield f"No round of host {host} is on record from {some(gaps)}."
