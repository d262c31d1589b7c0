"""Putting values into words, and keeping other people's text harmless."""

import re
import shlex
from collections.abc import Iterable

# Control characters other than tab and line feed, and the marks that reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAK = re.compile("[\n\u2028\u2029]")


def printable(text: str) -> str:
    """The text with its control characters escaped, so that a terminal shows them and does not act on them."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def inline(text: str) -> str:
    """As `printable`, with line breaks escaped too, so that a name cannot fake a line of eskit's output."""
    return _BREAK.sub(lambda found: ascii(found[0])[1:-1], printable(text))


def shell_word(word: str) -> str:
    """A word that a shell reads back as it is, on one line and with no control character in it."""
    if word == inline(word):
        return shlex.quote(word)
    escaped = "".join(map(_shell_byte, word.encode(errors="replace")))
    return f"$'{escaped}'"


def _shell_byte(byte: int) -> str:
    is_plain = 32 <= byte < 127 and chr(byte) not in "\\'"
    return chr(byte) if is_plain else f"\\{byte:03o}"


def shell_line(command: str, name: str) -> str:
    """A command that ends in a name, which is read neither as an option nor as shell syntax."""
    if name.startswith("-"):
        return f"{command} -- {shell_word(name)}"
    return f"{command} {shell_word(name)}"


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
        middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
        last = f".*{rest[-1]}" if rest else ""
        return first + middle + last

    alternatives = "|".join(map(translate, patterns)) or "(?!)"  # no pattern matches nothing
    return re.compile(f"(?:{alternatives})\\Z", re.DOTALL)
