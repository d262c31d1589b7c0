"""The few facts with which a report begins. Whatever cannot be read is None."""

from dataclasses import dataclass
from datetime import datetime

from eskit.cluster.model.disks import read_disks
from eskit.cluster.model.identity import read_health, read_identity
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.snapshots import Backups, read_backups
from eskit.cluster.readers.reader import Reader, optional


@dataclass(frozen=True)
class LargestIndex:
    name: str
    size_bytes: int | None


@dataclass(frozen=True)
class NewestSnapshot:
    name: str
    state: str
    started_at: datetime | None
    age_seconds: int | None


@dataclass(frozen=True)
class DiskUse:
    node: str
    used_percent: float
    total_bytes: int
    free_bytes: int
    watermark_free_bytes: dict[str, int]  # the free space that each watermark demands
    past: str | None


@dataclass(frozen=True)
class Overview:
    cluster: str | None
    product: str | None
    version: str | None
    nodes: int | None
    indices: int | None
    hidden_indices: int | None
    docs: int | None
    size_bytes: int | None
    largest_index: LargestIndex | None
    snapshots: int | None
    newest_snapshot: NewestSnapshot | None
    disks: list[DiskUse]
    # A closed or red index is missing from docs and size_bytes, wholly or in part.
    counts_are_partial: bool = False


def _total(values: list[int | None]) -> int | None:
    return None if values and all(value is None for value in values) else sum(filter(None, values))


def _newest_snapshot(backups: Backups | None, now: datetime) -> NewestSnapshot | None:
    if not backups or not backups.snapshots:
        return None
    last = (backups.regular or backups.snapshots)[-1]
    if not last.started_at:
        return None
    age = max(int((now - last.started_at).total_seconds()), 0)
    return NewestSnapshot(last.ref, last.state, last.started_at, age)


def overview_of(reader: Reader) -> Overview:
    identity, health = optional(read_identity, reader), optional(read_health, reader)
    by_name, backups = optional(read_indices, reader), optional(read_backups, reader)
    indices = list((by_name or {}).values())
    largest = max(
        (i for i in indices if i.size_bytes is not None),
        key=lambda index: index.size_bytes or 0,
        default=None,
    )
    cluster = identity or health
    snapshots_known = backups and (backups.snapshots or not backups.unreadable)
    known = by_name is not None
    return Overview(
        cluster=cluster.name if cluster else None,
        product=identity.product if identity else None,
        version=identity.version if identity else None,
        nodes=health.nodes if health else None,
        indices=len(indices) if known else None,
        hidden_indices=sum(index.hidden for index in indices) if known else None,
        docs=_total([index.docs for index in indices]) if known else None,
        size_bytes=_total([index.size_bytes for index in indices]) if known else None,
        largest_index=LargestIndex(largest.name, largest.size_bytes) if largest else None,
        snapshots=len(backups.snapshots) if backups and snapshots_known else None,
        newest_snapshot=_newest_snapshot(backups, reader.now),
        disks=[
            DiskUse(
                disk.node,
                disk.used_percent,
                disk.total_bytes,
                disk.free_bytes,
                {mark.level: mark.free_bytes for mark in disk.watermarks},
                disk.passed.level if disk.passed else None,
            )
            for disk in optional(read_disks, reader) or ()
        ],
        counts_are_partial=not all(index.is_counted for index in indices),
    )
