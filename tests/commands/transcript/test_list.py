from tests.support.invocations import local, running

INVOCATION = local("", running("ai", "How is it?"))
