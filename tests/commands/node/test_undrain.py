"""The tests that take two nodes are in test_drain.py, where they share one cluster."""

from tests.support.invocations import EXCLUDED, change, cluster_has, reset_cluster

INVOCATION = change("{node}", lambda s: cluster_has({EXCLUDED: s.names["node"]})(s), reset_cluster)
