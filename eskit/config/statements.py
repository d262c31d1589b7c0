"""Splitting TOML into statements in one pass, without parsing it."""

import re
from collections.abc import Iterator

from eskit.base import limits

_TOKEN = re.compile(
    r"""
      (?P<skipped>
          \#[^\n]*+
        | "{3} (?: [^"\\]++ | \\. | "(?!"") )*+ "{3,5}
        | '{3} (?: [^']++ | '(?!'') )*+ '{3,5}
        | "(?!"") (?: [^"\\\n]++ | \\. )*+ "
        | '(?!'') [^'\n]*+ '
      )
    | (?P<unclosed_quote> ["'] )
    | (?P<opening> [\[{] )
    | (?P<closing> [\]}] )
    | (?P<dot> \. )
    | (?P<separator> [=,] )
    | (?P<newline> \n )
    """,
    re.VERBOSE | re.DOTALL,
)


def split(text: str, name: str) -> Iterator[str]:
    """Each title, key with its value, or line that holds neither. What is never closed takes all the rest.

    Too deep a nesting is refused: tomllib recurses on brackets, and takes quadratic memory for a dotted key.
    """
    start = brackets = dots = 0
    for token in _TOKEN.finditer(text):
        match token.lastgroup:
            case "unclosed_quote":
                break
            case "opening":
                brackets += 1
            case "closing":
                brackets = max(brackets - 1, 0)
            case "dot":
                dots += 1
            case "separator":
                dots = 0
            case "newline":
                dots = 0
                if not brackets:
                    yield text[start : token.end()]
                    start = token.end()
        limits.CONFIG.check_depth(brackets + dots, name)
    if start < len(text):
        yield text[start:]
