"""The text tables of the `_cat` APIs."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from eskit.base import limits

LONGEST_LINE = 100_000


def _words(line: str) -> Iterator[tuple[int, int, str]]:
    """Each with its columns as the server counts them: in UTF-16, where an emoji takes two."""
    extra = 0
    for found in re.finditer(r"[^ ]+", line):
        wide = 0 if found[0].isascii() else sum(ord(character) > 0xFFFF for character in found[0])
        yield found.start() + extra, found.end() + extra + wide, found[0]
        extra += wide


def parse_table(text: str) -> list[dict[str, str | None]]:
    """An empty cell is only blank, so a word's column is told by its place.

    A cell starts where its title starts, or ends where its title ends; either way the two overlap.
    """
    header, *lines = [line for line in re.split(r"\r?\n", text) if line.strip() and not line.startswith("#")]
    if max(map(len, [header, *lines])) > LONGEST_LINE:
        raise limits.MEMBER.exceeded("a text table", f"{LONGEST_LINE:,} characters in a line")
    titles = list(_words(header))
    if not all(re.fullmatch(r"[\w.]+", title) for _, _, title in titles):
        raise ValueError("not a table")
    limits.MEMBER.check_values(len(titles) * len(lines), "a text table")
    starts = [start for start, _, _ in titles]
    rows = []
    for line in lines:
        row: dict[str, str | None] = {title: None for _, _, title in titles}
        for _, end, word in _words(line):
            title = titles[max(bisect_right(starts, end - 1) - 1, 0)][2]
            row[title] = word if row[title] is None else f"{row[title]} {word}"
        rows.append(row)
    return rows
