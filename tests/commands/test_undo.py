from tests.support.invocations import change, made_change, reset_cluster

INVOCATION = change("", made_change, reset_cluster)
