"""Coming back to the server's work, and waiting for a status."""

from tests.support.invocations import Invocation, finished_task

INVOCATION = Invocation("{task}", finished_task)
