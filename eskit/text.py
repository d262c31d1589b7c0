"""Putting values into words, and keeping other people's text harmless."""

import re
from collections.abc import Iterable

# Control characters other than tab and line feed, and the marks that reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, limit: int = 600) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    """`1 index`, `2,000 shards`."""
    plural = (
        re.sub("(?<=[^aeo])y$", "ie", noun)
        .replace("index", "indice")
        .replace("alias", "aliase")
        .replace("search", "searche")
        + "s"
    )
    return f"{number:,} {noun if number == 1 else plural}"


def some(names: Iterable[str], most: int = 3) -> str:
    """`a, b, c and 4 more`."""
    names = list(names)
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """An expression whose `match` accepts what the patterns name. As on the server, only `*` is special."""

    def translate(pattern: str) -> str:
        first, *rest = map(re.escape, pattern.split("*"))
        # Atomic groups keep a pattern with many stars from backtracking for ever.
        return first + "".join(f"(?>.*?{part})" for part in rest[:-1]) + (f".*{rest[-1]}" if rest else "")

    return re.compile(f"(?:{'|'.join(map(translate, patterns)) or '(?!)'})\\Z", re.DOTALL)
