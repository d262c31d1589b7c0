"""Whether a refresh reached its shards."""

from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.readers.reader import Reader
from eskit.cluster.transport.replies import reason_of


@condition("refresh.refreshed")
def refreshed(reader: Reader, reply: Reply, primaries: int) -> Verdict:
    if not reply or "_shards" not in reply:
        return Verdict("unknown", "This request leaves no trace by which to tell.")
    shards = reply["_shards"]
    if shards["failed"]:
        reason = some({reason_of(failure.get("reason")) for failure in shards.get("failures", ())}, 1)
        return Verdict("failed", f"{count(shards['failed'], 'shard')} failed. {reason}")
    if shards["successful"] < primaries:
        return Verdict("failed", f"Only {shards['successful']} of {count(primaries, 'shard')} answered.")
    return Verdict("done")
