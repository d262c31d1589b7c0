"""Setting and removing keys in TOML text, with tomlkit.

Text that cannot be edited is returned as it is, so the caller checks what the result says. The caller also
checks the limits of size and nesting first, since tomlkit recurses.
"""

import re
from collections.abc import Iterator

import tomlkit
from tomlkit.container import Container
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Comment, Item, Table, Whitespace

_TITLE_WAS_HERE = "\0\n"  # no valid TOML holds a NUL
_TITLE_AND_BLANK_ABOVE = re.compile(r"(?:^[ \t]*\r?\n)?\0\n", re.MULTILINE)


def set_at_top(text: str, key: str, value: str, newline: str) -> str:
    """Replace the value of a top-level key, or add the key above the first table and that table's comment."""
    try:
        document = tomlkit.parse(text)
    except TOMLKitError:
        return text
    if key in document:
        document[key] = tomlkit.string(value)
        return document.as_string()
    place = _above_first_table(document)
    item = tomlkit.string(value)
    item.trivia.trail = newline * 2 if place < len(document.body) else newline
    document.body.insert(place, (tomlkit.key(key), item))
    return document.as_string()


def _above_first_table(document: Container) -> int:
    place = 0
    for position, (key, item) in enumerate(document.body):
        if key and isinstance(item, Table | AoT) and not key.is_dotted():
            return place
        if not isinstance(item, Comment):
            place = position + 1
    return len(document.body)


def remove(text: str, keys: tuple[str, ...]) -> str:
    """Remove a key or a table, however many places it is written in. Lines of comment stay."""
    try:
        document = tomlkit.parse(text)
    except TOMLKitError:
        return text
    _remove_from(document, keys)
    return _TITLE_AND_BLANK_ABOVE.sub("", document.as_string())


def _remove_from(container: Container, keys: tuple[str, ...]) -> None:
    # tomlkit files the comment above a table under the table before it, so `del` would lose that comment.
    for position, (key, item) in enumerate(container.body):
        if key is None or key.key != keys[0]:
            continue
        if len(keys) == 1:
            container.body[position] = (None, Whitespace("".join(_comments_and_blanks(item))))
        elif isinstance(item, Table):
            _remove_from(item.value, keys[1:])


def _comments_and_blanks(item: Item) -> Iterator[str]:
    if isinstance(item, Comment | Whitespace):
        yield item.as_string()
    elif isinstance(item, AoT):
        for table in item.body:
            yield from _comments_and_blanks(table)
    elif isinstance(item, Table):
        if not item.is_super_table():
            yield _TITLE_WAS_HERE
        for _, inner in item.value.body:
            yield from _comments_and_blanks(inner)
