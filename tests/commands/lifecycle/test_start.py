from tests.support.invocations import change, lifecycle_replies

INVOCATION = change("", lambda s: lifecycle_replies(s, ilm="STOPPED"))
