"""Changing the config file, so that comments and layout stay as their author left them."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from eskit.base import files, limits
from eskit.base.errors import UsageError
from eskit.base.secrets import is_secret_key
from eskit.config import Config
from eskit.config.loading import parse_config, parse_tables, validate

BOM = "\ufeff"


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
        self._set("default_host", name)
        self.by_hand.append(f"put default_host = {_toml(name)} at the top")

    def _set(self, key: str, value: str) -> None:
        from eskit.config import toml_text  # loads tomlkit

        self.text = toml_text.set_at_top(self.text, key, value, self.newline)

    def _remove(self, *keys: str) -> None:
        from eskit.config import toml_text

        self.text = toml_text.remove(self.text, keys)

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
            # This checks the size and the encoding, but its text lacks the byte-order mark and any \r.
            files.read_user_file(path, limits.CONFIG)
            text = path.read_bytes().decode()
        draft = ConfigEdit(text.removeprefix(BOM), path)
        yield draft
        if not draft.says_what_was_meant:
            message = f"{path} is laid out in a way that eskit cannot edit, so it was left as it is."
            raise UsageError(message, f"By hand, {'; '.join(draft.by_hand)}.")
        parse_config(draft.text, path)
        mark = BOM if text.startswith(BOM) else ""
        with files.replacing(path) as file:
            file.write((mark + draft.text).encode())


def title_of(host: str) -> str:
    return tomli_w.dumps({"hosts": {host: {}}}).strip()


def _toml(value: Any) -> str:
    """A value on one line. tomli-w would give a list several, and a secret's source a table of its own."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return tomli_w.dumps({"_": value}).removeprefix("_ = ").removesuffix("\n")
