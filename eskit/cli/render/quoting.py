"""Keeping a model's text apart from eskit's: no line of it starts where eskit's own lines do."""

import os
import re
import sys
import unicodedata
from contextlib import suppress
from typing import IO

from rich.cells import cell_len, chop_cells

from eskit.base.text import inline
from eskit.cli.render import output
from eskit.cli.render.plans import VERDICTS

BAR = "│ "
CHANGES_ON, NO_CHANGES = "Changes on host", "Nothing was changed."
_NOT_A_LETTER = re.compile(r"[^\w:]|_")


def fitted(text: str, stream: IO[str], first: str, rest: str | None = None) -> list[str]:
    """As `output.wrap`, but a long word is broken too: the terminal would put its end at the margin."""
    rest = " " * len(first) if rest is None else rest
    columns = output.width(stream)
    if columns is None:
        return [first + inline(text)]
    lines: list[str] = []
    for line in output.wrap(text.expandtabs(4), stream, first, rest).split("\n"):
        start = rest if lines else first
        parts = [line[len(start) :]]
        if cell_len(line) > columns:
            parts = chop_cells(parts[0], max(columns - max(len(first), len(rest)), 2))
        lines += [start + parts[0], *(rest + part for part in parts[1:])]
    return lines


def quoted(text: str, stream: IO[str]) -> str:
    """Each line behind a bar."""
    return "\n".join(part for line in text.split("\n") for part in fitted(line, stream, BAR, BAR))


def share_a_file() -> bool:
    """Whether stdout and stderr go to one terminal, pipe or file."""
    with suppress(OSError):  # a stream in memory has no file
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    return sys.stdout is sys.stderr


def needs_a_bar(answer: str) -> bool:
    """A stdout of its own gets an answer as it was written, unless a line reads like the record of changes."""
    if sys.stdout.isatty() or share_a_file():
        return True
    openings = tuple(map(_letters, (CHANGES_ON, NO_CHANGES, *(f"{verdict}:" for verdict in VERDICTS))))
    return any(_letters(line).startswith(openings) for line in answer.splitlines())


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", text)).casefold()
