"""Repositories and the snapshots in them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from sys import intern
from typing import Any

from eskit.base.errors import EskitError, ServerError
from eskit.base.text import one_line
from eskit.base.units import from_millis
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.settings import Settings, flatten
from eskit.cluster.readers.reader import Reader, optional, parser

# Lifecycle actions put words such as `shrink-` or `partial-` before the name of a backing index.
_BACKING = re.compile(r"(?:.*-)?\.(?:migrated-)*[df]s-(.+?)(?:-\d{4}\.\d\d\.\d\d)?-\d{6,}")
# ILM names its snapshots DATE-INDEX-POLICY-ID, and ISM ends them with the time.
_BY_ILM = re.compile(r"\d{4}\.\d\d\.\d\d-.+-[\w-]{22}")
_BY_ISM = re.compile(r".+-\d{4}\.\d\d\.\d\d-\d\d:\d\d:\d\d\.\d{3}")


def stream_in_name(index: str) -> str | None:
    """The data stream after which a backing index, or one of a failure store, is named."""
    found = _BACKING.fullmatch(index)
    return found[1] if found else None


@dataclass(frozen=True)
class Repository:
    name: str
    type: str
    uuid: str | None
    settings: Settings

    @property
    def read_only(self) -> bool:
        return self.type == "url" or str(self.settings.get("readonly")).lower() == "true"

    @property
    def location(self) -> str:
        """A folder, a URL, or a bucket and the path in it."""
        keys = ("location", "url", "uri", "path", "bucket", "container", "base_path")
        return "/".join(str(self.settings[key]).rstrip("/") for key in keys if self.settings.get(key))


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
    mark: str | None = None  # tells a snapshot that eskit asked for from any other of the same name
    retires: bool = False  # taken by `index retire`, which then deletes its indices
    record: str = ""  # how many writes its indices had taken: see `shard_writes.make_record`
    feature_of: dict[str, str] = field(default_factory=dict)  # the feature state of each system index
    cluster_uuid: str | None = None  # of the cluster that took it, if eskit asked for it
    may_be_clone: bool = False  # a clone has dates of its own, and the data of an older snapshot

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

    @property
    def is_archive(self) -> bool:
        """Whether it was taken to put indices away, and so says nothing about the regular backups."""
        if len(self.indices) != 1 or self.policy:
            return self.retires
        dated = re.match(rf"\d{{4}}\.\d\d\.\d\d-{re.escape(self.indices[0])}-", self.name)
        return self.retires or bool(dated or _BY_ILM.fullmatch(self.name) or _BY_ISM.fullmatch(self.name))

    @property
    def stream_of(self) -> dict[str, str]:
        """The data stream of each backing index. A snapshot's listing shows that only by their names."""
        found = ((index, stream_in_name(index)) for index in self.indices)
        return {index: stream for index, stream in found if stream and stream in self.streams}


@dataclass(frozen=True)
class SnapshotProgress:
    shards: int
    done_shards: int
    size_bytes: int  # what has to be copied, as far as the server knows yet
    copied_bytes: int
    waiting: list[str]  # indices with a shard that has not begun


@dataclass(frozen=True)
class Backups:
    repositories: dict[str, Repository]
    snapshots: list[Snapshot]  # oldest first
    unreadable: dict[str, EskitError]  # by repository

    @property
    def regular(self) -> list[Snapshot]:
        return [snapshot for snapshot in self.snapshots if not snapshot.is_archive]


@parser
def read_repositories(reader: Reader) -> dict[str, Repository]:
    return {
        name: Repository(name, entry["type"], entry.get("uuid"), flatten(entry.get("settings", {})))
        for name, entry in sorted(reader.get("repositories").items())
    }


def parse_snapshot(repo: str, entry: dict[str, Any]) -> Snapshot:
    metadata = entry.get("metadata") or {}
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
        policy=metadata.get("policy") or metadata.get("sm_policy"),
        mark=metadata.get("planned_at"),
        retires=metadata.get("retires") is True,
        record=str(metadata.get("writes", "")) if metadata.get("taken_by") == "eskit" else "",
        feature_of={
            index: state["feature_name"]
            for state in entry.get("feature_states", ())
            for index in state["indices"]
        },
        cluster_uuid=metadata.get("cluster") if metadata.get("taken_by") == "eskit" else None,
        # A snapshot that was given no metadata lacks the key. A clone has it, empty.
        may_be_clone=entry.get("metadata") == {},
    )


def _pages(reader: Reader, repo: str) -> Iterator[dict[str, Any]]:
    identity = optional(read_identity, reader)
    if not (identity and identity.is_elasticsearch(7, 14)):
        yield reader.get("snapshots", repo)  # OpenSearch has no paging
        return
    page = reader.get("snapshots_first", repo)
    yield page
    seen = set()
    while after := page.get("next"):
        if after in seen:  # a server that repeats a page would be asked for ever
            return
        seen.add(after)
        page = reader.get("snapshots_after", repo, after)
        yield page


def _by_start(snapshot: Snapshot) -> tuple[float, float, bool]:
    """The server's clock for the start ticks five times a second, so two snapshots can share one.

    Where the end is shared too, the complete one is taken for the later: it is usually the second try.
    """
    if not snapshot.started_at:
        return 0, 0, False
    ended = snapshot.ended_at.timestamp() if snapshot.ended_at else float("inf")
    return snapshot.started_at.timestamp(), ended, snapshot.state == "SUCCESS"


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


@parser
def read_snapshot(reader: Reader, repo: str, name: str) -> Snapshot | None:
    """One snapshot, or None if there is none of that name. One that cannot be read is an error."""
    if not reader.live:
        return next((found for found in read_snapshots(reader, repo) if found.name == name), None)
    try:
        entries = reader.get("snapshot", repo, name)["snapshots"]
    except ServerError as error:
        if error.kind != "snapshot_missing_exception":
            raise
        return None
    return next((parse_snapshot(repo, entry) for entry in entries if entry["snapshot"] == name), None)


@parser
def read_progress(reader: Reader, repo: str, name: str) -> SnapshotProgress:
    """How far a running snapshot is. The state in this reply can be wrong, so it is not read."""
    status = reader.get("snapshot_status", repo, name)["snapshots"][0]
    shards, stats = status["shards_stats"], status["stats"]
    size = stats["incremental"]["size_in_bytes"]
    return SnapshotProgress(
        shards=shards["total"],
        done_shards=shards["done"],
        size_bytes=size,
        # The server leaves `processed` out once it equals `incremental`.
        copied_bytes=stats.get("processed", {}).get("size_in_bytes", size),
        waiting=sorted(name for name, of in status["indices"].items() if of["shards_stats"]["initializing"]),
    )


@parser
def _read_contents(reader: Reader, repo: str, name: str) -> dict[str, tuple[int, int]]:
    """The bytes and the primaries of each index in a finished snapshot."""
    if read_identity(reader).is_elasticsearch(7, 13):
        entry = reader.get("snapshot_details", repo, name)["snapshots"][0]
        if details := entry.get("index_details"):
            return {index: (one["size_in_bytes"], one["shard_count"]) for index, one in details.items()}
    # This costs the server one read of the repository for each shard.
    indices = reader.get("snapshot_status", repo, name)["snapshots"][0]["indices"]
    return {
        index: (one["stats"]["total"]["size_in_bytes"], one["shards_stats"]["total"])
        for index, one in indices.items()
    }


def read_sizes(reader: Reader, repo: str, name: str) -> dict[str, int]:
    return {index: size for index, (size, _) in _read_contents(reader, repo, name).items()}


def read_shard_counts(reader: Reader, repo: str, name: str) -> dict[str, int]:
    return {index: shards for index, (_, shards) in _read_contents(reader, repo, name).items()}


@parser
def read_deletions(reader: Reader, repo: str) -> set[str]:
    """The snapshots that the server is deleting, or has queued to delete."""
    found = reader.get("snapshot_deletions").get("snapshot_deletions", {}).get("snapshot_deletions", [])
    return {name for entry in found if entry["repository"] == repo for name in entry["snapshots"]}


@parser
def read_features(reader: Reader) -> list[str]:
    """The names under which the server saves system indices."""
    return sorted(feature["name"] for feature in reader.get("features")["features"])
