"""Changing the config file line by line, so that comments and layout stay as their author left them."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from eskit.base import files, limits
from eskit.base.errors import UsageError
from eskit.base.secrets import is_secret_key
from eskit.config import Config
from eskit.config.loading import parse_config, parse_tables, validate
from eskit.config.statements import split

BOM = "\ufeff"


@dataclass(frozen=True)
class Statement:
    """A table's title, a key with its value, or a line that holds neither."""

    text: str
    keys: tuple[str, ...] = ()  # counted from the top of the file

    @property
    def is_title(self) -> bool:
        return self.text.lstrip().startswith("[")


class ConfigEdit:
    """The file's text, beside what it is meant to say once the edits are made."""

    def __init__(self, text: str, path: Path) -> None:
        self.path = path
        self.meant = parse_tables(text, path)
        self.before: Config = validate(self.meant, path)
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.text = text if text.endswith("\n") or not text else text + self.newline
        self.by_hand: list[str] = []

    def add_host(self, name: str, table: Mapping[str, Any]) -> None:
        self.meant.setdefault("hosts", {})[name] = dict(table)
        lines = [title_of(name), *(f"{key} = {_toml(value)}" for key, value in table.items())]
        if self.text.strip() and not self.text.endswith(self.newline * 2):
            lines.insert(0, "")
        self.text += self.newline.join([*lines, ""])
        shown = {key: "…" if is_secret_key(key) else _toml(value) for key, value in table.items()}
        self.by_hand.append(f"add {title_of(name)} with " + ", ".join(f"{k} = {v}" for k, v in shown.items()))

    def remove_host(self, name: str) -> None:
        del self.meant["hosts"][name]
        self._remove("hosts", name)
        self.by_hand.append(f"delete host {name} from `hosts`")

    def clear_default(self) -> None:
        del self.meant["default_host"]
        self._remove("default_host")
        self.by_hand.append("delete the line default_host")

    def set_default(self, name: str) -> None:
        self.meant["default_host"] = name
        line = f"default_host = {_toml(name)}"
        self.by_hand.append(f"put {line} at the top")
        statements = list(_statements(self.text, self.path))
        texts, keys = [s.text for s in statements], [s.keys for s in statements]
        if ("default_host",) in keys:
            at = keys.index(("default_host",))
            texts[at] = re.sub(r"""(=\s*)("[^"]*"|'[^']*')""", rf"\g<1>{_toml(name)}", texts[at], count=1)
        else:
            # Above the first table, and above the comment that introduces it.
            at = next((at for at, statement in enumerate(statements) if statement.is_title), len(texts))
            while 0 < at < len(texts) and texts[at - 1].lstrip().startswith("#"):
                at -= 1
            texts.insert(at, line + self.newline * (2 if at < len(texts) else 1))
        self.text = "".join(texts)

    def _remove(self, *keys: str) -> None:
        kept: list[str] = []
        for statement in _statements(self.text, self.path):
            if statement.keys[: len(keys)] != keys:
                kept.append(statement.text)
            elif statement.is_title and kept and not kept[-1].strip():
                kept.pop()
        self.text = "".join(kept)

    @property
    def says_what_was_meant(self) -> bool:
        try:
            return {"hosts": {}} | tomllib.loads(self.text) == {"hosts": {}} | self.meant
        except tomllib.TOMLDecodeError:
            return False


@contextmanager
def editing(path: Path) -> Iterator[ConfigEdit]:
    """A draft of the config as it is now, saved only if it differs in nothing but the edits."""
    with files.locked(path.resolve()):
        text = ""
        if path.exists():
            files.read_user_file(
                path, limits.CONFIG
            )  # for its errors: it would lose the mark and the line ends
            text = path.read_bytes().decode()
        draft = ConfigEdit(text.removeprefix(BOM), path)
        yield draft
        if not draft.says_what_was_meant:
            message = f"{path} is laid out in a way that eskit cannot edit, so it was left as it is."
            raise UsageError(message, f"By hand, {'; '.join(draft.by_hand)}.")
        parse_config(draft.text, path)
        with files.replacing(path) as file:
            file.write((BOM * text.startswith(BOM) + draft.text).encode())


def title_of(host: str) -> str:
    return tomli_w.dumps({"hosts": {host: {}}}).strip()


def _toml(value: Any) -> str:
    """A value on one line. tomli-w would give a list several, and a secret's source a table of its own."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return tomli_w.dumps({"_": value}).removeprefix("_ = ").removesuffix("\n")


def _statements(text: str, path: Path) -> Iterator[Statement]:
    table: tuple[str, ...] = ()
    for part in split(text, str(path)):
        parsed = tomllib.loads(part)
        keys: tuple[str, ...] = ()
        while isinstance(parsed, dict) and len(parsed) == 1:
            [(key, parsed)] = parsed.items()
            keys += (key,)
        if Statement(part).is_title:
            table = keys
        elif keys:
            keys = table + keys
        yield Statement(part, keys)
