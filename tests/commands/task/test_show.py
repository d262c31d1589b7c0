from tests.support.invocations import Invocation, finished_task

INVOCATION = Invocation("{task}", finished_task)
