from tests.support.invocations import change, lifecycle_replies

INVOCATION = change("daily", lifecycle_replies, only_the_reply_tells=True)
