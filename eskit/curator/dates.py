"""Dates as Curator reckons them: whole seconds since 1970, in UTC."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache

from eskit.base.errors import EskitError

DAY = 86400
SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": DAY, "weeks": 7 * DAY}
SECONDS |= {"months": 30 * DAY, "years": 365 * DAY}
_DIGITS = {"Y": 4, "G": 4, "j": 3} | dict.fromkeys("ymWVUdHMS", 2)


def whole_seconds(epoch: float) -> int:
    """A time may come in seconds, or in any finer unit. Its first ten digits are the seconds."""
    digits = str(int(epoch))
    return int(digits[:-3] if 10 < len(digits) <= 13 else digits[:10])


def timestring_expression(timestring: str) -> str:
    """What a timestring matches. Only its dots and dashes are taken literally."""

    def translate(found: re.Match[str]) -> str:
        if found[1] in _DIGITS:
            return rf"\d{{{_DIGITS[found[1]]}}}"
        return "" if found[0] == "%" else "\\" + found[0]

    return re.sub(f"%([{''.join(_DIGITS)}])?|[.-]", translate, timestring)


@cache
def parse_date(text: str, timestring: str) -> datetime:
    """The start of the date. A week starts on its Monday. Raises ValueError."""
    if "%G" in timestring and "%V" in timestring:
        text, timestring = f"{text} 1", f"{timestring} %u"
    elif re.search("%[WUV]", timestring):
        text, timestring = f"{text} 1", f"{timestring} %w"
    try:
        return datetime.strptime(text, timestring).replace(tzinfo=UTC)
    except re.error as error:
        raise ValueError(str(error)) from None


def dates_in(names: list[str], timestring: str) -> dict[str, int]:
    """Of the names that have one. Only the first digits of the right form count."""
    search = re.compile(timestring_expression(timestring)).search
    dates = {}
    for name in names:
        found = search(name)
        if not found:
            continue
        try:
            dates[name] = int(parse_date(found[0], timestring).timestamp())
        except ValueError:
            message = f"'{found[0]}' in {name} has the form {timestring}, but is no date."
            raise EskitError(
                message, "Curator fails here too. Put a pattern filter before this one."
            ) from None
    return dates


def start_of(moment: datetime, unit: str, week_starts_on: str = "monday") -> datetime:
    if unit in ("seconds", "minutes", "hours"):
        spare = moment.minute * 60 + moment.second
        return moment.replace(microsecond=0) - timedelta(seconds=spare % SECONDS[unit])
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    if unit == "weeks":
        return day - timedelta(days=day.weekday() + (week_starts_on == "sunday"))
    return {"days": day, "months": day.replace(day=1), "years": day.replace(month=1, day=1)}[unit]


def moved(moment: datetime, unit: str, steps: int) -> datetime:
    """By calendar units. A day that the new month lacks becomes its last."""
    if unit not in ("months", "years"):
        return moment + timedelta(seconds=steps * SECONDS[unit])
    from calendar import monthrange

    year, month = divmod(moment.year * 12 + moment.month - 1 + steps * (12 if unit == "years" else 1), 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))


def relative_period(now: int, unit: str, first: int, last: int, week_starts_on: str) -> tuple[int, int]:
    """The first and the last second of whole units, of which 0 is the present one."""
    present = start_of(datetime.fromtimestamp(now, UTC), unit, week_starts_on)
    return int(moved(present, unit, first).timestamp()), int(moved(present, unit, last + 1).timestamp()) - 1


def absolute_period(first: datetime, last: datetime, unit: str) -> tuple[int, int]:
    """From the first date to the end of the unit that starts at the last."""
    if unit in ("months", "years"):
        last = start_of(last, unit)
    return int(first.timestamp()), int(moved(last, unit, 1).timestamp()) - 1
