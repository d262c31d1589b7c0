from tests.support.invocations import change, lost_shard

INVOCATION = change("{orders} 0 --empty-on {node}", lost_shard)
