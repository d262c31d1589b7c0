"""Recoveries: how each copy of a shard came, or is coming, to its node."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eskit.base.units import from_millis
from eskit.cluster.readers.reader import Reader, parser
from eskit.cluster.requests import batches


@dataclass(frozen=True, slots=True)
class Recovery:
    index: str
    shard: int
    primary: bool
    type: str  # EMPTY_STORE, EXISTING_STORE, PEER, SNAPSHOT or LOCAL_SHARDS
    stage: str
    source: str | None  # a node, or a snapshot as REPO/NAME
    node: str | None
    size_bytes: int
    recovered_bytes: int  # including what was there already
    started_millis: int | None = None
    took_millis: int | None = None

    @property
    def done(self) -> bool:
        return self.stage == "DONE"

    @property
    def fraction(self) -> float:
        return 1.0 if self.done else self.recovered_bytes / (self.size_bytes or 1)


def parse_recoveries(reply: dict[str, Any]) -> list[Recovery]:
    return [_recovery(index, shard) for index, entry in sorted(reply.items()) for shard in entry["shards"]]


def _recovery(index: str, shard: dict[str, Any]) -> Recovery:
    source, size = shard.get("source", {}), shard["index"]["size"]
    return Recovery(
        index=index,
        shard=shard["id"],
        primary=shard["primary"],
        type=shard["type"],
        stage=shard["stage"],
        source=f"{source['repository']}/{source['snapshot']}" if "snapshot" in source else source.get("name"),
        node=shard.get("target", {}).get("name"),
        size_bytes=size["total_in_bytes"],
        recovered_bytes=size["recovered_in_bytes"] + size["reused_in_bytes"],
        started_millis=shard.get("start_time_in_millis"),
        took_millis=shard.get("total_time_in_millis"),
    )


@parser
def read_active_recoveries(reader: Reader) -> list[Recovery]:
    return parse_recoveries(reader.get("active_recoveries"))


@dataclass(frozen=True, slots=True)
class ShardStart:
    """When the last of an index's primaries started on its node, and from what."""

    at: datetime
    from_peer: bool  # one of them moved there, or was a replica first
    repo: str | None
    snapshot: str | None  # the server forgets it when the shard moves or restarts
    saved_as: str | None  # the index's name in the snapshot


@parser
def read_starts(reader: Reader) -> dict[str, ShardStart]:
    starts = {}
    for index, entry in reader.get("starts").items():
        # A promoted replica is still listed as one, and then nothing is known of that primary.
        primaries = [shard for shard in entry["shards"] if shard["primary"]]
        if {shard["id"] for shard in primaries} != {shard["id"] for shard in entry["shards"]}:
            continue
        source: dict[str, str] = next((shard["source"] for shard in primaries if shard.get("source")), {})
        if at := from_millis(max((shard["start_time_in_millis"] for shard in primaries), default=None)):
            from_peer = any(shard["type"] == "PEER" for shard in primaries)
            starts[index] = ShardStart(at, from_peer, *map(source.get, ("repository", "snapshot", "index")))
    return starts


def read_recoveries(reader: Reader, names: Iterable[str]) -> list[Recovery]:
    """The latest recovery of each assigned copy of these indices, finished or not."""
    return [found for batch in batches(names) for found in _read_recoveries(reader, ",".join(batch))]


@parser
def _read_recoveries(reader: Reader, names: str) -> list[Recovery]:
    return parse_recoveries(reader.get("recoveries", names))


def read_primaries(reader: Reader, names: Iterable[str]) -> dict[tuple[str, int], bool]:
    """Whether each primary of these indices has started, by index and shard."""
    found = (_read_primaries(reader, ",".join(batch)) for batch in batches(names))
    return {shard: active for batch in found for shard, active in batch.items()}


@parser
def _read_primaries(reader: Reader, names: str) -> dict[tuple[str, int], bool]:
    return {
        (index, int(number)): shard["primary_active"]
        for index, entry in reader.get("shard_health", names)["indices"].items()
        for number, shard in entry["shards"].items()
    }
