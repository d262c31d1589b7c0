"""Typed results as JSON."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Protocol, Self, TypeVar, runtime_checkable

Row = TypeVar("Row")


class Listing(list[Row]):
    """Rows, with what is said beside them: remarks, and sums over all that matched."""

    exit_code = 0  # 1 if part of the answer could not be read; a note says which

    def __init__(
        self, rows: Iterable[Row] = (), notes: Iterable[str] = (), totals: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(rows)
        self.notes = [note for note in notes if note]
        self.totals = dict(totals or {})


@runtime_checkable
class HoldsValues(Protocol):
    """A result with values from documents, which a model gets only where the host allows that."""

    def without_values(self, mark: str) -> Self: ...


def fields_of(value: Any) -> dict[str, Any]:
    """A dataclass's fields. Those named with a leading underscore are for eskit's own use."""
    return {name: getattr(value, name) for name in value.__dataclass_fields__ if name[0] != "_"}


def _encode(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    return fields_of(value)


def to_json(value: Any, indent: int | None = None) -> str:
    """Compact unless indented, and ASCII, so that no byte of it means anything to a terminal."""
    return json.dumps(value, default=_encode, indent=indent, separators=(",", ": " if indent else ":"))


def plain(value: Any) -> Any:
    """The same value in dicts, lists, strings and numbers alone."""
    return json.loads(to_json(value))
