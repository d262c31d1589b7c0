from tests.support.invocations import local

INVOCATION = local("test")
