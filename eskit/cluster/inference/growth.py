"""How fast a series grows, from one look at its indices' dates and sizes. docs/capacity.md has the rules."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import Literal, NamedTuple

from eskit.cluster.inference.expiry import expiry_of
from eskit.cluster.inference.series import Series
from eskit.cluster.model.indices import Index
from eskit.cluster.model.lifecycle import read_managed
from eskit.cluster.model.shard_writes import read_shard_writes
from eskit.cluster.readers.reader import Reader, optional

DAY = timedelta(days=1)
WINDOW = 7 * DAY  # so that each weekday counts once
AT_ONCE = timedelta(minutes=1)
ALONE = "no date or rollover number shows when its data came"
TOO_YOUNG = "less than a whole day of data"
MADE_AT_ONCE = "the indices were created all at once, and their names do not date them"
NO_SIZES = "the sizes of the recent indices are unknown"

Trend = Literal["growing", "level", "stopped", "unknown"]


@dataclass(frozen=True)
class Growth:
    trend: Trend
    bytes_per_day: int | None = None  # what comes in, replicas included
    note: str = ""
    level_in_days: float | None = None  # when its retention begins to delete


class Span(NamedTuple):
    """A time, and the indices that took its data."""

    start: datetime
    end: datetime
    members: list[Index]


def growth_of(reader: Reader, series: Series) -> Growth:
    if series.kind == "index":
        return Growth("unknown", note=ALONE)
    by_names = series.kind == "dated" or _was_filled_later(series)
    spans = _by_names(series, reader.now) if by_names else _by_creation(series, reader.now)
    if isinstance(spans, Growth):
        return spans
    if not by_names and (since := _idle_since(reader, series.members[-1])):
        return Growth("stopped", 0, f"no write since {since:%Y-%m-%d}")
    # The index that is being filled says little until it has seen a whole day.
    whole = (
        spans[:-1] if spans and spans[-1].end == reader.now and reader.now - spans[-1].start < DAY else spans
    )
    if not whole or whole[-1].end - whole[0].start < DAY:
        return Growth("unknown", note=TOO_YOUNG)
    rate = _rate(whole)
    if rate is None:
        return Growth("unknown", note=NO_SIZES)
    if not any(index.docs != 0 for span in spans if span.end > reader.now - WINDOW for index in span.members):
        return Growth("stopped", 0, "its recent indices are empty")
    return _with_retention(reader, series, rate, max(span.end - span.start for span in whole[-7:]))


def _was_filled_later(series: Series) -> bool:
    """Whether rolled-over indices have dates in their names that their creation does not bear out."""
    if len(series.dates) < len(series.members) or len({one.start for one in series.dates.values()}) < 2:
        return False
    recent = series.members[-8:]
    return any(not one.created_at or one.created_at > series.dates[one.name].end + DAY for one in recent)


def _by_names(series: Series, now: datetime) -> list[Span] | Growth:
    periods: dict[datetime, list[Index]] = defaultdict(list)
    for index in series.members:
        if series.dates[index.name].start < now:
            periods[series.dates[index.name].start].append(index)
    if not periods:
        return Growth("unknown", note="its dates are all in the future")
    starts = sorted(periods)
    last = series.dates[periods[starts[-1]][0].name]
    gaps = [later - earlier for earlier, later in pairwise(starts[-8:])] or [last.end - last.start]
    # A series may skip weekends, or get one index a month that is named for a day.
    if now > max(last.end + 2 * DAY, last.start + max(gaps) + DAY):
        return Growth("stopped", 0, f"its newest index is for the {last.period} of {last.start:%Y-%m-%d}")
    end = now if last.end > now else max(last.end, last.start + median_low(gaps))
    return [Span(start, until, periods[start]) for start, until in pairwise([*starts, end])]


def _by_creation(series: Series, now: datetime) -> list[Span] | Growth:
    """Each index took the data from its creation until that of the next."""
    spans: list[Span] = []
    end = now
    for index in reversed(series.members):
        if not index.created_at or index.created_at > end:  # as after a shrink: older dates say nothing
            break
        if spans and index.docs and end - index.created_at < AT_ONCE:
            spans.pop()  # the last of such a lot was filled with it
            if not spans:
                return Growth("unknown", note=MADE_AT_ONCE)
            break
        spans.append(Span(index.created_at, end, [index]))
        end = index.created_at
    return spans[::-1] or Growth("unknown", note="the time of creation is unknown")


def _idle_since(reader: Reader, newest: Index) -> datetime | None:
    """An index that has not rolled over for long may be slow, or abandoned. Its translog tells which."""
    if not newest.created_at or reader.now - newest.created_at < WINDOW:
        return None
    writes = (optional(read_shard_writes, reader) or {}).get(newest.name)
    if writes and writes.translog_at and reader.now - writes.translog_at > WINDOW:
        return writes.translog_at
    return None


def _rate(spans: list[Span]) -> int | None:
    """Bytes a day over the last week of the spans, less the time for which a size is unknown."""
    since = spans[-1].end - WINDOW
    size, time = 0.0, timedelta()
    for span in spans:
        overlap = span.end - max(span.start, since)
        if overlap > timedelta() and all(index.is_counted and not index.frozen for index in span.members):
            size += sum(index.size_bytes or 0 for index in span.members) * (overlap / (span.end - span.start))
            time += overlap
    return round(size / (time / DAY)) if time else None


def _with_retention(reader: Reader, series: Series, rate: int, period: timedelta) -> Growth:
    """A policy holds a series level from the day on which it deletes the oldest index."""
    if series.members[0].frozen:
        return Growth("level", rate, "its old indices move to a repository")
    found = optional(read_managed, reader)
    managed = found.indices if found else {}
    begun = [one for one in series.members if one.docs != 0] or series.members
    oldest = next((managed[index.name] for index in begun if index.name in managed), None)
    if not oldest or begun[-1].name not in managed:
        return Growth("growing", rate)
    expiry = expiry_of(reader, oldest)
    if expiry.delay or expiry.due_since:
        return Growth("growing", rate, f"policy {oldest.policy} is held up: see `eskit lifecycle explain`")
    if not expiry.at or expiry_of(reader, managed[begun[-1].name]).never:
        return Growth("growing", rate)
    if expiry.at - reader.now <= max(period, DAY):
        return Growth("level", rate, f"policy {oldest.policy} deletes its old indices", 0)
    note = f"level from {expiry.at:%Y-%m-%d}, when policy {oldest.policy} begins to delete"
    return Growth("growing", rate, note, (expiry.at - reader.now) / DAY)
