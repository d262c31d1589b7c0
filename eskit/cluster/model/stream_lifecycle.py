"""The backing and failure indices that data stream lifecycle manages."""

from datetime import datetime
from typing import Any

from eskit.base.errors import EskitError
from eskit.base.units import from_millis
from eskit.cluster.inference.rollover import read_rollovers
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import Stream, read_indices, read_legible_stores, read_legible_streams
from eskit.cluster.model.managed import STREAM, Managed, ManagedIndices, odd_entry, reason_in
from eskit.cluster.readers.reader import ODD_DATA, Reader, optional, parser


def has_lifecycle(stream: Stream) -> bool:
    lifecycle = stream.raw.get("lifecycle")
    return isinstance(lifecycle, dict) and lifecycle.get("enabled", True)


@parser
def read_stream_lifecycle(reader: Reader) -> ManagedIndices:
    """The list of streams says which they are. Their errors need the server's explanation, which no bundle has."""
    if not read_identity(reader).is_elasticsearch(8, 11):
        return ManagedIndices({})
    owners = {
        index["index_name"]: stream
        for stream in read_legible_stores(reader).values()
        for index in stream.raw["indices"]
        if _is_managed(stream, index)
    }
    unread = None
    try:
        entries = _read_explanations(reader) if owners else {}
    except EskitError as error:
        entries, unread = {}, error
    found = {}
    for name, stream in owners.items():
        try:
            if name in entries:
                found[name] = _explained(name, stream, entries[name])
            else:
                rolled_at = _rolled_over_at(reader, stream, name)
                found[name] = Managed(name, STREAM, stream.name, failed=None, aged_from=rolled_at)
        except ODD_DATA:
            found[name] = odd_entry(name, STREAM, stream.name)
    _, gap = read_legible_streams(reader)
    return ManagedIndices(found, gaps=[gap] if gap else [], errors_unread=unread)


@parser
def _read_explanations(reader: Reader) -> dict[str, Any]:
    return dict(reader.get("stream_lifecycle")["indices"])


def _is_managed(stream: Stream, index: dict[str, Any]) -> bool:
    if system := index.get("managed_by"):
        return str(system).lower() == STREAM
    return has_lifecycle(stream) and not (index.get("ilm_policy") and index.get("prefer_ilm", True))


def _explained(name: str, stream: Stream, entry: dict[str, Any]) -> Managed:
    error = entry.get("error") or {}
    if not isinstance(error, dict):  # early versions give only text
        error = {"message": error}
    return Managed(
        index=name,
        system=STREAM,
        policy=stream.name,
        failed=bool(error),
        message=reason_in(error.get("message", "")),
        retries=error.get("retry_count"),
        aged_from=from_millis(entry.get("rollover_date_millis") or entry.get("index_creation_date_millis")),
    )


def _rolled_over_at(reader: Reader, stream: Stream, name: str) -> datetime | None:
    """By the cluster state; else when the next generation was made; else, as the earliest, its own creation."""
    if name == stream.write_index:
        return None
    rollovers = {} if reader.error_of(("rollovers",)) else read_rollovers(reader)
    if recorded := rollovers.get(name):
        return recorded
    following = stream.indices[stream.indices.index(name) + 1]
    numbers = name[-6:], following[-6:]
    is_next = "".join(numbers).isdecimal() and int(numbers[0]) + 1 == int(numbers[1])
    index = (optional(read_indices, reader) or {}).get(following if is_next else name)
    return index.created_at if index else None
