"""Which snapshot, if any, would bring each index back."""

from dataclasses import dataclass
from typing import NamedTuple

from eskit.cluster.indices import Index, read_indices
from eskit.cluster.reader import Reader, optional, parser
from eskit.cluster.recoveries import read_restores
from eskit.cluster.snapshots import Snapshot, read_backups


@dataclass(frozen=True, slots=True)
class Cover:
    snapshot: Snapshot | None  # the newest that holds every shard of this very index
    namesake: Snapshot | None  # one that ended before the index was made, and so holds an earlier one
    certain: bool  # False: a repository could not be read, or the snapshots have no dates
    restored_from: str | None = None  # another snapshot, from which the index came after this one began

    @property
    def backed_up(self) -> bool | None:
        if self.snapshot:
            return True if self.snapshot.ended_at and not self.restored_from else None
        return False if self.certain else None


class Held(NamedTuple):
    """An index in a snapshot. An earlier one had the name before the present index was made."""

    name: str
    earlier: bool

    def __str__(self) -> str:
        return f"an earlier index named {self.name}" if self.earlier else self.name


def held_by(reader: Reader, snapshot: Snapshot) -> list[Held]:
    indices = read_indices(reader)
    return [Held(name, _predates(snapshot, indices.get(name))) for name in snapshot.complete_indices]


def _predates(snapshot: Snapshot, index: Index | None) -> bool:
    return bool(index and index.created_at and snapshot.ended_at and snapshot.ended_at < index.created_at)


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
    if newest and _predates(newest, index):
        return Cover(None, newest, certain)
    # A restored index keeps its first date of creation, so only its recovery shows when it took the name.
    if newest and newest.started_at and reader.live:
        restore = (optional(read_restores, reader) or {}).get(index.name)
        if restore and restore.snapshot != newest.name and newest.started_at < restore.at:
            return Cover(newest, None, certain, f"{restore.repo}/{restore.snapshot}")
    return Cover(newest, None, certain)
