"""What the primary shards of each index show of the writes that they have taken."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from eskit.base.errors import EskitError
from eskit.base.units import from_millis
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.settings import read_states
from eskit.cluster.readers.reader import Reader, optional, parser
from eskit.cluster.requests import batches

# A snapshot's metadata holds 1,024 bytes, and eskit's other entries take about 130.
RECORD_BYTES = 850


@dataclass(frozen=True, slots=True)
class Writes:
    """An update or a delete counts as a write, refreshed or not."""

    total: int  # in the index's whole life, by its sequence numbers
    unflushed: int
    since_start: int  # since the primaries started on their nodes
    merged: bool  # likewise
    history: str  # changes when the index is restored or made anew, and so starts other sequence numbers
    translog_at: datetime | None  # nothing was written after this, by the server's clock

    @property
    def mark(self) -> str:
        return f"{self.history}:{self.total}"


@dataclass(frozen=True, slots=True)
class Segments:
    count: int
    size_bytes: int


@parser
def read_shard_writes(reader: Reader) -> dict[str, Writes]:
    """Of each index whose primaries all answered."""
    stats = reader.get("shard_writes").get("indices", {})
    now = optional(_read_clock, reader)  # after the ages, so that no write seems older than it is
    found = {}
    for name, index in read_indices(reader).items():
        primaries = _primaries(stats, name)
        if primaries and len(primaries) == index.primaries:
            found[name] = _sum_up(primaries, now)
    return found


def _primaries(stats: dict[str, Any], name: str) -> list[dict[str, Any]]:
    copies = (copy for shard in stats.get(name, {}).get("shards", {}).values() for copy in shard)
    return [copy for copy in copies if copy["routing"]["primary"] and "seq_no" in copy and "commit" in copy]


def split_mark(mark: str) -> tuple[str, int]:
    """The history, and the number of writes."""
    history, _, total = mark.partition(":")
    return history, int(total)


def read_marks(reader: Reader, names: Iterable[str]) -> dict[str, str]:
    """By index, a word that every write changes. An index that lacks a primary is an error."""
    return {name: mark for batch in batches(names) for name, mark in _read_marks(reader, *batch).items()}


@parser
def _read_marks(reader: Reader, *names: str) -> dict[str, str]:
    stats = reader.get("writes_of", ",".join(names)).get("indices", {})
    states, marks = read_states(reader, names), {}
    for name in names:
        primaries = _primaries(stats, name)
        if name not in states or len(primaries) != int(states[name].settings["index.number_of_shards"]):
            raise EskitError(
                f"Not every primary shard of {name} answered.", "`eskit health report` shows why."
            )
        marks[name] = _sum_up(primaries, None).mark
    return marks


@parser
def _read_clock(reader: Reader) -> datetime | None:
    return from_millis(max(node["timestamp"] for node in reader.get("clock")["nodes"].values()))


def _sum_up(primaries: list[dict[str, Any]], now: datetime | None) -> Writes:
    commits = [copy["commit"]["user_data"] for copy in primaries]
    total = sum(copy["seq_no"]["max_seq_no"] + 1 for copy in primaries)
    flushed = sum(int(commit["max_seq_no"]) + 1 for commit in commits)
    histories = "".join(sorted(commit["history_uuid"] for commit in commits))
    logs = [copy["translog"] for copy in primaries]
    # The age is that of the oldest file, which is the only one while the translog is empty.
    age = timedelta(milliseconds=min(log["earliest_last_modified_age"] for log in logs))
    is_empty = not any(log["operations"] for log in logs)
    return Writes(
        total=total,
        unflushed=total - flushed,
        since_start=sum(sum(copy["indexing"].values()) for copy in primaries),
        merged=any(copy["merges"]["total"] for copy in primaries),
        history=f"{zlib.crc32(histories.encode()):08x}",
        translog_at=now - age if now and is_empty else None,
    )


def read_flushed_segments(reader: Reader, names: Iterable[str]) -> dict[str, Segments]:
    """Those of the primaries, by index."""
    found = (_read_flushed_segments(reader, ",".join(batch)) for batch in batches(names))
    return {name: segments for batch in found for name, segments in batch.items()}


@parser
def _read_flushed_segments(reader: Reader, names: str) -> dict[str, Segments]:
    reply = reader.get("segments", names)
    if reply["_shards"]["failed"]:
        return {}
    found = {}
    for name, index in reply["indices"].items():
        primaries = [
            copy for shard in index["shards"].values() for copy in shard if copy["routing"]["primary"]
        ]
        flushed = [one for copy in primaries for one in copy["segments"].values() if one["committed"]]
        found[name] = Segments(len(flushed), sum(one["size_in_bytes"] for one in flushed))
    return found


def make_record(reader: Reader, names: Iterable[str]) -> str:
    """The write counts of these indices, for a snapshot's metadata: the marks of as many as fit.

    Those written last come first, as the translog can vouch for the others.
    """
    writes = optional(read_shard_writes, reader) or {}
    known = [writes[name] for name in names if name in writes]
    known.sort(key=lambda one: one.translog_at.timestamp() if one.translog_at else float("inf"), reverse=True)
    record = " ".join(one.mark for one in known)
    return record if len(record) <= RECORD_BYTES else record[:RECORD_BYTES].rpartition(" ")[0]


def recorded_total(record: str, writes: Writes) -> int | None:
    for entry in record.split():
        history, _, total = entry.partition(":")
        if history == writes.history and total.isdecimal():
            return int(total)
    return None
