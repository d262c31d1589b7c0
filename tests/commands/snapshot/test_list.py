from tests.support.invocations import Invocation

INVOCATION = Invocation(may_be_empty=True)
