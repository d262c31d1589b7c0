"""Which snapshot, if any, would bring each index back. Whatever says "backed up" gets its answer here."""

from dataclasses import dataclass
from typing import NamedTuple

from eskit.base.errors import EskitError
from eskit.base.text import some
from eskit.base.units import show_duration
from eskit.cluster.inference.freshness import Backup, freshness_of
from eskit.cluster.inference.namesakes import predates, read_dated_indices
from eskit.cluster.inference.provenance import may_be_foreign, why_date_is_unreliable
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.model.mounts import MOUNT_PREFIXES, Mount, read_mounts
from eskit.cluster.model.snapshots import Backups, Snapshot, read_backups
from eskit.cluster.readers.reader import Reader, optional, parser


@dataclass(frozen=True, slots=True)
class IndexCoverage:
    backup: Backup
    snapshot: Snapshot | None = None  # the newest that holds every shard of this very index
    why: str = ""

    @property
    def backed_up(self) -> bool | None:
        """True only if a snapshot holds the index as it is now."""
        return None if self.backup is Backup.UNKNOWN else self.backup is Backup.UNCHANGED

    @property
    def note(self) -> str | None:
        """What is missing or in doubt."""
        if self.snapshot and self.backup is Backup.WRITTEN:
            return f"written since {self.snapshot.ref}" + (f" ({self.why})" if self.why else "")
        if self.snapshot and self.backup is Backup.UNKNOWN:
            return f"cannot tell whether it was written since {self.snapshot.ref}: {self.why}"
        return self.why or None


class SavedIndex(NamedTuple):
    """An index in a snapshot. An earlier one had the name before the present index was made."""

    name: str
    earlier: bool
    foreign: bool  # perhaps another cluster's index of this name

    def __str__(self) -> str:
        if self.foreign:
            return f"another cluster's {self.name}"
        return f"an earlier index named {self.name}" if self.earlier else self.name


def saved_in(reader: Reader, snapshot: Snapshot) -> list[SavedIndex]:
    indices, foreign = read_dated_indices(reader), may_be_foreign(reader, snapshot)
    return [
        SavedIndex(name, predates(snapshot, indices.get(name)), foreign) for name in snapshot.complete_indices
    ]


def newest_copies(reader: Reader, backups: Backups) -> dict[str, Snapshot]:
    """By index name. One whose date can be trusted wins, and so does a writable registration."""
    newest: dict[str, Snapshot] = {}
    seen: set[str] = set()
    for snapshot in sorted(backups.snapshots, key=lambda one: why_date_is_unreliable(reader, one) is None):
        if snapshot.uuid not in seen or not backups.repositories[snapshot.repo].read_only:
            newest.update(dict.fromkeys(snapshot.complete_indices, snapshot))
        seen.add(snapshot.uuid)
    return newest


@parser
def read_covers(reader: Reader) -> dict[str, IndexCoverage]:
    """Of every index. What cannot be read makes the answer "cannot tell"."""
    indices = read_indices(reader)
    try:
        backups = read_backups(reader)
    except EskitError as error:
        unread = IndexCoverage(
            Backup.UNKNOWN, why=f"the snapshots could not be read ({error.message.rstrip('.')})"
        )
        return dict.fromkeys(indices, unread)
    newest = newest_copies(reader, backups)
    mounts = {mount.index: mount for mount in optional(read_mounts, reader) or ()}
    covers: dict[str, IndexCoverage] = {}
    copies: dict[Index, Snapshot] = {}
    for name, index in read_dated_indices(reader).items():
        if name in mounts:
            covers[name] = _of_mount(mounts[name], backups)
        elif cover := _by_listing(reader, index, newest.get(name), backups):
            covers[name] = cover
        else:
            copies[index] = newest[name]
    for name, found in freshness_of(reader, copies).items():
        covers[name] = IndexCoverage(found.backup, newest[name], found.why)
    if backups.unreadable:
        covers = {name: _with_unread(cover, backups) for name, cover in covers.items()}
    return covers


def _by_listing(
    reader: Reader, index: Index, newest: Snapshot | None, backups: Backups
) -> IndexCoverage | None:
    """The answer, where the list of snapshots is enough for one."""
    if newest is None:
        return IndexCoverage(Backup.NONE)
    if predates(newest, index):
        return IndexCoverage(Backup.NONE, why=f"{newest.ref} holds an earlier index of this name")
    if index.name.startswith(MOUNT_PREFIXES) and optional(read_mounts, reader) is None:
        return IndexCoverage(
            Backup.UNKNOWN, why="it may be a mounted index, and its settings could not be read"
        )
    if index.system and index.name not in newest.feature_of:
        identity = optional(read_identity, reader)
        if identity and identity.is_elasticsearch(8):
            return IndexCoverage(
                Backup.NONE, why=f"{newest.ref} holds it in no feature state, so cannot restore it"
            )
    if backups.repositories[newest.repo].type == "source":
        return IndexCoverage(
            Backup.UNKNOWN, why=f"{newest.ref} is source-only, and restores only for reindexing"
        )
    if not (newest.started_at and newest.ended_at):
        return IndexCoverage(Backup.UNKNOWN, newest, "the snapshots were listed without their dates")
    return None


def _of_mount(mount: Mount, backups: Backups) -> IndexCoverage:
    """A snapshot of a mounted index holds only a pointer to the snapshot that it is mounted from."""
    lives = f"mounted from {mount.ref}, which ILM deletes with it; a snapshot of the mount holds no data"
    for other in reversed(backups.snapshots):
        if other.uuid != mount.snapshot_uuid and mount.saved_as in other.complete_indices:
            why = f"{lives}; {other.ref} holds {mount.saved_as}, perhaps not all of it"
            return IndexCoverage(Backup.UNKNOWN, why=why)
    return IndexCoverage(Backup.NONE, why=lives)


def _with_unread(cover: IndexCoverage, backups: Backups) -> IndexCoverage:
    """A repository that cannot be read may hold a newer snapshot."""
    if cover.backup in (Backup.UNCHANGED, Backup.UNKNOWN):
        return cover
    unread = f"repository {some(backups.unreadable)} could not be read"
    if cover.backup is Backup.WRITTEN:
        return IndexCoverage(cover.backup, cover.snapshot, "; ".join(filter(None, [cover.why, unread])))
    return IndexCoverage(
        Backup.UNKNOWN, why="; ".join(filter(None, [f"no snapshot found, but {unread}", cover.why]))
    )


def backup_note(reader: Reader, name: str) -> str:
    """What a person should know about an index's backup before it is lost."""
    cover = read_covers(reader)[name]
    why = f" ({cover.why})" if cover.why else ""
    if not cover.snapshot:
        return f"NO BACKUP{why}" if cover.backup is Backup.NONE else f"backup unknown{why}"
    taken = cover.snapshot.started_at
    age = f"{show_duration(reader.now - taken)} old" if taken else "of unknown age"
    since = {
        Backup.UNCHANGED: "unchanged since",
        Backup.WRITTEN: "WRITTEN SINCE, so the backup lacks writes",
        Backup.UNKNOWN: "cannot tell whether written since",
    }
    return f"backup {cover.snapshot.ref}, {age}, {since[cover.backup]}{why}"
