"""An answer as statements: its sentences, table cells and lines of code, each with its place in the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_FENCE = re.compile(r"[ \t>]*(```|~~~)")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\d)[.!?]\s+|(?<=\d)[.!?]\s+(?=[A-Z])")
_ITALIC = re.compile(r"(?<![\w*`./-])([*_])([a-zA-Z][\w.-]{0,200}[a-zA-Z\d])\1(?![\w*`])")
_ITEM = re.compile(r"\s*(?:[-*+\u2022]|\d+[.)])\s")
_TABLE_RULE = re.compile(r"[\s|:-]*-[\s|:-]*")


@dataclass(frozen=True)
class Statement:
    text: str  # with plain quotes in the place of marks of emphasis and curly ones
    start: int
    in_block: bool = False
    headers: tuple[str, ...] = ()  # of the table of which it is a row

    @property
    def is_item(self) -> bool:
        return bool(_ITEM.match(self.text))

    def header_at(self, position: int) -> str:
        column = self.text[:position].lstrip(" |").count("|")
        return self.headers[column] if column < len(self.headers) else ""


@dataclass(frozen=True)
class Claim:
    """Something that an answer says, and nothing bears out."""

    start: int
    end: int
    why: str
    in_block: bool = False


def statements_of(answer: str) -> Iterator[Statement]:
    text = answer.replace("**", '""').translate(str.maketrans("\u2018\u2019\u201c\u201d\u2011", "''\"\"-"))
    text = _ITALIC.sub(r'"\2"', text)
    start, in_block, before = 0, False, ""
    headers: tuple[str, ...] = ()
    for line in text.split("\n"):
        if _FENCE.match(line):
            in_block = not in_block
        elif "|" in before and _TABLE_RULE.fullmatch(line):
            headers = tuple(cell.strip(' `"').lower() for cell in before.strip(" |").split("|"))
        elif in_block or "|" in line:
            yield Statement(line, start, in_block, headers)
        else:
            headers = ()
            ends = [found.end() for found in _SENTENCE_END.finditer(line)]
            for begin, end in zip([0, *ends], [*ends, len(line)], strict=True):
                yield Statement(line[begin:end], start + begin)
        start, before = start + len(line) + 1, line
