"""Which snapshot, if any, would bring each index back."""

from dataclasses import dataclass

from eskit.cluster.indices import Index
from eskit.cluster.reader import Reader, parser
from eskit.cluster.snapshots import Snapshot, read_backups


@dataclass(frozen=True, slots=True)
class Cover:
    snapshot: Snapshot | None  # the newest that holds every shard of this very index
    namesake: Snapshot | None  # one that ended before the index was made, and so holds an earlier one
    certain: bool  # False: a repository could not be read, or the snapshots have no dates

    @property
    def backed_up(self) -> bool | None:
        if self.snapshot:
            return True if self.snapshot.ended_at else None
        return False if self.certain else None


@parser
def read_newest_copies(reader: Reader) -> dict[str, Snapshot]:
    """By index name. Of two registrations of one repository, the writable one is named."""
    backups = read_backups(reader)
    newest: dict[str, Snapshot] = {}
    seen: set[str] = set()
    for snapshot in backups.snapshots:
        if snapshot.uuid not in seen or not backups.repositories[snapshot.repo].read_only:
            newest.update(dict.fromkeys(snapshot.complete_indices, snapshot))
        seen.add(snapshot.uuid)
    return newest


def cover_of(reader: Reader, index: Index) -> Cover:
    newest = read_newest_copies(reader).get(index.name)
    certain = not read_backups(reader).unreadable
    if newest and newest.ended_at and index.created_at and newest.ended_at < index.created_at:
        return Cover(None, newest, certain)
    return Cover(newest, None, certain)
