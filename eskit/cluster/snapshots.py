"""Repositories and the snapshots in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from sys import intern
from typing import Any

from eskit.cluster.identity import read_identity
from eskit.cluster.reader import Reader, optional, parser
from eskit.cluster.settings import Settings, flatten
from eskit.errors import EskitError
from eskit.text import one_line
from eskit.units import from_millis


@dataclass(frozen=True)
class Repository:
    name: str
    type: str
    uuid: str | None
    settings: Settings

    @property
    def read_only(self) -> bool:
        return self.type == "url" or str(self.settings.get("readonly")).lower() == "true"


@dataclass(frozen=True, slots=True)
class Snapshot:
    repo: str
    name: str
    uuid: str
    state: str  # SUCCESS, PARTIAL, FAILED, IN_PROGRESS or INCOMPATIBLE
    started_at: datetime | None  # diagnostic bundles have no dates
    ended_at: datetime | None
    indices: tuple[str, ...]
    streams: tuple[str, ...]
    shards: int | None
    failed_shards: int | None
    failures: dict[str, str]  # a reason for each index that has a failed shard
    reason: str | None
    global_state: bool | None
    policy: str | None

    @property
    def ref(self) -> str:
        return f"{self.repo}/{self.name}"

    @property
    def complete_indices(self) -> tuple[str, ...]:
        """Those of which every shard is known to be here."""
        if self.state == "SUCCESS":
            return self.indices
        if self.state == "PARTIAL" and self.failures:
            return tuple(index for index in self.indices if index not in self.failures)
        return ()


@dataclass(frozen=True)
class Backups:
    repositories: dict[str, Repository]
    snapshots: list[Snapshot]  # oldest first
    unreadable: dict[str, EskitError]  # by repository


@parser
def read_repositories(reader: Reader) -> dict[str, Repository]:
    return {
        name: Repository(name, entry["type"], entry.get("uuid"), flatten(entry.get("settings", {})))
        for name, entry in sorted(reader.get("repositories").items())
    }


def parse_snapshot(repo: str, entry: dict[str, Any]) -> Snapshot:
    return Snapshot(
        repo=repo,
        name=entry["snapshot"],
        uuid=entry["uuid"],
        state=entry.get("state") or "UNKNOWN",
        started_at=from_millis(entry.get("start_time_in_millis")),
        ended_at=from_millis(entry.get("end_time_in_millis")),
        indices=tuple(map(intern, entry.get("indices", ()))),
        streams=tuple(entry.get("data_streams", ())),
        shards=entry.get("shards", {}).get("total"),
        failed_shards=entry.get("shards", {}).get("failed"),
        failures={
            failed["index"]: one_line(failed.get("reason") or "") for failed in entry.get("failures", ())
        },
        reason=entry.get("reason"),
        global_state=entry.get("include_global_state"),
        policy=(entry.get("metadata") or {}).get("policy"),
    )


def _pages(reader: Reader, repo: str) -> Iterator[dict[str, Any]]:
    identity = optional(read_identity, reader)
    if not (identity and identity.is_elasticsearch(7, 14)):
        yield reader.get("snapshots", repo)  # OpenSearch has no paging
        return
    page, seen = reader.get("snapshots_first", repo), set()
    yield page
    while (after := page.get("next")) and after not in seen:
        seen.add(after)
        page = reader.get("snapshots_after", repo, after)
        yield page


def _by_start(snapshot: Snapshot) -> float:
    return snapshot.started_at.timestamp() if snapshot.started_at else 0


@parser
def read_snapshots(reader: Reader, repo: str) -> list[Snapshot]:
    """Oldest first."""
    entries = (entry for page in _pages(reader, repo) for entry in page["snapshots"])
    return sorted((parse_snapshot(repo, entry) for entry in entries), key=_by_start)


@parser
def read_backups(reader: Reader) -> Backups:
    """The snapshots of every repository. One that cannot be read does not hide the others."""
    repositories = read_repositories(reader)
    unreadable: dict[str, EskitError] = {}

    def listing(repo: str) -> list[Snapshot]:
        try:
            return read_snapshots(reader, repo)
        except EskitError as error:
            unreadable[repo] = error
            return []

    snapshots = [snapshot for found in reader.each(listing, repositories) for snapshot in found]
    return Backups(repositories, sorted(snapshots, key=_by_start), dict(sorted(unreadable.items())))
