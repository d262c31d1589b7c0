"""Whether a snapshot's names and dates can be taken for those of this cluster's indices."""

from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.snapshots import Snapshot, read_backups, read_repositories
from eskit.cluster.readers.reader import Reader, optional, parser


def may_be_foreign(reader: Reader, snapshot: Snapshot) -> bool:
    """Whether another cluster may have taken it. Only one cluster may write to a repository."""
    identity = optional(read_identity, reader)
    if snapshot.cluster_uuid and identity and identity.uuid:
        return snapshot.cluster_uuid != identity.uuid
    is_read_only = read_repositories(reader)[snapshot.repo].read_only
    return is_read_only and snapshot.uuid not in _in_writable_repositories(reader)


@parser
def read_own_snapshots(reader: Reader) -> list[Snapshot]:
    """Oldest first."""
    return [one for one in read_backups(reader).snapshots if not may_be_foreign(reader, one)]


@parser
def _in_writable_repositories(reader: Reader) -> set[str]:
    backups = read_backups(reader)
    return {one.uuid for one in backups.snapshots if not backups.repositories[one.repo].read_only}


def why_date_is_unreliable(reader: Reader, snapshot: Snapshot) -> str | None:
    """Why its date says nothing of how current its data is."""
    if may_be_foreign(reader, snapshot):
        return "another cluster may have taken that, of its own index of this name"
    if snapshot.may_be_clone:
        return "that looks like a clone, whose data is older than its date"
    return None


def is_named(reader: Reader, snapshot: Snapshot, repo: str | None, name: str | None) -> bool:
    """Whether REPO/NAME is this snapshot. One repository can be registered under several names."""
    if name != snapshot.name:
        return False
    if repo == snapshot.repo:
        return True
    return any(one.uuid == snapshot.uuid and one.repo == repo for one in read_backups(reader).snapshots)
