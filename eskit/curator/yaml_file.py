"""Reading an action file's YAML within limits, with each value's line and the environment filled in."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from eskit.base.errors import UsageError
from eskit.base.files import read_user_file
from eskit.base.limits import ACTION_FILE
from eskit.base.secrets import is_secret_key, mask, remember
from eskit.base.text import one_line

_VARIABLE = re.compile(r"\$\{([^:{}]*)(?::(.*))?\}")
_EMBEDDED_VARIABLE = re.compile(r"\$\{[A-Za-z_]\w*(:[^}]*)?\}")
_PLACEHOLDER = re.compile(r"\{\{.*?\}\}|\{%-?\s.*?%\}|\{#.*?#\}|<%.*?%>|%\{[\w:.]+\}|@@?[A-Z][A-Z_]+@@?")
# YAML reads these as a comment or a mapping, or folds them into the text above.
_WHOLE_PLACEHOLDER = re.compile(r"(?:^\s*(?=<%|\{%)|:\s+)(##\w+##|\{\w+\}|\{\{.*\}\}|<%.*%>|\{%.*%\})\s*$")
_COMMENT = re.compile(r"(^|\s)#(?!#\w+##).*")
_FREE_TEXT = ("description", "script", "rename_replacement")
_PLAIN_TAGS = {f"tag:yaml.org,2002:{kind}" for kind in ("null", "bool", "int", "float", "str", "map", "seq")}
_MERGE = "tag:yaml.org,2002:merge"


@dataclass(frozen=True)
class Item:
    """A scalar, a list of items or a mapping of them, with its place in the file."""

    value: Any
    path: Path
    line: int
    variable: str | None = None  # the environment variable that gave it
    written: str = ""  # a scalar as the file has it

    @property
    def is_secret(self) -> bool:
        return self.variable not in (None, "KEY") and is_secret_key(str(self.variable))

    @property
    def shown(self) -> str:
        if isinstance(self.value, dict | list):
            return "a list" if isinstance(self.value, list) else "a mapping"
        if self.is_secret:
            return f"the value of {self.variable}"
        text = f"'{one_line(mask(str(self.value)), 60)}'"
        return f"{text} (from {self.variable})" if self.variable else text

    def error(self, message: str, hint: str = "") -> UsageError:
        return _error(self.path, self.line, message, hint)


def _error(path: Path, line: int, message: str, hint: str = "") -> UsageError:
    return UsageError(f"{path}, line {line}: {message}", hint)


def _unfilled(path: Path, line: int, placeholder: str) -> UsageError:
    message = f"{one_line(placeholder, 60)} is a placeholder of a template that was never filled in."
    return _error(path, line, message, "Run the file that the template gives, or write the value in.")


class _Loader(yaml.SafeLoader):
    """It only composes nodes, so an alias costs nothing until `_Reading` follows it and counts."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self._path, self._depth = path, 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        ACTION_FILE.check_depth(self._depth, str(self._path))
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def fetch_flow_collection_start(self, token: Any) -> None:
        # The scanner runs ahead of the composer, and slows with each open bracket.
        ACTION_FILE.check_depth(self.flow_level, str(self._path))
        super().fetch_flow_collection_start(token)


def read_yaml(path: Path) -> Item:
    text = read_user_file(path, ACTION_FILE)
    lines = [_COMMENT.sub("", line[:1000]) for line in text.split("\n")]
    for number, line in enumerate(lines, 1):
        found = _WHOLE_PLACEHOLDER.search(line)
        if found and not line.lstrip().startswith("description:"):
            raise _unfilled(path, number, found[1])
    try:
        loader = _Loader(text, path)
        root = loader.get_single_node()
    except yaml.MarkedYAMLError as error:
        raise _broken(path, lines, error) from None
    except yaml.reader.ReaderError as error:
        message = f"YAML does not allow the character U+{error.character:04X}."
        raise _error(path, text.count("\n", 0, error.position) + 1, message, "Remove it.") from None
    if root is None:
        raise UsageError(f"{path} is empty.", "An action file starts with `actions:`.")
    return _Reading(path, loader).item(root, 1, False)


def _broken(path: Path, lines: list[str], error: yaml.MarkedYAMLError) -> UsageError:
    marks = [min(mark.line + 1, len(lines)) for mark in (error.context_mark, error.problem_mark) if mark]
    number, problem = marks[-1], error.problem or "it cannot be read"
    for near in (number, number - 1):
        if found := _PLACEHOLDER.search(lines[near - 1]):
            return _unfilled(path, near, found[0])
    line = lines[number - 1]
    hint = "Check the indentation, the colons and the quotes there."
    if "\t" in line:
        hint = "YAML takes spaces there, and no tabs."
    elif "\xa0" in "".join(lines[max(number - 2, 0) : number]):
        hint = "That line or the one above has a no-break space, as text from a web page does. Type plain spaces."
    elif re.search(r":\s+[*%@`&]", line):
        hint = "Put the value in single quotes: YAML gives its first character a meaning of its own."
    context = f" ({error.context}, from line {marks[0]})" if error.context and marks[0] != number else ""
    return _error(path, number, f"this is not valid YAML: {one_line(problem, 200)}{context}.", hint)


@dataclass
class _Reading:
    path: Path
    loader: _Loader
    values: int = 0
    characters: int = 0

    def item(self, node: yaml.Node, depth: int, is_free_text: bool) -> Item:
        self._count(depth)
        line = node.start_mark.line + 1
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, line, is_free_text)
        self._check_tag(node, line)
        if isinstance(node, yaml.SequenceNode):
            return Item([self.item(one, depth + 1, is_free_text) for one in node.value], self.path, line)
        members = {}
        for key, value in self._pairs(node, depth):
            members[key] = self.item(value, depth + 1, is_free_text or key in _FREE_TEXT)
        return Item(members, self.path, line)

    def _count(self, depth: int) -> None:
        name = f"{self.path}, with its aliases followed,"
        self.values += 1
        ACTION_FILE.check_depth(depth, name)
        ACTION_FILE.check_values(self.values, name)
        ACTION_FILE.check_size(self.characters, name)

    def _pairs(self, node: yaml.Node, depth: int) -> Iterator[tuple[Any, yaml.Node]]:
        """Those that `<<` brings come first, so that the mapping's own replace them."""
        self._count(depth)
        if not isinstance(node, yaml.MappingNode):
            raise _error(self.path, node.start_mark.line + 1, "<< takes a mapping, or a list of them.")
        for key, value in node.value:
            if key.tag == _MERGE:
                for merged in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    yield from self._pairs(merged, depth + 1)
        seen: dict[Any, yaml.Node] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise _unfilled(self.path, line, "{{ … }}")
            if key.tag == _MERGE:
                continue
            name = self._scalar(key, line, False).value
            earlier = seen.setdefault(name, value)
            if earlier.value != value.value:
                message = f"{name} is given twice, here and near line {earlier.start_mark.line + 1}."
                raise _error(self.path, line, message, "Curator would drop the first in silence. Keep one.")
            yield name, value

    def _check_tag(self, node: yaml.Node, line: int) -> None:
        if node.tag not in _PLAIN_TAGS:
            raise _error(
                self.path, line, f"the YAML tag {one_line(node.tag, 60)} is not supported.", "Remove it."
            )

    def _scalar(self, node: yaml.ScalarNode, line: int, is_free_text: bool) -> Item:
        text: str = node.value
        self.characters += len(text)
        variable = None if node.style else _VARIABLE.fullmatch(text)
        if variable:
            item = Item(os.environ.get(variable[1], variable[2]), self.path, line, variable[1], text)
            if item.is_secret and item.value:
                remember(item.value)
            return item
        if not is_free_text:
            self._refuse_placeholders(text[:1000], line)
        if node.tag in ("tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value"):
            return Item(text, self.path, line, written=text)
        self._check_tag(node, line)
        try:
            return Item(self.loader.construct_object(node, deep=True), self.path, line, written=text)
        except (yaml.YAMLError, ValueError, LookupError):
            raise _error(self.path, line, "the value does not fit its type.", "Put it in quotes.") from None

    def _refuse_placeholders(self, text: str, line: int) -> None:
        if found := _PLACEHOLDER.search(text):
            raise _unfilled(self.path, line, found[0])
        if found := _EMBEDDED_VARIABLE.search(text):
            message = (
                f"{one_line(found[0], 60)} is never filled in here: it must be the whole value, unquoted."
            )
            raise _error(self.path, line, message, "Put the whole value into the variable.")
