from tests.support.invocations import Invocation, lifecycle_replies

INVOCATION = Invocation("{nightly}", lifecycle_replies)
