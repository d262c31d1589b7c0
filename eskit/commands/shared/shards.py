"""Whether shards have found a node."""

from eskit.base.text import count
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.shards import read_explanation, read_shards
from eskit.cluster.readers.reader import Reader


@condition("shards.assigned")
def shards_assigned(reader: Reader, reply: Reply, copies: list[tuple[str, int, bool]]) -> Verdict:
    """`copies` holds the index, the number, and whether it is the primary."""
    wanted = {tuple(copy) for copy in copies}
    waiting = [s for s in read_shards(reader) if (s.index, s.shard, s.primary) in wanted and not s.active]
    if not waiting:
        return Verdict("done")
    if all(shard.state == "UNASSIGNED" for shard in waiting):
        first = waiting[0]
        found = read_explanation(reader, first.index, first.shard, first.primary)
        if found.hopeless:
            return Verdict("failed" if reply else "absent", f"{first.index} is still unassigned: {found.why}")
    return Verdict(
        "working", f"{count(len(waiting), 'shard')} to go.", max(1 - len(waiting) / len(wanted), 0)
    )
