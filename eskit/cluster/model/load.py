"""The load on each index: its counts so far, and how far they rose between two samples."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

from eskit.cluster.inference.usage import read_usage
from eskit.cluster.model import counters
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.shard_counts import (
    Counts,
    FieldMemory,
    ShardCopy,
    added,
    read_counts_of,
    read_field_memory,
    read_shard_counts,
)
from eskit.cluster.readers.reader import Reader, number, optional, parser
from eskit.cluster.requests import batches

MOST_SAMPLED = 100
LEAST_OPERATIONS = 10


@dataclass(frozen=True)
class Activity:
    """The copies of one index, with their counts over some time."""

    copies: list[ShardCopy]

    @cached_property
    def on_primaries(self) -> Counts:
        return added(copy.counts for copy in self.copies if copy.primary)

    @cached_property
    def on_all(self) -> Counts:
        return added(copy.counts for copy in self.copies)

    @cached_property
    def by_shard(self) -> dict[int, list[ShardCopy]]:
        shards = defaultdict(list)
        for copy in self.copies:
            shards[copy.shard].append(copy)
        return shards


@dataclass(frozen=True)
class IndexLoad:
    total: Activity
    rise: Activity | None  # None if the index was not sampled again
    fields: dict[str, FieldMemory]


@dataclass(frozen=True)
class Load:
    indices: dict[str, IndexLoad]  # those of clients that have had some use
    seconds: float | None  # between the samples, at most. A capture does not tell.


@parser
def read_load(reader: Reader) -> Load:
    usage = read_usage(reader)
    first = {
        name: Activity(copies)
        for name, copies in read_shard_counts(reader).items()
        if name in read_indices(reader) and name not in usage.internal and _is_used(copies)
    }
    names = _to_sample(reader, first)
    if not names:
        return Load({}, None)
    reader.pause(counters.SAMPLE_SECONDS)
    second = optional(read_counts_of, reader, ",".join(names)) or {}
    seconds = (datetime.now(UTC) - reader.fetched["shards",]).total_seconds() if reader.live else None
    fields = read_field_memory(reader, ",".join(names)) if second else {}
    if len(names) < len(first):
        reader.notices.append(f"Present load was sampled on {len(names)} of {len(first):,} indices in use.")
    indices = {
        name: IndexLoad(total, _rise(total, second.get(name)), fields.get(name, {}))
        for name, total in sorted(first.items())
    }
    return Load(indices, seconds)


def _is_used(copies: list[ShardCopy]) -> bool:
    counts = added(copy.counts for copy in copies)
    holds_memory = any(copy.fielddata_bytes or copy.open_scrolls for copy in copies)
    return holds_memory or counts.writes + counts.deletes + counts.searches + counts.gets >= LEAST_OPERATIONS


def _to_sample(reader: Reader, first: dict[str, Activity]) -> list[str]:
    """One request's worth. The leaders in writing, searching and memory take turns."""
    retired = read_usage(reader).retired
    totals = {name: activity.on_all for name, activity in first.items()}
    memory = {name: sum(copy.fielddata_bytes for copy in one.copies) for name, one in first.items()}
    rankings = (
        sorted(first, key=lambda name: (name in retired, -totals[name].writes, name)),
        sorted(first, key=lambda name: (name in retired, -totals[name].query_ms, name)),
        sorted(first, key=lambda name: (-memory[name], -totals[name].query_ms, name)),
    )
    in_turn = dict.fromkeys(name for leaders in zip(*rankings, strict=True) for name in leaders)
    return next(batches(list(in_turn)[:MOST_SAMPLED]), [])


def _rise(total: Activity, later: list[ShardCopy] | None) -> Activity | None:
    """A copy that has moved counts from zero again, and is left out."""
    if later is None:
        return None
    before = {(copy.shard, copy.node): copy.counts for copy in total.copies}
    stayed = [copy for copy in later if (copy.shard, copy.node) in before]
    return Activity([replace(one, counts=one.counts.since(before[one.shard, one.node])) for one in stayed])


@parser
def read_deleted_docs(reader: Reader) -> dict[str, int]:
    """Documents that were deleted or replaced, and still take room in the primaries."""
    counts = {row["index"]: number(row.get("docs.deleted")) for row in reader.get("indices")}
    return {name: deleted for name, deleted in counts.items() if deleted is not None}
