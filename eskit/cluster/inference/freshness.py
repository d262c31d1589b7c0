"""Whether an index has taken a write since its snapshot.

No server says so, and a snapshot lists no sequence numbers. docs/backups.md has the evidence that counts.
"""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from eskit.base.errors import EskitError
from eskit.base.text import count
from eskit.cluster.inference.provenance import is_named, why_date_is_unreliable
from eskit.cluster.model.indices import Index
from eskit.cluster.model.recoveries import ShardStart, read_starts
from eskit.cluster.model.shard_writes import (
    Segments,
    Writes,
    read_flushed_segments,
    read_shard_writes,
    recorded_total,
)
from eskit.cluster.model.snapshots import Snapshot, read_sizes
from eskit.cluster.readers.reader import Reader, optional

# The server dates snapshots by a coarse clock, and the translog's date comes out late by a request's time.
SOON_AFTER = timedelta(seconds=3)
LONG_AFTER = timedelta(minutes=2)
# Beside its segments, a snapshot saves each shard's list of them, which has at least these bytes.
LIST_BYTES_A_SHARD, LIST_BYTES_A_SEGMENT = 200, 80
# Those sizes are minimums. With more shards and segments than this, the error could hide a small new segment.
MOST_PARTS = 20


class Backup(StrEnum):
    UNCHANGED = "unchanged"
    WRITTEN = "written since"
    UNKNOWN = "cannot tell"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Freshness:
    backup: Backup
    why: str = ""


UNCHANGED, WRITTEN = Freshness(Backup.UNCHANGED), Freshness(Backup.WRITTEN)


def freshness_of(reader: Reader, copies: dict[Index, Snapshot]) -> dict[str, Freshness]:
    """For each index, by name, against a snapshot that holds it and has dates."""
    if not copies:
        return {}
    try:
        writes = read_shard_writes(reader)
    except EskitError as error:
        unread = Freshness(Backup.UNKNOWN, f"its writes could not be read ({error.message.rstrip('.')})")
        return {index.name: unread for index in copies}
    starts = optional(read_starts, reader) or {}
    answers: dict[str, Freshness] = {}
    for index, snapshot in copies.items():
        if answer := _by_counts(reader, index, snapshot, writes.get(index.name), starts.get(index.name)):
            answers[index.name] = answer
    rest = {index: snapshot for index, snapshot in copies.items() if index.name not in answers}
    comparable = [index.name for index in rest if _only_grew(index, writes[index.name])]
    segments = optional(read_flushed_segments, reader, comparable) or {}
    for index, snapshot in rest.items():
        own = writes[index.name]
        answers[index.name] = (
            _by_size(reader, index, snapshot, own, segments.get(index.name))
            or _by_later_signs(index, snapshot, own, starts.get(index.name))
            or Freshness(Backup.UNKNOWN, "it was flushed, merged, moved or restarted after that began")
        )
    return answers


def _by_counts(
    reader: Reader, index: Index, snapshot: Snapshot, writes: Writes | None, start: ShardStart | None
) -> Freshness | None:
    assert snapshot.started_at
    if writes is None:
        return Freshness(Backup.UNKNOWN, "not every primary shard answered")
    recorded = recorded_total(snapshot.record, writes)
    if recorded == writes.total:
        return UNCHANGED
    if start and start.snapshot and snapshot.started_at < start.at and recorded is None:
        if start.saved_as == index.name and is_named(reader, snapshot, start.repo, start.snapshot):
            return WRITTEN if writes.since_start else UNCHANGED
        # A restored index keeps its first date of creation, so only its recovery shows when it took the name.
        since = f"this one was restored from {start.repo}/{start.snapshot} since"
        return Freshness(Backup.UNKNOWN, f"that may belong to another index of this name: {since}")
    if doubt := why_date_is_unreliable(reader, snapshot):
        return Freshness(Backup.UNKNOWN, doubt)
    if writes.unflushed > 0:  # a snapshot begins with a flush
        return Freshness(Backup.WRITTEN, f"at least {count(writes.unflushed, 'write')}")
    if writes.translog_at and writes.translog_at < snapshot.started_at:
        return UNCHANGED
    if start and start.at < snapshot.started_at and not writes.since_start:
        return UNCHANGED
    return None


def _only_grew(index: Index, writes: Writes) -> bool:
    """Whether its files were never merged, so that only writes have changed their size."""
    return index.status != "close" and not writes.merged and writes.since_start == writes.total


def _by_size(
    reader: Reader, index: Index, snapshot: Snapshot, writes: Writes, segments: Segments | None
) -> Freshness | None:
    if not (segments and index.primaries and snapshot.ended_at and writes.translog_at):
        return None
    saved = (optional(read_sizes, reader, snapshot.repo, snapshot.name) or {}).get(index.name)
    if not saved:
        return None
    lists = LIST_BYTES_A_SHARD * index.primaries + LIST_BYTES_A_SEGMENT * segments.count
    if segments.size_bytes > saved:
        return WRITTEN
    flushed_by_snapshot = writes.translog_at < snapshot.ended_at + SOON_AFTER
    is_small = index.primaries + segments.count <= MOST_PARTS
    if flushed_by_snapshot and is_small and segments.size_bytes + lists <= saved:
        return UNCHANGED
    return None


def _by_later_signs(
    index: Index, snapshot: Snapshot, writes: Writes, start: ShardStart | None
) -> Freshness | None:
    """A new translog follows a write, but also a start on a node, and a replica's promotion."""
    if not (snapshot.started_at and snapshot.ended_at and writes.translog_at):
        return None
    if recorded_total(snapshot.record, writes) is not None and writes.translog_at > snapshot.ended_at:
        return WRITTEN
    in_place = start and start.at < snapshot.started_at and not start.from_peer and index.status != "close"
    if in_place and writes.translog_at > snapshot.ended_at + LONG_AFTER:
        return WRITTEN
    return None
