from tests.support.invocations import local, running

INVOCATION = local("", running("cache", "refresh"))
