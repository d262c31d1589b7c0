"""The searches and writes of one index, since its shards started."""

from dataclasses import dataclass

from eskit.cluster.model.indices import Index
from eskit.cluster.model.load import Activity, read_deleted_docs
from eskit.cluster.model.shard_counts import read_counts_of, read_shard_counts
from eskit.cluster.readers.reader import Reader, optional


@dataclass(frozen=True)
class SearchStatistics:
    """On all copies. A search counts once for each shard that it visits."""

    total: int
    average_ms: float | None
    open_scrolls: int
    fielddata_bytes: int


@dataclass(frozen=True)
class WriteStatistics:
    """On the primaries."""

    total: int
    average_ms: float | None
    deletes: int
    refreshes: int
    merged_docs: int
    deleted_docs: int | None  # that still take room


def statistics_of(reader: Reader, index: Index) -> tuple[SearchStatistics | None, WriteStatistics | None]:
    if index.docs is None:  # closed, or behind a block
        return None, None
    found = (
        optional(read_counts_of, reader, index.name) if reader.live else optional(read_shard_counts, reader)
    )
    if not found or index.name not in found:
        return None, None
    activity = Activity(found[index.name])
    read, written = activity.on_all, activity.on_primaries
    search = SearchStatistics(
        total=read.searches,
        average_ms=round(read.search_ms, 2) if read.searches else None,
        open_scrolls=sum(copy.open_scrolls for copy in activity.copies),
        fielddata_bytes=sum(copy.fielddata_bytes for copy in activity.copies),
    )
    writes = WriteStatistics(
        total=written.writes,
        average_ms=round(written.write_ms / written.writes, 2) if written.writes else None,
        deletes=written.deletes,
        refreshes=written.refreshes,
        merged_docs=written.merged_docs,
        deleted_docs=(optional(read_deleted_docs, reader) or {}).get(index.name),
    )
    return search, writes
