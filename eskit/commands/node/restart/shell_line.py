"""Putting a node's name into the operator's command. Whoever runs a node chooses its name, so it is never code."""

import re
import shlex
from collections.abc import Iterator

from eskit.base.errors import Refused

PLACEHOLDER = re.compile(r"(?<!\$)\{name\}")  # `${name}` is the shell's own
_PLAIN = re.compile(r"\w[\w.-]*", re.ASCII)
_AFTER_VARIABLE = re.compile(r"\$\w+\{name\}")
_VARIABLE = "eskit_node"
_IN_QUOTES = {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}
_OPENS = {"": ("'", '"', "`", "$(", "("), '"': ("`", "$("), "'": ()}
_JOINS_WORDS = re.compile(r"(?<![\w.-])(ssh|eval)\s")
_RUNS_TEXT = re.compile(r"""\s(-[a-z]*c|--command)[\s=]+("[^"]*|'[^']*|[^\s"']*)\{name\}""")


def is_plain(name: str) -> bool:
    return bool(_PLAIN.fullmatch(name))


def with_name(command: str, name: str) -> str:
    """Any but a plain name goes through a variable, whose value no shell reads as code."""
    if not PLACEHOLDER.search(command):
        return command
    if is_plain(name) and not _AFTER_VARIABLE.search(command):
        return PLACEHOLDER.sub(name, command)
    _refuse_danger(command, name)
    return f"{_VARIABLE}={shlex.quote(name)}; {''.join(_with_variable(command))}"


def _refuse_danger(command: str, name: str) -> None:
    hint = "Restart that node alone, with a command that has no {name}, or give it a plain node.name."
    if name.startswith("-") or "\0" in name:
        raise Refused(f"The node name '{name}' cannot be passed to a command as a mere name.", hint)
    if not is_plain(name) and (_JOINS_WORDS.search(command) or _RUNS_TEXT.search(command)):
        raise Refused(
            f"The command hands the node name '{name}' to a second shell, which would read it as code.", hint
        )


def _with_variable(command: str) -> Iterator[str]:
    """The command in pieces, with the variable quoted as its place needs. `$(` starts the quoting afresh."""
    opened = [""]
    rest = command
    while rest:
        inside = opened[-1]
        if PLACEHOLDER.match(command, len(command) - len(rest)):
            yield _IN_QUOTES.get(inside, _IN_QUOTES[""]) % _VARIABLE
            rest = rest.removeprefix("{name}")
            continue
        is_pair = inside != "'" and rest.startswith(("\\", "$("))
        piece = rest[: 2 if is_pair else 1]
        if piece == inside:
            opened.pop()
        elif piece in _OPENS.get(inside, _OPENS[""]):
            opened.append(")" if piece.endswith("(") else piece)
        yield piece
        rest = rest[len(piece) :]
