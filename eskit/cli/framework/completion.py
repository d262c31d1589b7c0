"""The names that shell completion offers. They come from the cache, never from a host."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from eskit.base.errors import EskitError
from eskit.cluster.readers.opening import open_reader
from eskit.config import DEMO
from eskit.config.loading import load_config

# A shell inserts a completion as it is, so only names that need no quoting are offered.
_PLAIN = re.compile(r"[\w.@%+=/-]+")
# What a parameter names. The first that applies of `command parameter`, `noun parameter` and `parameter` counts.
_KINDS = {
    "host": ("host", "host name"),
    "repo": ("repo", "repo name"),
    "snapshot": ("snapshot snapshot", "snapshot names"),
    "index": (
        *("index", "exclude", "write_index", "index name", "index names", "index source"),
        *("shard name", "shard names", "lifecycle names", "alias names", "snapshot coverage names"),
    ),
    "alias": ("alias", "swap_alias", "alias list names"),
    "rolled": ("index rollover name",),
    "node": ("node", "empty_on", "node name"),
    "finding": ("health fix ids",),
    "new": ("host add name", "repo create name", "index create name", "snapshot create snapshot"),
}
_KIND_OF = {place: kind for kind, places in _KINDS.items() for place in places}


def _kind(command: str, parameter: str) -> str | None:
    places = (f"{command} {parameter}", f"{command.partition(' ')[0]} {parameter}", parameter)
    kind = next((_KIND_OF[place] for place in places if place in _KIND_OF), None)
    return None if kind == "new" else kind


def _names(kind: str, given: dict[str, Any]) -> Iterable[str]:
    if kind == "finding":
        from eskit.health.catalog import finding_kinds

        return [finding.id for finding in finding_kinds()]
    config = load_config(given.get("config"))
    if kind == "host":
        return [*config.hosts, DEMO]
    reader = open_reader(config.host(given.get("host")), cached=True)
    if kind == "index":
        return sorted(row["index"] for row in reader.get("indices"))
    from eskit.cluster.model import indices, nodes, snapshots

    if kind == "alias":
        return indices.read_aliases(reader)
    if kind == "rolled":
        return [*indices.read_aliases(reader), *indices.read_streams(reader)]
    if kind == "node":
        return [node.name for node in nodes.read_nodes(reader)]
    if kind == "repo":
        return snapshots.read_repositories(reader)
    return [found.ref for found in snapshots.read_backups(reader).snapshots]


def complete(kind: str, ctx: Any, incomplete: str) -> list[str]:
    before = incomplete[: incomplete.rfind(",") + 1]  # as in --host a,b
    try:
        names = [before + name for name in _names(kind, ctx.params) if _PLAIN.fullmatch(name)]
    except EskitError:
        return []
    return [name for name in names if name.startswith(incomplete)]


def completer(command: str, parameter: str) -> Callable[..., list[str]] | None:
    kind = _kind(command, parameter)
    if not kind:
        return None
    return lambda ctx, incomplete: complete(kind, ctx, incomplete)
