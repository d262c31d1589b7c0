"""What each copy of a shard has done since it started on its node."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from sys import intern
from typing import Any, NamedTuple

from eskit.cluster.model.nodes import read_nodes
from eskit.cluster.readers.reader import Reader, number, parser


class Counts(NamedTuple):
    writes: int = 0  # documents indexed, updates included
    deletes: int = 0
    write_ms: int = 0
    gets: int = 0  # an update makes one, on the primary
    searches: int = 0
    query_ms: int = 0
    fetch_ms: int = 0
    scrolls_closed: int = 0
    merged_docs: int = 0
    refreshes: int = 0

    @property
    def search_ms(self) -> float:
        """For one search of one shard, on average."""
        return (self.query_ms + self.fetch_ms) / max(self.searches, 1)

    def since(self, earlier: "Counts") -> "Counts":
        return Counts(*(max(new - old, 0) for new, old in zip(self, earlier, strict=True)))


# For each of the counts, in order: its column in `_cat/shards`, and its place in `_stats`.
_PLACES = {
    "iito": ("indexing", "index_total"),
    "idto": ("indexing", "delete_total"),
    "iiti": ("indexing", "index_time_in_millis"),
    "gto": ("get", "total"),
    "sqto": ("search", "query_total"),
    "sqti": ("search", "query_time_in_millis"),
    "sfti": ("search", "fetch_time_in_millis"),
    "scto": ("search", "scroll_total"),
    "mtd": ("merges", "total_docs"),
    "refresh.external_total": ("refresh", "external_total"),
}


@dataclass(frozen=True, slots=True)
class ShardCopy:
    shard: int
    primary: bool
    node: str
    counts: Counts
    open_scrolls: int
    fielddata_bytes: int


@dataclass(frozen=True)
class FieldMemory:
    size_bytes: int
    build_ms: int  # spent on global ordinals. Elasticsearch 7 and OpenSearch do not say.


def added(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


@parser
def read_shard_counts(reader: Reader) -> dict[str, list[ShardCopy]]:
    """By index, from the table of shards. Bundles and older caches have no counts there."""
    copies = defaultdict(list)
    for row in reader.get("shards"):
        if row.get("iito") is None or not row.get("node"):
            continue
        copy = ShardCopy(
            shard=int(row["shard"]),
            primary=row["prirep"] == "p",
            node=intern(row["node"].partition(" -> ")[0]),
            counts=Counts(*(int(row.get(column) or 0) for column in _PLACES)),
            open_scrolls=number(row.get("scc")) or 0,
            fielddata_bytes=number(row.get("fm")) or 0,
        )
        copies[intern(row["index"])].append(copy)
    return dict(copies)


def _copy_stats(reader: Reader, names: str) -> list[tuple[str, int, dict[str, Any]]]:
    return [
        (name, int(shard), stats)
        for name, index in reader.get("shard_stats", names).get("indices", {}).items()
        for shard, copies in index["shards"].items()
        for stats in copies
    ]


@parser
def read_counts_of(reader: Reader, names: str) -> dict[str, list[ShardCopy]]:
    """The same for some indices, from their statistics."""
    node_names = {node.id: node.name for node in read_nodes(reader)}
    copies = defaultdict(list)
    for name, shard, stats in _copy_stats(reader, names):
        node = stats["routing"]["node"]
        copy = ShardCopy(
            shard=shard,
            primary=stats["routing"]["primary"],
            node=node_names.get(node, node),
            counts=Counts(*(int(stats.get(part, {}).get(key, 0)) for part, key in _PLACES.values())),
            open_scrolls=int(stats.get("search", {}).get("scroll_current", 0)),
            fielddata_bytes=int(stats.get("fielddata", {}).get("memory_size_in_bytes", 0)),
        )
        copies[name].append(copy)
    return dict(copies)


@parser
def read_field_memory(reader: Reader, names: str) -> dict[str, dict[str, FieldMemory]]:
    """By index and field, over all copies."""
    found: dict[str, dict[str, FieldMemory]] = defaultdict(dict)
    for name, _, stats in _copy_stats(reader, names):
        sizes = stats.get("fielddata", {}).get("fields", {})
        builds = stats.get("fielddata", {}).get("global_ordinals", {}).get("fields", {})
        for field in sizes.keys() | builds.keys():
            so_far = found[name].get(field, FieldMemory(0, 0))
            found[name][field] = FieldMemory(
                so_far.size_bytes + sizes.get(field, {}).get("memory_size_in_bytes", 0),
                so_far.build_ms + builds.get(field, {}).get("build_time_in_millis", 0),
            )
    return dict(found)
