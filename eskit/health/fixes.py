"""The calls that fixes are most often made of."""

from collections.abc import Iterable
from typing import Any

from eskit.changes.plan import Call
from eskit.cluster.model.settings import ClusterSettings, Setting
from eskit.cluster.model.snapshots import Backups


def _arguments(values: dict[str, Any]) -> dict[str, list[str]]:
    setting = [f"{key}={value}" for key, value in values.items() if value is not None]
    reset = [key for key, value in values.items() if value is None]
    return {name: given for name, given in (("setting", setting), ("reset", reset)) if given}


def set_on_indices(names: Iterable[str], values: dict[str, Any]) -> Call:
    """None resets a setting."""
    return Call("index set", {"names": sorted(names), **_arguments(values)})


def set_on_cluster(values: dict[str, Any], layer: str | None = None) -> Call:
    """None resets a setting."""
    return Call("cluster set", _arguments(values) | ({"layer": layer} if layer else {}))


def move_shard(index: str, shard: int, source: str, target: str) -> Call:
    return Call("shard move", {"name": index, "shard": shard, "from_": source, "to": target})


def lift(setting: Setting, settings: ClusterSettings, otherwise: Any = None) -> list[Call]:
    """Remove a cluster setting's strongest override. One from a node file can only be overruled."""
    if setting.overridden:
        shadows = setting.origin == "transient" and setting.key in settings.persistent
        return [set_on_cluster({setting.key: None}, "transient" if shadows else None)]
    return [] if otherwise is None else [set_on_cluster({setting.key: otherwise})]


def node_file_advice(setting: Setting) -> str:
    return f"Take {setting.key} out of the nodes' config files." if setting.origin == "node file" else ""


def take_snapshot(backups: Backups, repo: str) -> list[Call]:
    usable = not backups.repositories[repo].read_only and repo not in backups.unreadable
    return [Call("snapshot create", {"snapshot": f"{repo}/eskit-{{date}}-{{time}}"})] if usable else []
