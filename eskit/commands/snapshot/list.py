"""Looking at snapshots."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from eskit.base.data import Listing, fields_of
from eskit.base.text import count, matcher
from eskit.changes.plan import Risk
from eskit.cluster.model.snapshots import Snapshot, read_backups, read_snapshots
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.snapshots.names import Ref, one_repo, one_snapshot
from eskit.registry.declaration import operation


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


@dataclass(frozen=True)
class SnapshotDetail(SnapshotRow):
    shards: int | None
    uuid: str
    policy: str | None
    global_state: bool | None
    indices: list[str]
    streams: list[str]
    feature_states: list[str]
    reason: str | None
    failures: dict[str, str]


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


@operation(
    Risk.READ,
    example="eskit snapshot list backups --index 'orders*' --limit 10",
    agent=True,
    columns="snapshot state started_at age_seconds index_count",
)
def snapshot_list(
    cluster: Reader,
    repo: Annotated[str | None, "A repository, or REPO/PATTERN. Default: all."] = None,
    *,
    index: Annotated[str | None, "Only those that hold this index, data stream or pattern."] = None,
    limit: Limit = None,
) -> Listing[SnapshotRow]:
    """List snapshots, newest first, with their state and age. Only SUCCESS is a whole backup."""
    notes = []
    if repo is None:
        backups = read_backups(cluster)
        if backups.unreadable and len(backups.unreadable) == len(backups.repositories):
            raise next(iter(backups.unreadable.values()))
        found = backups.snapshots
        notes = [f"Left out: repository {name}. {why.message}" for name, why in backups.unreadable.items()]
        notes += (
            [] if backups.repositories else ["No repository is registered. `eskit repo create` adds one."]
        )
    else:
        name, _, pattern = repo.partition("/")
        named = matcher([pattern or "*"]).match
        found = [one for one in read_snapshots(cluster, one_repo(cluster, name).name) if named(one.name)]
    if index is not None:
        holds = matcher([index]).match
        found = [one for one in found if any(map(holds, (*one.indices, *one.streams)))]
    by_state = Counter(snapshot.state for snapshot in found)
    shares = ", ".join(f"{number:,} {state}" for state, number in by_state.most_common())
    notes.insert(0, f"{count(len(found), 'snapshot')} ({shares})." if found else "No snapshot found.")
    rows = (row_of(snapshot, cluster.now) for snapshot in reversed(found))
    return first(Listing(rows, notes, {"snapshots": len(found), "by_state": by_state}), limit)


@operation(Risk.READ, example="eskit snapshot show backups/nightly-2026.01.31", agent=True)
def snapshot_show(cluster: Reader, snapshot: Ref) -> SnapshotDetail:
    """Show one snapshot: its indices and data streams, and why any shard failed."""
    found = one_snapshot(cluster, snapshot)
    return SnapshotDetail(
        **fields_of(row_of(found, cluster.now)),
        shards=found.shards,
        uuid=found.uuid,
        policy=found.policy,
        global_state=found.global_state,
        indices=sorted(found.indices),
        streams=sorted(found.streams),
        feature_states=sorted(set(found.feature_of.values())),
        reason=found.reason,
        failures=found.failures,
    )
