"""Sizes, durations and times: as people type them, as servers write them, and for display."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

from eskit.base.errors import UsageError

_AMOUNT = re.compile(r"\s*(\d{1,20}(?:\.\d{1,9})?)\s*([a-zA-Z]*)\s*", re.ASCII)
_SIZE_UNITS = ("B", "KB", "MB", "GB", "TB", "PB")
_BYTES = {
    spelling.lower(): 1024**power
    for power, unit in enumerate(_SIZE_UNITS)
    for spelling in (unit, unit[0], f"{unit[0]}iB")
} | {"bytes": 1}
_SECONDS = {
    spelling: Decimal(seconds)
    for seconds, spellings in {
        "0.000000001": "nanos",
        "0.000001": "micros",
        "0.001": "ms",
        "1": "s sec secs second seconds",
        "60": "m min mins minute minutes",
        "3600": "h hr hrs hour hours",
        "86400": "d day days",
        "604800": "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_LONGEST = timedelta(days=365_000)


def parse_size(text: str) -> int:
    """Bytes in `10GB` or `1.5 mb`. Units are powers of 1024, as on the server."""
    found = _AMOUNT.fullmatch(text)
    if found and Decimal(found[1]) == 0 and not found[2]:
        return 0
    if not found or found[2].lower() not in _BYTES:
        raise UsageError(f"'{text}' is not a size.", "Give a number and a unit, such as 500MB or 1.5GB.")
    return int(Decimal(found[1]) * _BYTES[found[2].lower()])


def parse_duration(text: str) -> timedelta:
    """The length of `7d`, `7 days` or `90s`."""
    hint = "Give a number and a unit (s, m, h, d or w), such as 90s or 30d."
    found = _AMOUNT.fullmatch(text)
    if not found:
        raise UsageError(f"'{text}' is not a duration.", hint)
    amount, unit = Decimal(found[1]), found[2]
    if amount == 0 and not unit:
        return timedelta()
    if not unit:
        raise UsageError(f"'{text}' has no unit, so it could be seconds or days.", hint)
    if unit == "M":
        raise UsageError(f"'{text}' could be minutes or months.", "Write m for minutes, or count in days.")
    if unit.lower() in ("mo", "month", "months", "y", "year", "years"):
        raise UsageError(f"'{text}' is ambiguous: months and years differ in length.", "Count in days: 30d.")
    if unit.lower() not in _SECONDS:
        raise UsageError(f"'{text}' is not a duration.", hint)
    seconds = float(amount * _SECONDS[unit.lower()])
    if seconds > _LONGEST.total_seconds():
        raise UsageError(f"'{text}' is longer than the limit of {_LONGEST.days} days.", hint)
    return timedelta(seconds=seconds)


def parse_moment(text: str) -> datetime:
    """A date and time, the last time that the clock showed `03:00`, or a length ago. With no zone, it is UTC."""
    now = datetime.now(UTC)
    with suppress(ValueError, OverflowError):
        if re.match(r"\d\d?:", text):
            clock = time.fromisoformat(text if text[2:3] == ":" else f"0{text}")
            zone = clock.tzinfo or UTC
            moment = datetime.combine(now.astimezone(zone), clock, zone).astimezone(UTC)
            return moment - timedelta(days=1) if moment > now else moment
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not _AMOUNT.fullmatch(text):
        hint = "Give a length such as 2h, or a time such as 03:00 or 2025-04-11T12:00Z."
        raise UsageError(f"'{text}' is not a duration or a time.", hint)
    return now - parse_duration(text)


def from_millis(millis: int | str | None) -> datetime | None:
    """A server's timestamp. Servers write an unknown one as nothing, 0 or -1."""
    return datetime.fromtimestamp(int(millis) / 1000, UTC) if millis and int(millis) > 0 else None


def show_size(size: float | None) -> str:
    if size is None:
        return "unknown"
    bits = max(int(abs(size)).bit_length() - 1, 0)
    power = min(bits // 10, len(_SIZE_UNITS) - 1)
    decimals = 1 if power else 0
    return f"{size / 1024**power:.{decimals}f} {_SIZE_UNITS[power]}"


def show_duration(length: timedelta) -> str:
    seconds = length.total_seconds()
    for unit, size in (("days", 86400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def show_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
