"""Making a result of any shape fit a model's context, as valid JSON that says what it lacks."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

from eskit.base.data import to_json
from eskit.health.finding import WORST_FIRST

LIMIT = 8_000
MOST_ROWS = 1_000
RECORD_KEYS = 40  # an object with more keys than this is a collection, and is cut as a list is
# How many items an inner list keeps, and how many characters a text. Detail goes before rows do.
DETAIL = ((MOST_ROWS, LIMIT), (30, 2_000), (10, 800), (5, 500))
LEAST_DETAIL = (1, 100)
_WHOLE = ("by_series",)  # it stands for the rows that are cut


def fit(result: dict[str, Any], narrow: str, clean: Callable[[str], str], offset: int | None = None) -> str:
    """`result` within LIMIT characters. Each text passes through `clean` before any of it is cut.

    `offset` is that of its first row, if its rows can be paged.
    """
    clean = cache(clean)

    def render(rows: int, items: int, characters: int) -> str:
        trim = _Trim(rows, items, characters, clean)
        kept = trim.value(result, "", inner=False)
        if trim.left_out:
            left_out = [f"{number:,} {what}" for what, number in trim.left_out.most_common(8)]
            kept |= {"left_out": [*result.get("left_out", ()), *left_out], "to_narrow": narrow}
            if offset is not None and trim.has_cut_rows:
                kept["next_offset"] = offset + rows
        return to_json(kept)

    for detail in DETAIL:
        text = render(MOST_ROWS, *detail)
        if len(text) <= LIMIT:
            return text
    for detail in (DETAIL[-1], LEAST_DETAIL):
        if rows := _largest_that_fits(MOST_ROWS, render, *detail):
            return render(rows, *detail)
    whole = render(1, *LEAST_DETAIL)

    def opening(length: int) -> str:
        return to_json({"start": whole[:length], "left_out": ["all but the start"], "to_narrow": narrow})

    return opening(_largest_that_fits(LIMIT, opening))


def _largest_that_fits(upto: int, render: Callable[..., str], *rest: int) -> int:
    """The largest number with which `render` fits, or 0."""
    return bisect_right(range(1, upto + 1), LIMIT, key=lambda number: len(render(number, *rest)))


def worst_first(items: list[Any]) -> list[Any]:
    return sorted(items, key=_severity_rank)


def _severity_rank(item: Any) -> int:
    severity = item.get("severity") if isinstance(item, dict) else None
    return WORST_FIRST.index(severity) if severity in WORST_FIRST else len(WORST_FIRST)


@dataclass
class _Trim:
    rows: int  # kept of each outermost collection
    items: int  # kept of each collection inside those
    characters: int
    clean: Callable[[str], str]
    left_out: Counter[str] = field(default_factory=Counter)
    has_cut_rows: bool = False

    def value(self, value: Any, where: str, inner: bool) -> Any:
        most = self.items if inner else self.rows
        if where in _WHOLE:
            most = MOST_ROWS
        if isinstance(value, str):
            return self._text(value, where)
        if isinstance(value, list):
            kept = [self.value(item, where, True) for item in worst_first(value)[:most]]
            rest = len(value) - most
            if rest > 0:
                self.left_out[f"items of {where}"] += rest
                self.has_cut_rows |= not inner and where.startswith("result")
                if inner:
                    kept.append(f"... {rest:,} more, {len(value):,} in all")
            return kept
        if isinstance(value, dict):
            pairs = list(islice(value.items(), max(most, RECORD_KEYS)))
            if len(pairs) < len(value):
                self.left_out[f"keys of {where}"] += len(value) - len(pairs)
            many = len(value) > RECORD_KEYS
            named = ((self._text(key, where), item) for key, item in pairs)
            return {
                key: self.value(item, where if many else f"{where}.{key}".lstrip(".")[:80], inner or many)
                for key, item in named
            }
        return value

    def _text(self, text: str, where: str) -> str:
        text = self.clean(text)
        if len(text) <= self.characters:
            return text
        self.left_out[f"characters of {where}"] += len(text) - self.characters
        return text[: self.characters] + "..."
