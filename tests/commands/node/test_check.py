"""The tests that take two nodes are in test_drain.py, where they share one cluster."""

from tests.support.invocations import Invocation

INVOCATION = Invocation("{node}", code=3)  # the only node is never safe to stop
