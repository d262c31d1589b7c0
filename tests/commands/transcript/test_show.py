from tests.support.invocations import local, running

INVOCATION = local("--full", running("ai", "How is it?"))
