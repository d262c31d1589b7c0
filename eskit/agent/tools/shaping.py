"""Grouping, paging and cutting the rows of a result, so that a large one can be read whole."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from eskit.agent.tools.fitting import LIMIT, worst_first
from eskit.base.data import to_json
from eskit.base.errors import UsageError
from eskit.base.text import count
from eskit.cluster.inference.families import series_of
from eskit.cluster.inference.usage import in_order

Row = dict[str, Any]
SERIES = "series"
MOST_UNASKED_GROUPS = 20
_ADDED_UP = ("docs", "primaries", "count", "indices", "size_bytes", "primary_size_bytes", "total_ms")


@dataclass(frozen=True)
class Shape:
    group_by: str | None = None
    columns: Sequence[str] | None = None
    offset: int | None = None


class UnknownColumn(Exception):
    pass


def shaped(data: Any, shape: Shape) -> Row:
    """`result`, and what is said of its shape. In an object, the rows are its largest list."""
    key = None if isinstance(data, list) else _largest_list(data)
    rows = data if key is None else data[key]
    is_table = isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
    if not (is_table and rows):
        return {"result": data}
    if shape == Shape():
        is_cut = key is None and len(to_json(rows)) > LIMIT and _name_key(rows)
        groups = _groups(rows, SERIES) if is_cut else []
        fits = 0 < len(groups) <= min(MOST_UNASKED_GROUPS, len(rows) // 2)
        return ({"by_series": groups} if fits else {}) | {"result": data}
    try:
        rows, left_out = _apply(worst_first(rows), shape)
    except UnknownColumn as error:
        # Small models guess at every option, and give up at an error.
        return {"not_grouped_or_cut": str(error)} | shaped(data, Shape())
    return ({"left_out": left_out} if left_out else {}) | {
        "result": rows if key is None else data | {key: rows}
    }


def _largest_list(data: Any) -> str | None:
    lists = [key for key, value in data.items() if isinstance(value, list)] if isinstance(data, dict) else []
    return max(lists, key=lambda key: len(to_json(data[key])), default=None)


def _apply(rows: list[Row], shape: Shape) -> tuple[list[Row], list[str]]:
    left_out = []
    if shape.group_by:
        _require_columns([shape.group_by], [*rows[0], *([SERIES] if _name_key(rows) else [])])
        left_out.append(f"the {count(len(rows), 'row')} themselves, which are all in the groups")
        rows = _groups(rows, shape.group_by)
    if shape.columns:
        known = list(dict.fromkeys(key for row in rows for key in row))
        _require_columns(shape.columns, known)
        if others := [key for key in known if key not in shape.columns]:
            left_out.append(f"the columns {', '.join(others)}")
        rows = [{key: row.get(key) for key in shape.columns} for row in rows]
    if shape.offset:
        if not 0 < shape.offset < len(rows):
            raise UsageError(f"There is no row at offset {shape.offset}.", f"Give 0 to {len(rows) - 1}.")
        left_out.append(f"the first {count(shape.offset, 'row')}")
        rows = rows[shape.offset :]
    return rows, left_out


def _require_columns(asked: Sequence[str], known: list[str]) -> None:
    for name in asked:
        if name not in known:
            raise UnknownColumn(f"The rows have no column '{name}'. They have: {', '.join(known)}.")


def _name_key(rows: list[Row]) -> str | None:
    return next(
        (key for key in ("name", "index") if all(isinstance(row.get(key), str) for row in rows)), None
    )


def _groups(rows: list[Row], by: str) -> list[Row]:
    """The largest first."""
    name = _name_key(rows)
    members: dict[str, list[Row]] = defaultdict(list)
    values = {}
    for row in rows:
        value = (series_of(row[name]) or row[name]) if by not in row and name else row.get(by)
        values[to_json(value)] = value
        members[to_json(value)].append(row)
    groups = [{by: values[key]} | _summed_up(own, by, name) for key, own in members.items()]
    return sorted(groups, key=lambda group: (group.get("size_bytes", 0), group["rows"]), reverse=True)


def _summed_up(rows: list[Row], by: str, name: str | None) -> Row:
    group: Row = {"rows": len(rows)}
    keys = [
        key for key in _ADDED_UP if key != by and any(isinstance(row.get(key), int | float) for row in rows)
    ]
    group |= {key: sum(row.get(key) or 0 for row in rows) for key in keys}
    if unknown := sum(any(row.get(key) is None for key in keys) for row in rows):
        group["rows_not_in_the_sums"] = unknown
    if "health" in rows[0] and by != "health":
        group["health"] = Counter(row["health"] or "unknown" for row in rows)
    if name and len(rows) > 1:
        names = sorted((row[name] for row in rows), key=in_order)
        group |= {"first": names[0], "last": names[-1]}
    return group
