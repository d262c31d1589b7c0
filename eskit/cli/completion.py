"""The names that shell completion offers. They come from the cache, never from a host."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from eskit.cluster.opening import open_reader
from eskit.config import DEMO
from eskit.config.loading import load_config
from eskit.errors import EskitError

# A shell inserts a completion as it is, so only names that need no quoting are offered.
_PLAIN = re.compile(r"[\w.@%+=/-]+")


def _kind(command: str, parameter: str) -> str | None:
    noun = command.partition(" ")[0]
    if parameter == "host" or (noun == "host" and parameter == "name"):
        return "host"
    if parameter == "repo" or (noun == "repo" and parameter == "name"):
        return "repo"
    if noun == "snapshot" and parameter in ("snapshot", "names") and command != "snapshot coverage":
        return "snapshot"
    about_indices = noun in ("index", "shard", "snapshot") or command in (
        "lifecycle explain",
        "lifecycle retry",
    )
    if parameter in ("index", "exclude") or (about_indices and parameter in ("name", "names", "source")):
        return None if command == "index create" else "index"
    return None


def _names(kind: str, given: dict[str, Any]) -> Iterable[str]:
    config = load_config(given.get("config"))
    if kind == "host":
        return [*config.hosts, DEMO]
    reader = open_reader(config.host(given.get("host")), cached=True)
    if kind == "index":
        return sorted(row["index"] for row in reader.get("indices"))
    from eskit.cluster.snapshots import read_backups, read_repositories

    return (
        read_repositories(reader)
        if kind == "repo"
        else [found.ref for found in read_backups(reader).snapshots]
    )


def _complete(kind: str, ctx: Any, incomplete: str) -> list[str]:
    try:
        return [
            name
            for name in _names(kind, ctx.params)
            if name.startswith(incomplete) and _PLAIN.fullmatch(name)
        ]
    except EskitError:
        return []


def completer(command: str, parameter: str) -> Callable[..., list[str]] | None:
    if not (kind := _kind(command, parameter)):
        return None
    return lambda ctx, incomplete: _complete(kind, ctx, incomplete)
