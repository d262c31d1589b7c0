from tests.support.invocations import change, work_index

INVOCATION = change("{work}", work_index)
