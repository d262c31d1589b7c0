"""Whether a refresh reached its shards."""

from eskit.cluster.reader import Reader
from eskit.cluster.replies import reason_of
from eskit.outcomes import Reply, Verdict, acknowledged
from eskit.text import count


def refreshed(reader: Reader, reply: Reply, primaries: int) -> Verdict:
    if reply is None:
        return acknowledged(reply)
    shards = reply["_shards"]
    if shards["failed"]:
        reason = reason_of(next(iter(shards.get("failures", ())), {}).get("reason"))
        return Verdict("failed", f"{count(shards['failed'], 'shard')} failed. {reason}")
    if shards["successful"] < primaries:
        return Verdict("failed", f"Only {shards['successful']} of {count(primaries, 'shard')} answered.")
    return Verdict("done")
