"""Knowing a search's shape without parsing it, which takes longer than all the rest of reading its line.

One expression cuts out the literals that cannot matter to `shapes`. Searches with the same remainder have the same
shape. Any other literal stays in the remainder, so it costs time and never gives a wrong shape.
"""

import re

from eskit.logs.limits import MOST_GROUPS
from eskit.logs.shapes import Shape, shape_of

_KEYS_THAT_MATTER = ("field", "fields", "path", "order", "fuzziness")


def _literals(quote: str) -> re.Pattern[str]:
    other_key = "".join(f"(?<!{key}{quote}:)" for key in _KEYS_THAT_MATTER)
    return re.compile(
        rf"""":(?![{{tfn]|\d\.){other_key}(?:
            (?<!query{quote}:) {quote} ([*?]*+) [^"\\]++  # text, of which the leading wildcards are kept
          | {quote} ((?:[\w.]++:)?\*|) \w [^"\\*?/]*+ \*? {quote}  # a query string can have them anywhere
          | (?: \d{{5,}}() | \d{{4}}() | \d+ )  # the thresholds of `from` and `size` are 1,000 and 10,000
          | (\[) [\w .@:,"\\-]{{1,1900}}+ \]  # too short for 1,000 terms
        )""",
        re.VERBOSE,
    )


_IN_PLAIN = _literals('"')
_IN_ESCAPED = _literals(r'\\"')


class ShapeCache:
    def __init__(self) -> None:
        self._known: dict[int, Shape] = {}

    def shape_of(self, source: str) -> Shape:
        literals = _IN_ESCAPED if source.startswith('{\\"') else _IN_PLAIN
        remainder = hash(tuple(literals.split(source)))
        shape = self._known.get(remainder)
        if shape is None:
            if len(self._known) >= 2 * MOST_GROUPS:
                self._known.clear()
            shape = self._known[remainder] = shape_of(source)
        return shape
