from tests.support.invocations import Invocation

INVOCATION = Invocation("--sample 1s", may_be_empty=True)
