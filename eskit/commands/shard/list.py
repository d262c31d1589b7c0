"""`eskit shard list`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from eskit.base.data import Listing, fields_of
from eskit.base.text import count
from eskit.changes.plan import Risk
from eskit.cluster.model.recoveries import read_active_recoveries
from eskit.cluster.model.shards import Shard, read_shards
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.filters import Filters
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import select
from eskit.registry.declaration import operation


@dataclass(frozen=True, slots=True)
class ShardRow(Shard):
    recovery: str | None  # one that is under way: how far it is, and from where


@operation(
    "shard list",
    Risk.READ,
    example="eskit shard list --state unassigned",
    agent=True,
    columns="index shard primary state size_bytes node recovery",
)
def shard_list(
    cluster: Reader,
    names: Annotated[Sequence[str], "Index names, or patterns with *. Default: all, the hidden too."] = (),
    *,
    state: Annotated[
        Literal["started", "unassigned", "initializing", "relocating"] | None, "Only shards in this state."
    ] = None,
    node: Annotated[str | None, "Only shards on this node."] = None,
    sort: Annotated[
        Literal["name", "size"], "The order. By name, those that have not started come first."
    ] = "name",
    limit: Limit = None,
) -> Listing[ShardRow]:
    """List shards with their state, size and node, and the progress of recoveries under way."""
    chosen = {index.name for index in select(cluster, names, Filters(hidden=True))} if names else None
    shards = [
        s for s in read_shards(cluster) if (chosen is None or s.index in chosen) and node in (None, s.node)
    ]
    shards = [shard for shard in shards if state in (None, shard.state.lower())]
    if sort == "size":
        shards.sort(key=lambda shard: -(shard.size_bytes or 0))
    else:
        shards.sort(key=lambda shard: (shard.state == "STARTED", shard.index, shard.shard, not shard.primary))
    busy = any(shard.state in ("INITIALIZING", "RELOCATING") for shard in shards)
    active = optional(read_active_recoveries, cluster) if busy else None
    recoveries = {
        (found.index, found.shard, found.node): f"{found.fraction:.0%} from {found.source or 'disk'}"
        for found in active or ()
    }
    rows = [
        ShardRow(**fields_of(s), recovery=recoveries.get((s.index, s.shard, s.moving_to or s.node)))
        for s in shards
    ]
    by_state = Counter(shard.state.lower() for shard in shards)
    shares = ", ".join(f"{number:,} {name}" for name, number in by_state.most_common())
    note = f"{count(len(rows), 'shard')}: {shares}." if rows else "No shard matches."
    return first(Listing(rows, [note], {"shards": len(rows), "by_state": by_state}), limit)
