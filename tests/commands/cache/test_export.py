from tests.support.invocations import Invocation

INVOCATION = Invocation("{home}/export.zip")
