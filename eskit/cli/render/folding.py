"""Folding a line between words, and a query or a stack frame that is too long for one at its punctuation."""

import re

_IN_QUERY = re.compile(r'(?<=[,{\[])|(?<=":)|(?=\()')
_IN_FRAME = re.compile(r"(?<=\.)|(?=[$(])")
_FRAME = re.compile(r"\(\w+\.\w+:\d+\)")


def pieces(word: str, room: int) -> list[str]:
    """The parts between which a line may end. A name has only one."""
    if len(word) <= room:
        return [word]
    parts = _IN_QUERY.split(word)
    if _FRAME.search(word):
        parts = [piece for part in parts for piece in _split_frame(part, room)]
    return [part for part in parts if part]


def _split_frame(frame: str, room: int) -> list[str]:
    return _IN_FRAME.split(frame) if len(frame) > room else [frame]


def fits(text: str, room: int) -> bool:
    """Whether it can be folded into lines of this length."""
    return len(text) <= room or all(
        len(piece) <= room for word in text.split() for piece in pieces(word, room)
    )


def fold(text: str, columns: int, first: str, rest: str) -> str:
    """`first` starts the first line, and `rest` each of the others."""
    lines: list[str] = []
    indent, line = first, ""
    for gap, word in re.findall(r"( *)([^ ]+)", text.expandtabs(4)):
        for piece in pieces(word, columns - max(len(indent), len(rest))):
            if line and len(indent + line + gap + piece) > columns:
                lines.append(indent + line)
                indent, line = rest, piece
            else:
                line += gap + piece
            gap = ""
    return "\n".join([*lines, indent + line])
