"""What a conversation has seen: the person's words and the results, as words, rows and numbers."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from eskit.agent.events import Seen

Kind = Literal["size", "percent", "count"]
WORD = re.compile(r"\.?[\w*]+(?:[.+-]+[\w*]+)*")
NUMBER = (
    r"(?<![\w.,:/-])(?P<number>\d{1,3}(?:,\d{3}){1,6}(?:\.\d{1,9})?|\d{1,18}(?:\.\d{1,9})?)(?![\d:]|[.,-]\d)"
)
SIZE = r"(?P<unit>[kmgtp]i?b|b|(?:kilo|mega|giga|tera|peta)?bytes?)\b"
_IN_TEXT = re.compile(rf"{NUMBER}\s?(?:{SIZE}|(?P<percent>%))?", re.IGNORECASE)
_NAME_KEYS = ("name", "index", "node", "snapshot", "series")


def power_of(unit: str) -> int:
    return "bkmgtp".index(unit[0].lower())


@dataclass
class Row:
    name: str | None
    numbers: dict[tuple[Kind, str], float] = field(default_factory=dict)  # by kind and key
    labels: dict[str, str] = field(default_factory=dict)


class Evidence:
    def __init__(self, seen: Iterable[Seen]) -> None:
        self.words: set[str] = set()
        self.names: set[str] = set()  # of the things that results list
        self.tables: list[list[Row]] = []
        self.loose: dict[Kind, list[float]] = defaultdict(list)  # numbers that belong to no row
        self.longest_list = 0
        self.only_in_errors: set[str] = set()  # an error repeats whatever name the model tried
        for one in sorted(seen, key=lambda one: one.is_error):
            if one.is_error and one.content.startswith('{"error"'):
                self.only_in_errors |= set(WORD.findall(one.content.lower())) - self.words
            try:
                value = json.loads(one.content) if one.tool else one.content
            except ValueError:
                value = one.content
            self._walk(value, "", None)

    def _walk(self, value: Any, path: str, row: Row | None) -> None:
        if isinstance(value, list):
            self.longest_list = max(self.longest_list, len(value))
            if any(isinstance(item, dict) for item in value):
                self.tables.append([self._row(item) for item in value if isinstance(item, dict)])
            for item in value:
                if not isinstance(item, dict):
                    self._walk(item, path, None)
        elif isinstance(value, dict):
            if path == ".result" and _name_of(value):
                self.tables.append([self._row(value)])
                return
            for key, item in value.items():
                self._add_words(key)
                self._walk(item, f"{path}.{key}", row)
        elif isinstance(value, str):
            self._add_text(value, path, row)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            kind: Kind = "size" if "bytes" in path else "percent" if "percent" in path else "count"
            if row:
                row.numbers[kind, path] = value
            else:
                self.loose[kind].append(value)

    def _row(self, item: dict[str, Any]) -> Row:
        row = Row(_name_of(item))
        if row.name:
            self.names.add(row.name)
        self._walk(item, "", row)
        return row

    def _add_text(self, text: str, path: str, row: Row | None) -> None:
        self._add_words(text)
        if row:
            row.labels[path] = text
        if path.endswith((".targets", ".resources")):
            self.names.add(text.lower())
        for kind, number in _numbers_in(text):
            self.loose[kind].append(number)

    def _add_words(self, text: str) -> None:
        self.words.update(WORD.findall(text.lower()))


def _name_of(item: dict[str, Any]) -> str | None:
    return next((item[key].lower() for key in _NAME_KEYS if isinstance(item.get(key), str)), None)


def _numbers_in(text: str) -> Iterator[tuple[Kind, float]]:
    for found in _IN_TEXT.finditer(text):
        number = float(found["number"].replace(",", ""))
        if found["unit"]:
            yield "size", number * 1024 ** power_of(found["unit"])
        else:
            yield "percent" if found["percent"] else "count", number
