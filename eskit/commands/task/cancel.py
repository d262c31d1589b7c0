"""`eskit task cancel`."""

from eskit.base.errors import Refused
from eskit.base.text import one_line
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.model.server_tasks import read_job
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.shared.tasks import EXAMPLE_TASK, TaskId, one_task, verdict_of
from eskit.registry.declaration import operation


@operation("task cancel", Risk.MODIFY, example=f"eskit task cancel {EXAMPLE_TASK}", agent=True)
def task_cancel(cluster: Reader, id: TaskId) -> Plan:
    """Stop a running task, such as a reindex or a runaway search. What it has done so far stays."""
    job = one_task(cluster, id)
    if job.state != "running":
        return Plan(f"Task {id} has already ended ({job.state}).")
    if not job.cancellable:
        raise Refused(
            f"The server cannot cancel task {id} ({job.action}).", "`eskit task wait` waits for it."
        )
    step = Step(
        f"Cancel task {id}", Request("POST", path("/_tasks/{}/_cancel", id)), expect(task_stopped, id=id)
    )
    target = Target("task", id, note=one_line(f"{job.action} {job.description}", 300))
    return Plan(step.summary, [target], [step], ["What it has written or deleted so far stays so."])


@condition("tasks.stopped")
def task_stopped(reader: Reader, reply: Reply, id: str) -> Verdict:
    job = read_job(reader, id)
    if job and job.state == "running":
        if job.cancelling:
            return Verdict("working", f"Task {id} is cancelled, and has yet to stop.")
        return Verdict("absent", f"Task {id} is still running.")
    if job and job.state != "cancelled":
        return Verdict("failed", f"It ended before it could be cancelled. {verdict_of(job).detail}")
    return Verdict("done", verdict_of(job).detail if job else "")
