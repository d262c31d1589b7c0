"""Whether a snapshot holds an index, or only an earlier one of its name."""

from dataclasses import replace
from datetime import timedelta

from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.model.shard_writes import read_shard_writes, recorded_total
from eskit.cluster.model.snapshots import Snapshot, read_backups
from eskit.cluster.readers.reader import Reader, optional, parser

# The server dates indices exactly, but snapshots by a clock that ticks every 200 ms, or later under load.
CLOCK_LAG = timedelta(seconds=1)


def predates(snapshot: Snapshot, index: Index | None) -> bool:
    """Whether the snapshot ended before the index was created. Take the index from `read_dated_indices`."""
    return bool(index and index.created_at and snapshot.ended_at and snapshot.ended_at < index.created_at)


@parser
def read_dated_indices(reader: Reader) -> dict[str, Index]:
    """The indices, with none dated after the end of a snapshot in which eskit recorded its writes."""
    indices = dict(read_indices(reader))
    for snapshot in read_backups(reader).snapshots:
        for name in snapshot.indices if snapshot.record else ():
            if name in indices and _is_misdated(reader, snapshot, indices[name]):
                indices[name] = replace(indices[name], created_at=snapshot.ended_at)
    return indices


def _is_misdated(reader: Reader, snapshot: Snapshot, index: Index) -> bool:
    ended, created = snapshot.ended_at, index.created_at
    if not (ended and created and ended < created <= ended + CLOCK_LAG):
        return False
    writes = (optional(read_shard_writes, reader) or {}).get(index.name)
    return writes is not None and recorded_total(snapshot.record, writes) is not None
