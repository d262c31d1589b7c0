from tests.support.invocations import Invocation

INVOCATION = Invocation()
