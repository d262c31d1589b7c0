"""Looking at shards."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from eskit.base.data import Listing, fields_of
from eskit.base.errors import NotFound
from eskit.base.text import count
from eskit.changes.plan import Risk
from eskit.cluster.model.recoveries import read_active_recoveries
from eskit.cluster.model.shards import Explanation, Shard, read_explanation, read_shards
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import Filters, one_index, select
from eskit.registry.declaration import operation


@dataclass(frozen=True, slots=True)
class ShardRow(Shard):
    recovery: str | None  # one that is under way: how far it is, and from where


@operation(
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
    recoveries = {
        (found.index, found.shard, found.node): f"{found.fraction:.0%} from {found.source or 'disk'}"
        for found in (optional(read_active_recoveries, cluster) if busy else None) or ()
    }
    rows = [
        ShardRow(**fields_of(s), recovery=recoveries.get((s.index, s.shard, s.moving_to or s.node)))
        for s in shards
    ]
    by_state = Counter(shard.state.lower() for shard in shards)
    shares = ", ".join(f"{number:,} {name}" for name, number in by_state.most_common())
    note = f"{count(len(rows), 'shard')}: {shares}." if rows else "No shard matches."
    return first(Listing(rows, [note], {"shards": len(rows), "by_state": by_state}), limit)


@operation(Risk.READ, example="eskit shard explain orders 0", agent=True)
def shard_explain(
    cluster: Reader,
    name: Annotated[str | None, "The index. Default: that of the worst shard."] = None,
    shard: Annotated[int | None, "The number of the shard. Default: the worst."] = None,
    *,
    replica: Annotated[bool, "Explain a replica, even if it has started."] = False,
) -> Explanation:
    """Show what each node says about taking a shard.

    It picks an unassigned primary before an unassigned replica. `health report` goes on to the cause.
    """
    if name:
        one_index(cluster, name)
    copies = [s for s in read_shards(cluster) if name in (None, s.index) and shard in (None, s.shard)]
    copies = [s for s in copies if not (replica and s.primary) and (name or s.state == "UNASSIGNED")]
    if not copies:
        message = f"{name} has no such shard." if name else "No shard is unassigned."
        raise NotFound(
            message, "`eskit shard list` shows the shards; name an index to ask about one of them."
        )
    worst = min(copies, key=lambda s: (s.state != "UNASSIGNED", not s.primary, s.index, s.shard))
    return read_explanation(cluster, worst.index, worst.shard, worst.primary)
