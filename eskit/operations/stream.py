"""Looking at data streams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from eskit.cluster.expiry import has_lifecycle, retention
from eskit.cluster.indices import Stream, read_indices, read_streams
from eskit.cluster.lifecycle import ILM, ISM, STREAM, read_managed, read_system
from eskit.cluster.reader import Reader, optional
from eskit.data import Listing
from eskit.operations import operation
from eskit.operations.listing import Limit, first
from eskit.operations.selection import split_names
from eskit.plan import Risk
from eskit.text import count, matcher


@dataclass(frozen=True)
class StreamRow:
    name: str
    health: str
    index_count: int
    docs: int | None  # None: a backing index is closed or red
    size_bytes: int | None
    lifecycle: str | None  # the policy, or the stream's own retention
    managed_by: str | None
    write_index: str
    template: str | None


def _lifecycle(cluster: Reader, stream: Stream) -> tuple[str | None, str | None]:
    if optional(read_system, cluster) == ISM:
        standing = optional(read_managed, cluster)
        managed = standing.indices.get(stream.write_index) if standing else None
        return (managed.policy, ISM) if managed else (None, None)
    policy = stream.raw.get("ilm_policy")
    if has_lifecycle(stream) and not (policy and stream.raw.get("prefer_ilm", True)):
        return f"keep {retention(stream.raw['lifecycle']) or 'forever'}", STREAM
    return (policy, ILM) if policy else (None, None)


def _row(cluster: Reader, stream: Stream) -> StreamRow:
    indices = [index for name in stream.indices if (index := read_indices(cluster).get(name))]
    counted = len(indices) == len(stream.indices) and all(index.docs is not None for index in indices)
    return StreamRow(
        stream.name,
        stream.status,
        len(stream.indices),
        sum(index.docs or 0 for index in indices) if counted else None,
        sum(index.size_bytes or 0 for index in indices) if counted else None,
        *_lifecycle(cluster, stream),
        stream.write_index,
        stream.template,
    )


@operation(
    Risk.READ,
    example="eskit stream list 'logs-*'",
    agent=True,
    columns="name health index_count docs size_bytes lifecycle",
)
def stream_list(
    cluster: Reader,
    names: Annotated[Sequence[str], "Names, or patterns with *. Default: all."] = (),
    *,
    hidden: Annotated[bool, "Let patterns match hidden and system streams."] = False,
    limit: Limit = None,
) -> Listing[StreamRow]:
    """List data streams with their size, write index and lifecycle."""
    names = split_names(names)
    matches = matcher(names or ["*"]).match
    found = [stream for name, stream in sorted(read_streams(cluster).items()) if matches(name)]
    rows = [_row(cluster, stream) for stream in found if hidden or not stream.hidden or stream.name in names]
    left_out = len(found) - len(rows)
    notes = [
        f"{count(len(rows), 'data stream')}." if rows else "No data stream matches.",
        f"Left out: {count(left_out, 'hidden stream')} (see --hidden)." if left_out else "",
    ]
    return first(Listing(rows, notes, {"streams": len(rows)}), limit)
