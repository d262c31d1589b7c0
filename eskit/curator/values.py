"""The kinds of value that options and filters take. Each turns an item into a value, or says what it wants."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from eskit.base.errors import did_you_mean
from eskit.base.sealing import seal, seal_whole
from eskit.curator.yaml_file import Item

Values = dict[str, Any]
REQUIRED: Any = object()
_TRUTHS = dict.fromkeys(("true", "yes", "on", "1", "enable"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "off", "0", "disable"), False)


class Wants(Exception):
    """What a value should have been."""


@dataclass(frozen=True)
class Key:
    read: Callable[[Item], Any]
    default: Any = None


def flag(item: Item) -> bool:
    word = str(item.value).lower()
    if word not in _TRUTHS:
        raise Wants("true or false")
    return _TRUTHS[word]


def text(item: Item) -> str:
    """As it is written, so that 2017.10 does not become 2017.1."""
    if isinstance(item.value, dict | list):
        raise Wants("text")
    return item.value if isinstance(item.value, str) else item.written


def word(item: Item) -> str:
    if not text(item):
        raise Wants("some text")
    return text(item)


def words(item: Item) -> list[str]:
    parts = item.value if isinstance(item.value, list) else [item]
    if any(part.value is None for part in parts):
        raise Wants("a list with no empty entry")
    return [name for part in parts for name in word(part).split(",")]


def whole(least: int = -(10**9), most: int = 10**9) -> Callable[[Item], int]:
    """As in Curator, a fraction that is written as a number is cut off."""

    def read(item: Item) -> int:
        try:
            found = int(item.value)
        except (TypeError, ValueError, OverflowError):
            raise Wants("a whole number") from None
        if isinstance(item.value, bool) or not least <= found <= most:
            raise Wants(f"a whole number from {least:,} to {most:,}")
        return found

    return read


def amount(item: Item) -> float:
    try:
        found = float(item.value)
    except (TypeError, ValueError, OverflowError):
        raise Wants("a number, with no unit") from None
    if isinstance(item.value, bool) or not math.isfinite(found) or found < 0:
        raise Wants("a number of 0 or more")
    return found


def one_of(*choices: str) -> Callable[[Item], str]:
    def read(item: Item) -> str:
        if text(item) not in choices:
            raise Wants(" or ".join(choices) if len(choices) < 3 else f"one of {', '.join(choices)}")
        return text(item)

    return read


def expression(groups: int | None = None) -> Callable[[Item], re.Pattern[str]]:
    def read(item: Item) -> re.Pattern[str]:
        try:
            found = re.compile(word(item))
        except (re.error, OverflowError, RecursionError) as error:
            raise Wants(f"a regular expression ({error})") from None
        if groups is not None and found.groups != groups:
            raise Wants("a regular expression with exactly one group in brackets")
        return found

    return read


def body(item: Item) -> Values:
    """A mapping for the server. A secret from the environment is sealed, so only the server gets it."""
    found: Values = _sealed(item, _mapping(item))
    return found


def body_with_login(item: Item) -> Values:
    """What looks like a secret is sealed too, though it is written out."""
    found: Values = _sealed(item, seal(_mapping(item)))
    return found


def public_body(item: Item) -> Values:
    """For what the server shows to anybody who asks."""
    if body(item) != _mapping(item):
        raise Wants("free of secrets from the environment")
    return _mapping(item)


def _mapping(item: Item) -> Values:
    if not isinstance(item.value, dict):
        raise Wants("a mapping")
    return {str(key): _plain(one) for key, one in item.value.items()}


def _plain(item: Item) -> Any:
    if isinstance(item.value, dict):
        return _mapping(item)
    if isinstance(item.value, list):
        return [_plain(one) for one in item.value]
    return item.written if isinstance(item.value, float) and not math.isfinite(item.value) else item.value


def _sealed(item: Item, plain: Any) -> Any:
    if isinstance(item.value, dict):
        return {str(key): _sealed(one, plain[str(key)]) for key, one in item.value.items()}
    if isinstance(item.value, list):
        return [_sealed(*pair) for pair in zip(item.value, plain, strict=True)]
    return seal_whole(item.value) if item.is_secret and item.value else plain


def nested(keys: Mapping[str, Key], owner: str) -> Callable[[Item], Values]:
    return lambda item: read_keys(item, keys, owner)


def members(item: Item, owner: str) -> dict[Any, Item]:
    if item.value is not None and not isinstance(item.value, dict):
        message = f"{owner} must be a mapping of keys to values, and is {item.shown}."
        raise item.error(message, "Check the indentation, and the space after each colon.")
    return item.value or {}


def read_key(item: Item, name: str, key: Key, owner: str) -> Any:
    given = members(item, owner).get(name)
    if given is None or given.value is None:
        if key.default is not REQUIRED:
            return key.default
        if given and given.variable:
            message = f"{owner} needs {name}, and the environment variable {given.variable} is not set."
            raise given.error(message, f"Set it, or give a default: ${{{given.variable}:VALUE}}.")
        raise (given or item).error(f"{owner} needs a value for {name}.", "Give one.")
    try:
        return key.read(given)
    except Wants as wanted:
        raise given.error(f"{name} of {owner} must be {wanted}, and is {given.shown}.") from None


def read_keys(item: Item, keys: Mapping[str, Key], owner: str) -> Values:
    """Every key, with defaults filled in. As in Curator, an empty value counts as none."""
    for name, given in members(item, owner).items():
        if name not in keys and given.value is not None:
            hint = did_you_mean(str(name), keys, f"It takes {', '.join(keys)}.")
            raise given.error(f"{name} is not supported in {owner}.", hint)
    return {name: read_key(item, name, key, owner) for name, key in keys.items()}
