from tests.support.invocations import Invocation

INVOCATION = Invocation("{node}", code=3)  # the only node is never safe to stop
