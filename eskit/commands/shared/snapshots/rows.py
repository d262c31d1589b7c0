"""A snapshot as a listing shows it."""

from dataclasses import dataclass
from datetime import datetime

from eskit.cluster.model.snapshots import Snapshot


@dataclass(frozen=True)
class SnapshotRow:
    snapshot: str  # REPO/NAME, as the other commands take it
    repo: str
    name: str
    state: str
    started_at: datetime | None
    age_seconds: int | None
    duration_seconds: float | None
    index_count: int
    failed_shards: int | None


def row_of(snapshot: Snapshot, now: datetime) -> SnapshotRow:
    started, ended = snapshot.started_at, snapshot.ended_at
    return SnapshotRow(
        snapshot=snapshot.ref,
        repo=snapshot.repo,
        name=snapshot.name,
        state=snapshot.state,
        started_at=started,
        age_seconds=max(int((now - started).total_seconds()), 0) if started else None,
        duration_seconds=(ended - started).total_seconds() if started and ended else None,
        index_count=len(snapshot.indices),
        failed_shards=snapshot.failed_shards,
    )
