"""Searchable snapshots: indices whose data is in a repository."""

from dataclasses import dataclass

from eskit.cluster.inference.unseen import read_unseen
from eskit.cluster.model.settings import Settings, read_index_settings, read_states
from eskit.cluster.model.snapshots import Repository
from eskit.cluster.readers.reader import Reader, optional, parser

MOUNT_PREFIXES = ("partial-", "restored-")  # ILM's names for them
_ELASTIC, _OPENSEARCH = "index.store.snapshot.", "index.searchable_snapshot."


@dataclass(frozen=True)
class Mount:
    index: str
    repo: str
    repo_uuid: str | None
    snapshot: str | None
    snapshot_uuid: str | None
    saved_as: str | None  # the index's name in the snapshot

    @property
    def ref(self) -> str:
        return f"{self.repo}/{self.snapshot}" if self.snapshot else self.repo


def mount_of(index: str, settings: Settings) -> Mount | None:
    def setting(elastic: str, opensearch: str) -> str | None:
        return settings.get(_ELASTIC + elastic) or settings.get(_OPENSEARCH + opensearch)

    repo = setting("repository_name", "repository")
    if not repo:
        return None
    return Mount(
        index=index,
        repo=repo,
        repo_uuid=settings.get(f"{_ELASTIC}repository_uuid"),
        snapshot=setting("snapshot_name", "snapshot_id.name"),
        snapshot_uuid=setting("snapshot_uuid", "snapshot_id.uuid"),
        saved_as=settings.get(f"{_ELASTIC}index_name"),
    )


@parser
def read_mounts(reader: Reader) -> list[Mount]:
    settings = dict(read_index_settings(reader))
    if reader.live and reader.host.logs_in:
        # The master shows the settings of an index that the account may not see.
        unseen = [name for name in optional(read_unseen, reader) or () if name.startswith(MOUNT_PREFIXES)]
        settings |= {name: state.settings for name, state in read_states(reader, unseen).items()}
    found = (mount_of(index, own) for index, own in sorted(settings.items()))
    return [mount for mount in found if mount]


def mounted_from(reader: Reader, repo: Repository) -> list[str]:
    """The indices that live in a repository, under whatever name it was registered when they were mounted."""
    return [
        mount.index
        for mount in read_mounts(reader)
        if mount.repo == repo.name or (repo.uuid and mount.repo_uuid == repo.uuid)
    ]
