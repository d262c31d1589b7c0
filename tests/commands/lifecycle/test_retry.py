from tests.support.invocations import change, lifecycle_replies

INVOCATION = change("{orders}", lifecycle_replies)
