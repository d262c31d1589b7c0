"""`eskit snapshot list`."""

from collections import Counter
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.text import count, matcher
from eskit.changes.plan import Risk
from eskit.cluster.model.snapshots import read_backups, read_snapshots
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.snapshots.names import one_repo
from eskit.commands.shared.snapshots.rows import SnapshotRow, row_of
from eskit.registry.declaration import operation


@operation(
    "snapshot list",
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
        if not backups.repositories:
            notes.append("No repository is registered. `eskit repo create` adds one.")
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
