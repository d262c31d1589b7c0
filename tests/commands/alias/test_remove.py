from tests.support.invocations import change

INVOCATION = change("{shop} {orders}", lambda s: s.point_alias(), lambda s: s.point_alias())
