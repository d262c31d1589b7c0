"""Drawing typed results. A field's name says how: `_bytes` is a size, `_at` a time, `_seconds` a length."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any

from eskit.base.data import fields_of, to_json
from eskit.base.text import inline
from eskit.base.units import show_duration, show_size
from eskit.cli.render import output
from eskit.cli.render.folding import fits

GAP = "  "
NARROWEST = 20  # a column of names or prose is not squeezed below this
STACK = "stack"  # a field that is drawn a frame to a line


def _title(field: str) -> str:
    field = re.sub("_(bytes|at|seconds)$", "", field)
    return field.replace("_per_second", "/s").replace("_percent", "%").replace("_", " ")


def _cell(field: str, value: Any) -> str:
    if value is None or value == [] or value == {}:
        return "-"
    if isinstance(value, str):
        return value if value.isprintable() else inline(value.replace("\t", " "))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes")[:16]
    if isinstance(value, int | float):
        if field.endswith("_seconds"):
            return show_duration(timedelta(seconds=value))
        return show_size(value) if field.endswith("_bytes") else f"{round(value, 1):,}"
    if isinstance(value, list | tuple):
        return ", ".join(_cell(field, item) for item in value)
    return to_json(value)


def _cells(field: str, column: list[Any]) -> Iterator[str]:
    """Most columns repeat a few words or numbers, and each is drawn once."""
    drawn = lru_cache(maxsize=64, typed=True)(partial(_cell, field))
    return (drawn(value) if type(value) in (str, int) else _cell(field, value) for value in column)


def _length(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def show(result: Any, columns: Sequence[str] = ()) -> None:
    if isinstance(result, list):
        show_rows(result, columns)
    else:
        show_record(result)


def show_rows(rows: Sequence[Any], columns: Sequence[str] = (), indent: str = "") -> None:
    """A table in which nothing is cut. Plain padding is hundreds of times faster than rich's tables."""
    if not rows:
        return
    columns = columns or list(fields_of(rows[0]))
    values = [[getattr(row, field) for row in rows] for field in columns]
    cells = [
        [_title(field).upper(), *_cells(field, column)] for field, column in zip(columns, values, strict=True)
    ]
    widths = [max(map(_length, set(column))) for column in cells]
    right = [any(type(value) in (int, float) for value in column) for column in values]
    limit = output.width(sys.stdout)
    needed = len(indent) + sum(widths) + len(GAP) * (len(widths) - 1)
    excess = 0 if limit is None else needed - limit
    widest = widths.index(max(widths))
    if excess > 0:
        widths[widest] -= excess
        is_last = widest == len(widths) - 1
        if STACK in columns or not _can_squeeze(cells[widest][1:], widths[widest], is_last):
            _show_as_records(rows, columns, indent)
            return
    color = output.has_color(sys.stdout)
    lines = [_line(row, widths, right, indent, color) for row in zip(*cells, strict=True)]
    lines[0] = output.paint(lines[0], sys.stdout, bold=True)
    output.write_painted(sys.stdout, "\n".join(lines))


def _can_squeeze(column: list[str], width: int, is_last: bool) -> bool:
    """A name can have a line to itself, and prose at the end can be folded; prose in the middle cannot."""
    if width < NARROWEST:
        return False
    if is_last:
        return all(fits(cell, width) for cell in column)
    return not any(" " in cell for cell in column)


def _line(row: Sequence[str], widths: list[int], right: list[bool], indent: str, color: bool) -> str:
    line, start = indent, len(indent)
    for text, width, flush_right in zip(row, widths, right, strict=True):
        room = width - _length(text)
        if color and text in ("green", "yellow", "red"):
            text = output.paint(text, sys.stdout, text)
        if room < 0:
            # Too long for its column: it keeps the rest of the line, and the others go on below.
            text = output.wrap(text, sys.stdout, " " * start)[start:]
            line += f"{text}\n{' ' * (start + width)}{GAP}"
        elif flush_right:
            line += " " * room + text + GAP
        else:
            line += text + " " * room + GAP
        start += width + len(GAP)
    return line.rstrip()


def _show_as_records(rows: Sequence[Any], columns: Sequence[str], indent: str) -> None:
    for number, row in enumerate(rows):
        if number:
            output.say()
        show_record({field: getattr(row, field) for field in columns}, indent)


def show_record(record: Any, indent: str = "", titles: bool = True) -> None:
    """One thing, a field to a line. Keys that came from the cluster are shown as they are."""
    fields = record if isinstance(record, dict) else fields_of(record)
    names = {field: inline(_title(field) if titles else field) for field in fields}
    pad = min(max(map(len, names.values()), default=0), 36)
    for field, value in fields.items():
        name = names[field]
        if is_dataclass(value) or (isinstance(value, dict) and value):
            output.say(f"{indent}{name}")
            show_record(value, indent + GAP, titles=is_dataclass(value))
        elif isinstance(value, list | tuple) and value and is_dataclass(value[0]):
            output.say(f"{indent}{name}")
            show_rows(value, indent=indent + GAP)
        elif field == STACK and titles and value:
            frames = (output.wrap(frame, sys.stdout, indent + GAP, indent + GAP * 3) for frame in value)
            output.say("\n".join([f"{indent}{name}", *frames]))
        elif isinstance(value, str) and "\n" in value:
            bar = f"{indent}{GAP}| "
            lines = (
                output.wrap(line.expandtabs(4), sys.stdout, bar, bar + GAP) for line in value.splitlines()
            )
            output.say("\n".join([f"{indent}{name}", *lines]))
        else:
            text = _cell(field if titles else "", value)
            if isinstance(value, datetime):
                text += " UTC"
            output.say(output.wrap(text, sys.stdout, f"{indent}{name:<{pad}}{GAP}"))
