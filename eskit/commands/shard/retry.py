"""`eskit shard retry`."""

from eskit.base.text import count, some
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Risk, Step
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request
from eskit.commands.shared.cluster_settings import whole_cluster
from eskit.commands.shared.shards import shards_assigned
from eskit.registry.declaration import operation


@operation("shard retry", Risk.MODIFY, example="eskit shard retry", agent=True)
def shard_retry(cluster: Reader) -> Plan:
    """Try again to allocate every shard in the cluster that has used up its retries.

    Use it once the cause of the failures is gone.
    """
    failed = [
        s
        for s in read_shards(cluster)
        if s.state == "UNASSIGNED" and s.unassigned_reason == "ALLOCATION_FAILED"
    ]
    if not failed:
        return Plan("No shard has failed its allocation.")
    names = sorted({shard.index for shard in failed})
    copies = sorted({(shard.index, shard.shard, shard.primary) for shard in failed})
    request = Request("POST", "/_cluster/reroute?retry_failed=true&filter_path=acknowledged")
    step = Step(
        f"Retry {count(len(failed), 'shard')} of {some(names)}",
        request,
        expect(shards_assigned, copies=copies),
    )
    return Plan("Retry failed allocations", [whole_cluster(cluster)], [step])
