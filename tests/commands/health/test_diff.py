from tests.support.invocations import Invocation, running

INVOCATION = Invocation("", running("health", "report"))
