from tests.support.invocations import change

INVOCATION = change("{orders}", only_the_reply_tells=True)
