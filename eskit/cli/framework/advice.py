"""Checking that the `eskit …` lines in a model's text are valid commands."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

import typer

from eskit.agent.events import Review
from eskit.base.errors import UsageError, did_you_mean
from eskit.cli.framework.groups import Root, command_first
from eskit.registry.nouns import NOUNS

_CODE = re.compile(
    r"^[ \t>]*(?P<fence>`{3,}|~{3,})[^\n`]*\n(?P<block>.*?)(?:^[ \t>]*(?P=fence)|\Z)"
    r"|(?P<ticks>`+)(?P<span>(?:(?!\n\n).)+?)(?P=ticks)",
    re.MULTILINE | re.DOTALL,
)
# Up to the end of the line, a comment, or the next shell operator outside quotes.
_IN_CODE = re.compile(
    r"""(?<![\w./=-])eskit[ \t]+(?:'[^'\n]*'|"[^"\n]*"|<[\w ./-]+>|\\\n|(?!\s\#|\s\d>)[^\n|;&<>)])*"""
)
_IN_PROSE = re.compile(
    r"(?<![\w./=-])eskit((?: +(?![(|\u2014\u2013]|- )(?:(?![.,;:!?)\"'*|]+(?:\s|\Z))\S)+)+)"
)
# What comes before a command: a verb, a colon, or the start of a line, an item or a table's cell.
_INVITATION = re.compile(
    r"(?:\b(?:run|running|try|type|execute|enter|command|use|using|with|via)|[$:|]|\A[\s>*\d.)-]*)[\s\"'*]*\Z",
    re.IGNORECASE,
)
# What follows eskit as the subject or object of a sentence.
_SENTENCE = re.compile(
    r"can|cannot|could|will|would|may|might|must|should|did|had|found|made|ran|saw|sent|took|never|also|now|just"
    r"|then|still|already|itself|\w+(?:[^su]s|ed|ly|n\Wt)|is|to|and|or|for|on|in|at|as|if|so|by|from|with|when"
    r"|instead|again"
)
_CONNECTIVES = {"to", "and", "or", "then", "for", "if", "so", "which", "when", "with"}
_PLACEHOLDER = re.compile(r"<[\w ./-]+>|(?<!\S)(?:…|\.\.\.)(?!\S)")


@dataclass(frozen=True)
class _Fault:
    line: str
    why: str
    start: int
    end: int  # of the line; for inline code, of its closing backtick
    in_block: bool


def problem_with(line: str, loosely: bool = False) -> str | None:
    """Why a command line would be turned down, if it would be. Nothing is run.

    `loosely` is for one that trails off into a sentence: only its command and its options are judged.
    """
    line = _PLACEHOLDER.sub(_fill_placeholder, line.replace("\\\n", " "))
    try:
        typed = line.split()[1:] if loosely else shlex.split(line)[1:]
    except ValueError:
        return "a quote is not closed"
    words = command_first([word for word in typed if word not in ("--help", "-h", "--version")])
    command: Any = Root()
    path = "eskit"
    while words and hasattr(command, "list_commands"):
        word, known = words.pop(0), command.list_commands(None)
        if word not in known:
            return f"`{path} {word}` does not exist. {_meant(path, word, known)}".strip()
        command, path = command.get_command(None, word), f"{path} {word}"
    flags = {flag for parameter in command.params for flag in parameter.opts if flag[0] == "-"}
    for word in takewhile(lambda word: word != "--", words):
        flag = word.partition("=")[0]
        if re.match(r"--?[a-z]", word) and flag not in flags:
            return f"`{path}` has no option {flag}. {did_you_mean(flag, flags)}".strip()
    if loosely:
        pairs = pairwise(takewhile(lambda word: word not in _CONNECTIVES, words))
        words = [word for pair in pairs if pair[0] in flags and pair[1] not in flags for word in pair]
    if not words:  # the text only names the command, so its required arguments are not missing
        return None
    return _try_parsing(command, words, loosely)


def _fill_placeholder(found: re.Match[str]) -> str:
    """`<index>` stands for one word, and an ellipsis for none."""
    return "NAME" if found[0].startswith("<") else ""


def _meant(path: str, word: str, known: list[str]) -> str:
    spaced = f"{path} {word.replace('_', ' ')}"
    if "_" in word and not problem_with(spaced):
        return f"That is a tool's name; the command is `{spaced}`."
    return did_you_mean(word, known)


def _try_parsing(command: Any, words: list[str], loosely: bool) -> str | None:
    try:
        command.make_context(command.name, list(words))
    except UsageError as error:
        return error.message
    except typer.TyperException as error:
        # N in `--replicas N` stands for a value, and is not one.
        given = getattr(getattr(error, "param", None), "opts", ())
        if loosely and not set(given) & set(words):
            return None
        if any(flag in given and value.isupper() for flag, value in pairwise(words)):
            return None
        return error.format_message().replace("Value error, ", "")
    return None


def _faults(text: str) -> Iterator[_Fault]:
    done = 0
    for code in _CODE.finditer(text):
        yield from _faults_in_prose(text, done, code.start())
        in_block = code["block"] is not None
        start, end = code.span("block" if in_block else "span")
        for found in _IN_CODE.finditer(text, start, end):
            line_start = max(text.rfind("\n", 0, found.start()), start)
            if "#" in text[line_start : found.start()]:
                continue  # a shell comment
            line = found[0].strip()
            if why := problem_with(line):
                fault_end = found.end() if in_block else code.end()
                yield _Fault(line, why, found.start(), fault_end, in_block)
        done = code.end()
    yield from _faults_in_prose(text, done, len(text))


def _faults_in_prose(text: str, start: int, end: int) -> Iterator[_Fault]:
    """Here eskit is often just a name, as in "eskit found nothing", so a command must look like one."""
    for found in _IN_PROSE.finditer(text, start, end):
        words = found[1].split()
        before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        alone = not before.strip(" \t>*-0123456789.") and not text[found.end() :].partition("\n")[0].strip()
        is_noun = words[0].removesuffix("s") in NOUNS or words[0] in (*NOUNS, "indices", "status")
        invited = _INVITATION.search(before) and not _SENTENCE.fullmatch(words[0])
        flagged = any(word.startswith("--") for word in words[:4]) and not _SENTENCE.fullmatch(words[0])
        if not (is_noun or invited or flagged):
            continue
        if why := problem_with(found[0], loosely=not alone):
            yield _Fault(found[0], why, found.start(), found.end(), in_block=False)


def invalid_commands(text: str) -> dict[str, str]:
    return {fault.line: fault.why for fault in _faults(text)}


def review(text: str) -> Review:
    """What to tell the model about its text, and the text with each invalid command marked as such."""
    faults = list(_faults(text))
    marked = text
    for fault in reversed(faults):
        if fault.in_block:
            # As a comment, it does nothing when the block is pasted.
            start = marked.rfind("\n", 0, fault.start) + 1
            lines = "".join(f"# {line}\n" for line in marked[start : fault.end].split("\n"))
            marked = f"{marked[:start]}# INVALID COMMAND: {fault.why}\n{lines[:-1]}{marked[fault.end :]}"
        else:
            marked = f"{marked[: fault.end]} **(INVALID COMMAND: {fault.why})**{marked[fault.end :]}"
    if not faults:
        return Review("", text)
    listed = "\n".join(dict.fromkeys(f"- {fault.line}: {fault.why}" for fault in faults))
    ask = (
        "If the person asked you to do this and you have a tool for it, call the tool. Otherwise give your "
        "whole answer again. Use only command lines that a tool result gave you, or leave them out."
    )
    return Review(f"eskit: these command lines in your answer are invalid:\n{listed}\n{ask}", marked)
