"""`eskit shard explain`."""

from typing import Annotated

from eskit.base.errors import NotFound
from eskit.changes.plan import Risk
from eskit.cluster.model.shards import Explanation, read_explanation, read_shards
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.selection import one_index
from eskit.registry.declaration import operation


@operation("shard explain", Risk.READ, example="eskit shard explain orders 0", agent=True)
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
