from tests.support.invocations import change

INVOCATION = change("{new} --replicas 0")
