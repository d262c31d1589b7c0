from tests.support.invocations import change

INVOCATION = change("{backups}", only_the_reply_tells=True)
