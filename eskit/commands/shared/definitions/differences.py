"""How two versions of a definition differ, field by field."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal

from eskit.base.diff import Difference
from eskit.commands.shared.definitions.forms import comparable
from eskit.commands.shared.definitions.masks import masked, with_real_values

Place = tuple[str | int, ...]  # the keys and positions that lead to a value
Pair = tuple[Place | None, Place | None]  # before and after; None where it is absent


@dataclass(frozen=True)
class Drift:
    kind: str
    name: str
    field: str | None  # None: the whole definition
    change: Literal["removed", "changed", "added"]
    before: Any
    after: Any
    _in_filter: bool = False  # an alias's filter can hold values from documents

    @property
    def difference(self) -> Difference:
        name = f"{self.name}, {self.field}" if self.field else self.name
        return Difference(self.kind, name, self.change, self.before, self.after)


def differences(kind: str, name: str, before: Any, after: Any) -> list[Drift]:
    """None is a definition that is absent. A mask equals the value that it could stand for. Rows are masked."""
    old = None if before is None else comparable(kind, before)
    new = None if after is None else comparable(kind, after)
    if old is None and new is None:
        return []
    if old is None or new is None:
        change: Any = "added" if old is None else "removed"
        return [Drift(kind, name, None, change, masked(kind, name, old), masked(kind, name, new))]
    new = with_real_values(kind, name, new, old)
    old = with_real_values(kind, name, old, new)
    shown_old, shown_new = masked(kind, name, old), masked(kind, name, new)
    rows = []
    for was, now in _pairs(old, new, (), ()):
        change = "added" if was is None else "removed" if now is None else "changed"
        place = now or was or ()
        in_filter = "aliases" in place[:2] and "filter" in place
        rows.append(
            Drift(kind, name, _field(place), change, _at(shown_old, was), _at(shown_new, now), in_filter)
        )
    return rows


def _pairs(old: Any, new: Any, was: Place, now: Place) -> Iterator[Pair]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            if key in old and key in new:
                yield from _pairs(old[key], new[key], (*was, key), (*now, key))
            elif key in old:
                yield from ((place, None) for place in _members(old, was, key))
            else:
                yield from ((None, place) for place in _members(new, now, key))
    elif _holds_objects(old) and _holds_objects(new):
        yield from _list_pairs(old, new, was, now)
    elif _text(old) != _text(new):
        yield was, now


def _members(parent: dict[str, Any], place: Place, key: str) -> Iterator[Place]:
    """A section that only one side has gives a row for each thing in it, as it would if both had it."""
    if key in ("template", "settings", "mappings", "properties", "aliases") and isinstance(parent[key], dict):
        for inner in sorted(parent[key]):
            yield from _members(parent[key], (*place, key), inner)
        if parent[key]:
            return
    yield (*place, key)


def _list_pairs(old: list[Any], new: list[Any], was: Place, now: Place) -> Iterator[Pair]:
    """Items are lined up first, so that a processor put in at the top is one difference."""
    matcher = SequenceMatcher(None, [_text(item) for item in old], [_text(item) for item in new])
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        olds, news = range(old_start, old_end), range(new_start, new_end)
        if len(olds) == len(news):
            for one, other in zip(olds, news, strict=True):
                yield from _pairs(old[one], new[other], (*was, one), (*now, other))
        else:
            yield from (((*was, one), None) for one in olds)
            yield from ((None, (*now, other)) for other in news)


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _text(value: Any) -> str:
    """To Python, true equals 1."""
    return json.dumps(value, sort_keys=True)


def _at(value: Any, place: Place | None) -> Any:
    if place is None:
        return None
    for step in place:
        value = value[step]
    return value


def _field(place: Place) -> str | None:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)[1:] or None
