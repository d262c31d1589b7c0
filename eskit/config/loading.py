"""Reading the config file, and saying what is wrong with it."""

import os
import re
import tomllib
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from shlex import quote
from typing import Any, get_args

import platformdirs
from pydantic import BaseModel, ValidationError

from eskit.base import limits
from eskit.base.errors import UsageError, did_you_mean
from eskit.base.files import check_format, expanded, read_user_file
from eskit.base.secrets import Secret, mask_text
from eskit.config import FORMAT, Config, Host, statements

NO_BREAK_SPACES = ("\u00a0", "\u2007", "\u202f")
HOST_NAME = re.compile(r"\w[\w.-]{0,63}")


def config_path(given: str | Path | None = None) -> Path:
    named = given or os.environ.get("ESKIT_CONFIG")
    return expanded(named) if named else platformdirs.user_config_path("eskit") / "config.toml"


def load_config(given: str | Path | None = None) -> Config:
    """Read the config. Having none is fine, unless a file was named."""
    path = config_path(given)
    if not (given or os.environ.get("ESKIT_CONFIG") or path.exists()):
        return Config()
    return parse_config(read_user_file(path, limits.CONFIG), path)


def exposed_secret_warning(config: Config, path: Path) -> str:
    """A warning if the file holds a secret that other users can read."""
    values = (config.ai.api_key, *(secret for host in config.hosts.values() for secret in host.secrets))
    holds_one = any(isinstance(value, Secret) and value.value for value in values)
    if holds_one and os.name == "posix" and path.stat().st_mode & 0o044:
        return f"Warning: {path} holds a secret and is readable by others. Run: chmod 600 {quote(str(path))}"
    return ""


def parse_config(text: str, path: Path) -> Config:
    return validate(parse_tables(text, path), path)


def parse_tables(text: str, path: Path) -> dict[str, Any]:
    limits.CONFIG.check_size(len(text.encode(errors="replace")), str(path))
    parts = list(statements.split(text, str(path)))
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The parser quotes the character that it stumbled on, which may be part of a secret.
        cause = re.sub(r"(?<=character) ['\"].*['\"]", "", str(error))
        # A quote or bracket that it followed to the end of the file opened in the last statement.
        line = 1 + sum(part.count("\n") for part in parts[:-1])
        cause = cause.replace("at end of document", f"from line {line}")
        hint = _syntax_hint(text, str(error))
        raise UsageError(f"{path} is not valid TOML: {cause}.", hint) from None
    except ValueError:  # Python's own limit on digits
        raise UsageError(f"{path} holds a number that is too long.", "Put text in quotes.") from None


def _syntax_hint(text: str, error: str) -> str:
    """Name what a paste from a web page brought along, if that is where the parser stopped."""
    # Before Python 3.14, the place is only in the error's text.
    if place := re.search(r"\(at line (\d+), column (\d+)\)$", error):
        line = text.split("\n")[int(place[1]) - 1]
        rest = line[int(place[2]) - 1 :]
        if line.lstrip().startswith(("```", "~~~")):
            return f"Line {place[1]} is a Markdown code fence. Remove it, and any other."
        if rest.startswith(NO_BREAK_SPACES):
            return f"Line {place[1]} has a no-break space (U+{ord(rest[0]):04X}). Put a plain space in its place."
    return "Put text in straight quotes; single quotes keep backslashes as they are."


def check_host_name(name: str, where: str = "") -> None:
    if not HOST_NAME.fullmatch(name):
        hint = "Use up to 64 letters, digits, dots, dashes and underscores. The address goes in url."
        raise UsageError(f"{where}'{mask_text(name)}' cannot be the name of a host.", hint)


def validate(tables: dict[str, Any], path: Path) -> Config:
    """The config that these tables stand for, were they in the file at `path`."""
    tables = deepcopy(tables)
    if isinstance(tables.get("version"), int):
        check_format(path, tables["version"], FORMAT)
    hosts = tables.get("hosts")
    if not isinstance(hosts, dict):
        hosts = {}  # pydantic reports it
    for name, table in hosts.items():
        check_host_name(name, f"{path}: ")
        if not isinstance(table, dict):
            raise UsageError(f"{path}: hosts.{name} is not a host.", "Give each host a title: [hosts.NAME]")
        if "name" in table:
            raise UsageError(f"{path}: unknown key hosts.{name}.name.", "The table's title is its name.")
        _find_files(table, path.parent)
        table["name"] = name
    try:
        return Config.model_validate(tables)
    except ValidationError as error:
        raise _explain(error.errors(include_input=False)[0], path) from None


def _find_files(table: dict[str, Any], folder: Path) -> None:
    """A relative path counts from the config's folder, so that it works from anywhere."""
    for key in ("bundle", "ca_file", "client_cert", "client_key"):
        if isinstance(table.get(key), str):
            table[key] = str(folder / expanded(table[key]))


def _explain(problem: Mapping[str, Any], path: Path) -> UsageError:
    where = ".".join(map(str, problem["loc"]))
    hint = "config.example.toml shows every key."
    if problem["type"] == "extra_forbidden":
        *parents, key = problem["loc"]
        # A key is easily put under the wrong title, so the keys of other tables are worth naming.
        if key in Config.model_fields:
            hint = f"{key} belongs at the top of the file, above every [table]."
        elif key in Host.model_fields:
            hint = f"{key} belongs under a [hosts.NAME] title."
        return UsageError(f"{path}: unknown key {where}.", did_you_mean(key, _keys_at(parents), hint))
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return UsageError(f"{path}: {where} {cause[0].lower()}{cause[1:]}.", hint)


def _keys_at(parents: list[str | int]) -> list[str]:
    table: type[BaseModel] = Config
    for key in parents:
        if field := table.model_fields.get(str(key)):
            kinds = (field.annotation, *get_args(field.annotation))
            table = next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), table)
    return [key for key in table.model_fields if key != "name"]
