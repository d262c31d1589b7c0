from tests.support.invocations import Invocation, lifecycle_replies

INVOCATION = Invocation("", lifecycle_replies)
