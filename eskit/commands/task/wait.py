"""`eskit task wait`."""

from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Risk
from eskit.changes.waiting import Waited
from eskit.cluster.model.server_tasks import read_job
from eskit.cluster.readers.opening import verify_cluster_identity
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.tasks import EXAMPLE_TASK, TaskId, one_task, verdict_of
from eskit.commands.shared.waits import Timeout, wait_until
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation


@operation(
    "task wait",
    Risk.READ,
    example=f"eskit task wait {EXAMPLE_TASK} --timeout 2h",
    agent=True,
    view="waiting",
    options=(),
)
def task_wait(caller: Caller, id: TaskId, *, timeout: Timeout = None) -> Waited:
    """Wait for a task of the server to end.

    Exit 1 if it failed, was cancelled, left no result, or the timeout came first.
    """
    reader = caller.open_reader()
    verify_cluster_identity(reader)
    one_task(reader, id)
    come_back = f"`eskit task wait {id}` comes back to it."
    return wait_until(caller, reader, expect(task_finished, id=id), timeout, f"Wait for task {id}", come_back)


@condition("tasks.finished")
def task_finished(reader: Reader, reply: Reply, id: str) -> Verdict:
    if job := read_job(reader, id):
        return verdict_of(job)
    return Verdict("unknown", f"Task {id} is no longer running, and the server kept no result of it.")
