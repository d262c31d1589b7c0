"""Dates in the names of indices."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

# The year comes first. Any other order differs between countries, and is not guessed.
_DATE = re.compile(
    r"(?<![0-9])(?P<year>(?:19|20)[0-9]{2})(?P<mark>[-._]?)"
    r"(?:w(?P<week>[0-9]{1,2})|(?P<month>[0-9]{2})(?:(?P=mark)(?P<day>[0-9]{2}))?)(?![0-9])"
)
_YEAR_LAST = re.compile(r"(?<![0-9])[0-9]{1,2}([-._])[0-9]{1,2}\1(?:19|20)[0-9]{2}(?![0-9])")
_MORE_DIGITS = re.compile(r"[-._][0-9]{1,2}(?![0-9])")
NO_DATE = "the name holds no date"
AMBIGUOUS = "the date in the name is ambiguous"
FUTURE = "the date in the name is in the future"
MAYBE_WEEK = "the month in the name may be a week, as in others of its series"
MAYBE_NUMBER = "the six digits in the name may be a number rather than a month"


@dataclass(frozen=True, slots=True)
class NameDate:
    series: str  # the name, with * for the date
    period: str  # day, week or month
    start: datetime
    end: datetime


def date_in(name: str) -> NameDate | str:
    """The period that a name stands for, in UTC; or why that cannot be told."""
    dates = list(_DATE.finditer(name))
    if not dates:
        return AMBIGUOUS if _YEAR_LAST.search(name) else NO_DATE
    found, *others = dates
    # In 2026.03-15, the last number may be a day or a counter.
    if others or (not found["day"] and _MORE_DIGITS.match(name, found.end())):
        return AMBIGUOUS
    try:
        period = _period(*found.group("year", "week", "month", "day"))
    except ValueError:
        return AMBIGUOUS  # such as 2026.40, which may be a week
    return NameDate(f"{name[: found.start()]}*{name[found.end() :]}", *period)


def weekly_series(names: Iterable[str]) -> set[str]:
    """The series in which some name has, in the place of the month, what can only be a week."""
    return {
        f"{name[: found.start()]}*{name[found.end() :]}"
        for name in names
        for found in _DATE.finditer(name)
        if found["month"] and not found["day"] and int(found["month"]) in (0, *range(13, 54))
    }


def trusted_date(name: str, created_at: datetime | None, now: datetime, weekly: set[str]) -> NameDate | str:
    """The date in a name, if it is sure enough to delete by; or why it is not."""
    dated = date_in(name)
    if isinstance(dated, str):
        return dated
    if dated.period == "month" and dated.series in weekly:
        return MAYBE_WEEK
    # Six digits are as often a tenant or a counter, so the index's own age has to bear them out.
    if dated.period == "month" and dated.series.replace("*", f"{dated.start:%Y%m}") == name:
        month = timedelta(days=31)
        if not (created_at and dated.start - month <= created_at <= dated.end + month):
            return MAYBE_NUMBER
    return FUTURE if dated.start > now + timedelta(days=1) else dated


@lru_cache(maxsize=4096)
def _period(year: str, week: str | None, month: str, day: str | None) -> tuple[str, datetime, datetime]:
    if week:
        period, first = "week", date.fromisocalendar(int(year), int(week), 1)
        after = first + timedelta(days=7)
    elif day:
        period, first = "day", date(int(year), int(month), int(day))
        after = first + timedelta(days=1)
    else:
        period, first = "month", date(int(year), int(month), 1)
        after = (first + timedelta(days=31)).replace(day=1)
    return period, datetime.combine(first, time(), UTC), datetime.combine(after, time(), UTC)
