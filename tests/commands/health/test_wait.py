from tests.support.invocations import Invocation

INVOCATION = Invocation("--status yellow --timeout 0.01s")
