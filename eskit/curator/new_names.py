"""The name of a new index, alias or snapshot, with its date filled in."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from eskit.curator.dates import moved, start_of

_UNITS = {"y": "years", "M": "months", "w": "weeks", "d": "days", "h": "hours", "H": "hours"}
_UNITS |= {"m": "minutes", "s": "seconds"}
_STEP = r"(?:([+-]\d{0,6})|/)([yMwdhHms])"
_MATH = re.compile(
    rf"\{{now(?P<steps>(?:{_STEP})*)(?:\{{(?P<form>[^{{}}|]*)(?:\|(?P<zone>[^{{}}]+))?\}})?\}}"
)
_FIELDS = {"yyyy": "%Y", "uuuu": "%Y", "yy": "%y", "uu": "%y", "MM": "%m", "dd": "%d", "DDD": "%j"}
_FIELDS |= {"HH": "%H", "mm": "%M", "ss": "%S"}


def dated_name(template: str, now: datetime) -> str:
    """From strftime's codes, or the server's date math in <…>. Raises ValueError.

    The server is never left to do that math, as a plan holds exact names.
    """
    if not (template.startswith("<") and template.endswith(">")):
        return re.sub("%[YGymWVUdHMSj]", lambda code: now.strftime(code[0]), template)
    name = _MATH.sub(lambda found: _reckon(found, now), template[1:-1])
    if "{" in name or "}" in name:
        raise ValueError("only {now…} can stand in braces")
    return name


def _reckon(found: re.Match[str], now: datetime) -> str:
    moment = now.astimezone(_zone(found["zone"]))
    for steps, unit in re.findall(_STEP, found["steps"]):
        if not steps:
            moment = start_of(moment, _UNITS[unit])
        else:
            moment = moved(moment, _UNITS[unit], int(steps if steps[1:] else f"{steps}1"))

    def field(letters: re.Match[str]) -> str:
        if letters[0] in ("YYYY", "ww"):
            raise ValueError(f"{letters[0]} counts weeks, which servers start on different days")
        if letters[0] not in _FIELDS:
            raise ValueError(f"{letters[0]} is not among {', '.join(_FIELDS)}")
        return moment.strftime(_FIELDS[letters[0]])

    return re.sub(r"([A-Za-z])\1*", field, found["form"] or "yyyy.MM.dd")


def _zone(name: str | None) -> tzinfo:
    if not name:
        return UTC
    if offset := re.fullmatch(r"([+-])(\d\d):?(\d\d)", name):
        length = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return timezone(length if offset[1] == "+" else -length)
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, OSError):
        raise ValueError(f"{name} is no time zone") from None
