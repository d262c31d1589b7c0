"""Cluster and index settings, with where each value comes from."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from sys import intern
from typing import Any

from eskit.base.errors import EskitError, NotAvailable, ServerError
from eskit.base.secrets import mask
from eskit.cluster.model.system_indices import read_system_indices
from eskit.cluster.readers.reader import Reader, optional, parser
from eskit.cluster.readers.sources import METADATA_BLOCK
from eskit.cluster.requests import batches

Settings = dict[str, Any]  # flat keys; each value is text or a list of text
CREATE_BLOCK = "cluster.blocks.create_index"  # OpenSearch alone has it
LIFECYCLE_SETTINGS = (
    "index.lifecycle.name",
    "index.plugins.index_state_management.policy_id",
    "index.opendistro.index_state_management.policy_id",
)


@dataclass(frozen=True)
class Setting:
    key: str
    value: Any
    origin: str  # index, transient, persistent, node file or default

    def __str__(self) -> str:
        value = ",".join(self.value) if isinstance(self.value, list) else self.value
        where = {"default": "the default", "node file": "in the node file", "index": "on the index"}
        return f"{self.key} = {value} ({where.get(self.origin, self.origin)})"

    @property
    def overridden(self) -> bool:
        """Whether it was set through the API, and so can be reset through it."""
        return self.origin in ("index", "transient", "persistent")


@dataclass(frozen=True)
class ClusterSettings:
    transient: Settings
    persistent: Settings
    node_file: Settings
    defaults: Settings  # the server leaves out those that are overridden

    @property
    def layers(self) -> dict[str, Settings]:
        """Strongest first."""
        names = ("transient", "persistent", "node file", "default")
        return dict(zip(names, (self.transient, self.persistent, self.node_file, self.defaults), strict=True))

    def get(self, key: str, default: Any = None) -> Setting:
        """The value in effect."""
        found = (Setting(key, layer[key], origin) for origin, layer in self.layers.items() if key in layer)
        return next(found, Setting(key, default, "default"))

    def under(self, prefix: str) -> list[Setting]:
        keys = {key for layer in self.layers.values() for key in layer if key.startswith(prefix)}
        return [self.get(key) for key in sorted(keys)]


@dataclass(frozen=True)
class IndexState:
    """An index as the master knows it. Unlike other views, this one can be read under any block."""

    name: str
    uuid: str
    closed: bool
    settings: Settings
    aliases: list[str]
    mapping: dict[str, Any]
    settings_version: int | None = None  # rises with every change of a setting
    primary_terms: dict[str, int] | None = None  # by shard; one rises when another copy takes over
    routing_shards: int | None = None  # a split can make any number of shards that divides this


def flatten(settings: dict[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[intern(prefix + key)] = value
    return flat


def is_closed(settings: Settings) -> bool:
    return settings.get("index.verified_before_close") == "true"


@parser
def read_node_files(reader: Reader) -> Settings:
    """What any node has in its own file."""
    nodes = reader.get("nodes")["nodes"].values()
    return {key: value for node in nodes for key, value in flatten(node.get("settings", {})).items()}


@parser
def read_cluster_settings(reader: Reader) -> ClusterSettings:
    reply = reader.get("cluster_settings")
    return ClusterSettings(
        transient=flatten(reply["transient"]),
        persistent=flatten(reply["persistent"]),
        node_file=optional(read_node_files, reader) or {},
        defaults=flatten(reply.get("defaults", {})),
    )


@parser
def read_blocks(reader: Reader) -> dict[str, dict[str, str]]:
    """Descriptions by block id, for each blocked index. Those of the whole cluster are under ''."""
    blocks = reader.get("blocks")["blocks"]
    held = {"": blocks.get("global", {}), **blocks.get("indices", {})}
    return {name: {id: block["description"] for id, block in found.items()} for name, found in held.items()}


@parser
def read_unlistable(reader: Reader) -> dict[str, IndexState]:
    """The indices that a metadata block keeps out of every listing."""
    blocks = optional(read_blocks, reader) or {}
    return _ask_master(reader, [name for name, held in blocks.items() if METADATA_BLOCK in held])


@parser
def read_index_settings(reader: Reader) -> dict[str, Settings]:
    settings = {intern(name): flatten(entry["settings"]) for name, entry in reader.get("settings").items()}
    apart = read_unlistable(reader) | read_skipped(reader, settings)
    return settings | {name: state.settings for name, state in apart.items()}


def read_skipped(reader: Reader, listed: Container[str]) -> dict[str, IndexState]:
    """The system indices that a listing left out. Asking the master about them logs no warning."""
    try:
        skipped = [name for name in read_system_indices(reader) if name not in listed]
    except EskitError:
        return {}  # then none was left out
    return optional(_read_system_index_settings, reader, skipped) or {}


def _read_system_index_settings(reader: Reader, names: Iterable[str]) -> dict[str, IndexState]:
    return _ask_master(reader, names)


def read_states(reader: Reader, names: Iterable[str]) -> dict[str, IndexState]:
    """Those of the named indices that exist."""
    if reader.live:
        return _ask_master(reader, names)
    # A dry run on a capture has the settings, and needs no more.
    states = {}
    for name in names:
        if own := read_index_settings(reader).get(name):
            states[name] = IndexState(name, own["index.uuid"], is_closed(own), own, [], {})
    return states


def _ask_master(reader: Reader, names: Iterable[str]) -> dict[str, IndexState]:
    states: dict[str, IndexState] = {}
    for batch in batches(names):
        found = _read_states(reader, ",".join(batch))
        states |= {name: found[name] for name in batch if name in found}
    return states


@parser
def _read_states(reader: Reader, names: str) -> dict[str, IndexState]:
    try:
        reply = reader.get("index_state", names)
    except NotAvailable:
        if not reader.live:
            raise
        return _without_cluster_state(reader, names.split(","))
    except ServerError as error:
        if error.kind != "index_not_found_exception":
            raise
        # With security on, one missing name fails the request for all.
        return {} if "," not in names else _one_by_one(reader, names.split(","))
    states = {}
    for name, index in reply["metadata"]["indices"].items():
        settings = flatten(index["settings"])
        mapping: dict[str, Any] = next(iter(index.get("mappings", {}).values()), {})
        closed = index["state"] == "close"
        states[name] = IndexState(
            name,
            settings["index.uuid"],
            closed,
            settings,
            index["aliases"],
            mapping,
            index.get("settings_version"),
            index.get("primary_terms"),
            index.get("routing_num_shards"),
        )
    return states


def _without_cluster_state(reader: Reader, names: list[str]) -> dict[str, IndexState]:
    """Serverless has no cluster state or closed indices. Its settings may lack the UUID, so `_cat` gives it."""
    uuids = {row["index"]: row["uuid"] for row in reader.get("indices")}
    states = {}
    for name in names:
        if name not in uuids:
            continue
        index = reader.get("definition", name)[name]
        if reader.masks:
            index = mask(index)
        settings = flatten(index["settings"])
        states[name] = IndexState(
            name, uuids[name], False, settings, list(index["aliases"]), index["mappings"]
        )
    return states


def _one_by_one(reader: Reader, names: list[str]) -> dict[str, IndexState]:
    return {name: state for one in names for name, state in _read_states(reader, one).items()}
