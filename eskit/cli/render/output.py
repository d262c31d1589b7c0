"""Writing to the terminal: results to stdout, all else to stderr, and never anyone else's escape bytes."""

import os
import sys
from typing import IO, Any

import typer

from eskit.base.text import inline, printable
from eskit.cli.render.folding import fold


def is_rich(stream: IO[str]) -> bool:
    """Whether the stream is a terminal that can redraw a line."""
    return stream.isatty() and os.environ.get("TERM", "dumb") != "dumb"


def has_color(stream: IO[str]) -> bool:
    return is_rich(stream) and not os.environ.get("NO_COLOR")


def width(stream: IO[str]) -> int | None:
    """The columns that a line may take. A pipe has no limit, unless COLUMNS sets one."""
    if os.environ.get("COLUMNS", "").isdecimal():
        return max(int(os.environ["COLUMNS"]), 20)
    if not stream.isatty():
        return None
    return os.get_terminal_size(stream.fileno()).columns or 80


def paint(text: str, stream: IO[str], color: str | None = None, bold: bool = False) -> str:
    """Safe text, in color where that is wanted."""
    text = printable(text)
    if (color or bold) and has_color(stream):
        return typer.style(text, fg=color, bold=bold or None)
    return text


def wrap(text: str, stream: IO[str], first: str = "", rest: str | None = None) -> str:
    """Folded to the width of the stream. A name is never broken, and never breaks the line."""
    text = inline(text)
    rest = " " * len(first) if rest is None else rest
    columns = width(stream)
    if columns is None or len(first + text.expandtabs()) <= columns:
        return first + text
    return fold(text, columns, first, rest)


def write(stream: IO[str], text: str = "", color: str | None = None, bold: bool = False) -> None:
    write_painted(stream, paint(text, stream, color, bold))


def write_painted(stream: IO[str], text: str) -> None:
    """For text made of what `paint` returned."""
    try:
        stream.write(text + "\n")
        stream.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. The command goes on, so that its exit code stays true.
        _discard(stream)


def _discard(stream: IO[str]) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def discard_stdout() -> None:
    _discard(sys.stdout)


def say(text: str = "", color: str | None = None, bold: bool = False) -> None:
    """Write a result to stdout."""
    write(sys.stdout, text, color, bold)


def tell(text: str = "", color: str | None = None, bold: bool = False) -> None:
    """Write anything but a result to stderr."""
    write(sys.stderr, text, color, bold)


def remark(text: str, color: str | None = None) -> None:
    """Write prose to stderr, folded to the terminal's width."""
    tell(wrap(text, sys.stderr), color)


def say_json(value: Any) -> None:
    from eskit.base.data import to_json

    if isinstance(value, list) and value:
        # A row to a line suits grep, and is several times faster than indenting.
        rows = ",\n".join(map(to_json, value))
        write_painted(sys.stdout, f"[\n{rows}\n]")
    else:
        write_painted(sys.stdout, to_json(value, indent=2))


def hint(text: str) -> None:
    """On one line, since it may hold a command to paste."""
    if text:
        tell(f"Hint: {inline(text)}")


def complain(message: str, remedy: str) -> None:
    tell("Error: " + " ".join(message.splitlines()), "red")
    hint(remedy)
