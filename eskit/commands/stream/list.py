"""`eskit stream list`: looking at data streams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import EskitError
from eskit.base.text import count, matcher, some
from eskit.changes.plan import Risk
from eskit.cluster.inference.expiry import retention
from eskit.cluster.model.indices import Stream, read_indices, read_legible_streams
from eskit.cluster.model.lifecycle import NoLifecycle, read_managed, read_system
from eskit.cluster.model.managed import ILM, ISM, STREAM
from eskit.cluster.model.stream_lifecycle import has_lifecycle
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import split_names
from eskit.registry.declaration import operation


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
    failure_indices: list[str]  # the failure store, which the counts above leave out
    failure_docs: int | None
    failure_size_bytes: int | None


@operation(
    "stream list",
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
    streams, gap = read_legible_streams(cluster)
    found = [stream for name, stream in sorted(streams.items()) if matches(name)]
    rows = [_row(cluster, stream) for stream in found if hidden or not stream.hidden or stream.name in names]
    failing = [row.name for row in rows if row.failure_docs]
    left_out = len(found) - len(rows)
    notes = [
        f"{count(len(rows), 'data stream')}." if rows or gap else "No data stream matches.",
        f"Left out: {count(left_out, 'hidden stream')} (see --hidden)." if left_out else "",
        f"Rejected documents are in the failure store of {some(failing)}." if failing else "",
    ]
    listing = Listing(rows, [*notes, gap], {"streams": len(rows)})
    listing.exit_code = int(bool(gap))
    return first(listing, limit)


def _lifecycle(cluster: Reader, stream: Stream) -> tuple[str | None, str | None]:
    if optional(read_system, cluster) == ISM:
        try:
            managed = read_managed(cluster).indices.get(stream.write_index)
        except NoLifecycle:
            return None, None
        except EskitError as error:
            cluster.unread.setdefault(error.message, "which streams ISM manages")
            return "unknown", None
        return (managed.policy, ISM) if managed else (None, None)
    policy = stream.raw.get("ilm_policy")
    if has_lifecycle(stream) and not (policy and stream.raw.get("prefer_ilm", True)):
        return f"keep {retention(stream.raw['lifecycle']) or 'forever'}", STREAM
    return (policy, ILM) if policy else (None, None)


def _contents(cluster: Reader, names: list[str]) -> tuple[int | None, int | None]:
    """The documents and the bytes, each unknown if it is so for any of the indices."""
    indices = [read_indices(cluster).get(name) for name in names]
    docs = [index.docs if index and index.is_counted else None for index in indices]
    sizes = [index.size_bytes if index and index.health != "red" else None for index in indices]
    return _total(docs), _total(sizes)


def _total(values: list[int | None]) -> int | None:
    return None if None in values else sum(filter(None, values))


def _row(cluster: Reader, stream: Stream) -> StreamRow:
    failures = stream.failures.indices if stream.failures else []
    return StreamRow(
        stream.name,
        stream.status,
        len(stream.indices),
        *_contents(cluster, stream.indices),
        *_lifecycle(cluster, stream),
        stream.write_index,
        stream.template,
        failures,
        *_contents(cluster, failures),
    )
