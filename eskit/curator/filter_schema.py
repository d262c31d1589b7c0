"""What each of Curator's filters takes."""

import re
from dataclasses import dataclass, replace

from eskit.base.errors import did_you_mean
from eskit.curator import dates
from eskit.curator.values import (
    REQUIRED,
    Key,
    Values,
    amount,
    expression,
    flag,
    one_of,
    read_key,
    read_keys,
    text,
    whole,
    word,
    words,
)
from eskit.curator.yaml_file import Item

_SOURCE = one_of("name", "creation_date", "field_stats")
_TIME = {
    "timestring": Key(word),
    "field": Key(word),
    "stats_result": Key(one_of("min_value", "max_value"), "min_value"),
}
_ORDER = _TIME | {"source": Key(_SOURCE), "use_age": Key(flag, False), "reverse": Key(flag, True)}
_EPOCH = Key(whole(0, 10**19))
_THRESHOLD = Key(one_of("greater_than", "less_than"), "greater_than")
ALLOCATION_TYPE = Key(one_of("require", "include", "exclude"), "require")
_COMPARISONS = ("greater_than", "greater_than_or_equal", "less_than", "less_than_or_equal", "equal")


def _weekday(item: Item) -> str:
    return one_of("sunday", "monday")(replace(item, value=text(item).lower()))


FILTERS: dict[str, dict[str, Key]] = {
    "age": _TIME
    | {
        "source": Key(_SOURCE, REQUIRED),
        "direction": Key(one_of("older", "younger"), REQUIRED),
        "unit": Key(one_of(*dates.SECONDS), REQUIRED),
        "unit_count": Key(whole(), REQUIRED),
        "unit_count_pattern": Key(expression()),
        "epoch": _EPOCH,
    },
    "alias": {"aliases": Key(words, REQUIRED)},
    "allocated": {
        "key": Key(word, REQUIRED),
        "value": Key(word, REQUIRED),
        "allocation_type": ALLOCATION_TYPE,
    },
    "closed": {},
    "count": _ORDER | {"count": Key(whole(1), REQUIRED), "pattern": Key(expression(groups=1))},
    "empty": {},
    "forcemerged": {"max_num_segments": Key(whole(1), REQUIRED)},
    "ilm": {},
    "kibana": {},
    "none": {},
    "opened": {},
    "pattern": {
        "kind": Key(one_of("prefix", "suffix", "regex", "timestring"), REQUIRED),
        "value": Key(word, REQUIRED),
    },
    "period": _TIME
    | {
        "source": Key(_SOURCE, REQUIRED),
        "unit": Key(one_of(*dates.SECONDS), REQUIRED),
        "period_type": Key(one_of("relative", "absolute"), "relative"),
        "range_from": Key(whole()),
        "range_to": Key(whole()),
        "date_from": Key(word),
        "date_to": Key(word),
        "date_from_format": Key(word),
        "date_to_format": Key(word),
        "week_starts_on": Key(_weekday, "sunday"),
        "intersect": Key(flag, False),
        "epoch": _EPOCH,
    },
    "shards": {
        "number_of_shards": Key(whole(1), REQUIRED),
        "shard_filter_behavior": Key(one_of(*_COMPARISONS), "greater_than"),
    },
    "size": {
        "size_threshold": Key(amount, REQUIRED),
        "threshold_behavior": _THRESHOLD,
        "size_behavior": Key(one_of("primary", "total"), "primary"),
    },
    "space": _ORDER | {"disk_space": Key(amount, REQUIRED), "threshold_behavior": _THRESHOLD},
    "state": {"state": Key(one_of("SUCCESS", "PARTIAL", "FAILED", "IN_PROGRESS"), "SUCCESS")},
}
_EXCLUDING = ("allocated", "closed", "count", "forcemerged", "ilm", "kibana", "opened")
_FOR_SNAPSHOTS = ("age", "count", "none", "pattern", "period", "state")


@dataclass(frozen=True)
class Filter:
    type: str
    exclude: bool
    values: Values


def read_filters(item: Item | None, owner: str, of_snapshots: bool) -> list[Filter]:
    if item is None or item.value is None:
        return []
    if not isinstance(item.value, list):
        message = f"the filters of {owner} must be a list, and are {item.shown}."
        raise item.error(message, "Start each with `- filtertype:`.")
    return [_filter(one, owner, of_snapshots) for one in item.value]


def _filter(item: Item, action: str, of_snapshots: bool) -> Filter:
    kind = read_key(item, "filtertype", Key(word, REQUIRED), f"a filter of {action}")
    known = _FOR_SNAPSHOTS if of_snapshots else [name for name in FILTERS if name != "state"]
    if kind not in known:
        message = f"the filter {kind} is not supported for {'snapshots' if of_snapshots else 'indices'}."
        raise item.value["filtertype"].error(message, did_you_mean(kind, known, f"Use {', '.join(known)}."))
    owner = f"the {kind} filter of {action}"
    keys = {"filtertype": Key(word), "exclude": Key(flag, kind in _EXCLUDING)} | FILTERS[kind]
    values = read_keys(item, keys, owner)
    for name in _also_needed(kind, values):
        read_key(item, name, Key(keys[name].read, REQUIRED), owner)
    try:
        _check(item, kind, values, of_snapshots)
    except (ValueError, re.error, OverflowError, RecursionError) as error:
        raise item.error(f"{owner} cannot work: {error}.") from None
    return Filter(kind, values["exclude"], values)


def _also_needed(kind: str, values: Values) -> list[str]:
    needed = ["source"] if values.get("use_age") else []
    if values.get("use_age", True):
        needed += {"name": ["timestring"], "field_stats": ["field"]}.get(values.get("source", ""), [])
    if kind == "period" and values["period_type"] == "relative":
        needed += ["range_from", "range_to"]
    elif kind == "period":
        needed += ["date_from", "date_from_format", "date_to", "date_to_format"]
    return needed


def _check(item: Item, kind: str, values: Values, of_snapshots: bool) -> None:
    """Finds what Curator would find only when it came to the filter."""
    if of_snapshots and values.get("source") == "field_stats":
        raise ValueError("snapshots have no field_stats")
    for name in ("unit_count_pattern", "pattern"):
        if of_snapshots and values.get(name):
            raise ValueError(f"{name} is only for indices")
    if values.get("timestring"):
        re.compile(dates.timestring_expression(values["timestring"]))
    if kind == "pattern":
        name_expression(values["kind"], values["value"])
    if kind == "period":
        period_of(values, 10**9)
    if kind == "shards" and (values["number_of_shards"], values["shard_filter_behavior"]) == (1, "less_than"):
        raise ValueError("no index has fewer shards than 1")
    for name in ("disk_space", "size_threshold", "aliases"):
        if name in values and not values[name]:
            raise ValueError(f"{name} is {'empty' if name == 'aliases' else 0}, on which Curator fails too")
    if kind == "age" and values["unit_count"] < 0 and not values["unit_count_pattern"]:
        given = item.value["unit_count"]
        if given.written.endswith(f":{values['unit_count']}}}"):
            raise ValueError(
                f"the default in {given.written} is negative here, unlike in a shell. Drop the -"
            )


def name_expression(kind: str, value: str) -> re.Pattern[str]:
    """The value is an expression for every kind, so `a|b` as a prefix finds b anywhere."""
    if kind == "timestring":
        return re.compile(dates.timestring_expression(value))
    return re.compile({"prefix": f"^{value}", "suffix": f"^.*{value}$", "regex": value}[kind])


def period_of(values: Values, now: int) -> tuple[int, int]:
    """A period filter's first and last second."""
    unit = values["unit"]
    if values["period_type"] == "absolute":
        first, last = (
            dates.parse_date(values[end], values[f"{end}_format"]) for end in ("date_from", "date_to")
        )
        if last < first:
            raise ValueError("date_to is before date_from")
        return dates.absolute_period(first, last, unit)
    if unit in ("seconds", "minutes"):
        raise ValueError(f"a relative period cannot be in {unit}")
    if values["range_to"] < values["range_from"]:
        raise ValueError("range_to is less than range_from")
    return dates.relative_period(
        now, unit, values["range_from"], values["range_to"], values["week_starts_on"]
    )
