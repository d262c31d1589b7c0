from tests.support.invocations import change, lost_shard

INVOCATION = change("", lost_shard)
