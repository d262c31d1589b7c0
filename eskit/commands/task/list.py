"""The server's tasks: coming back to long work from a new process."""

import re
from dataclasses import replace
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import NotFound, Refused, UsageError
from eskit.base.text import matcher, one_line, some
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Request, Risk, Step, Target, path
from eskit.cluster.model.server_tasks import Job, read_job, read_running_jobs
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.tasks import stopped
from eskit.registry.declaration import operation

TaskId = Annotated[str, "The task, as NODE_ID:NUMBER."]
EXAMPLE = "oTUltX4IQMOUUVeiohTt8A:124"
MOST_FAILURES = 20


def one_task(cluster: Reader, id: str) -> Job:
    if not re.fullmatch(r"[\w-]+:\d{1,18}", id, re.ASCII):
        hint = "`eskit task list` shows the ids. `eskit history` lists the changes that eskit made."
        raise UsageError(f"'{id}' is not a task id, which has the form NODE_ID:NUMBER.", hint)
    if not (job := read_job(cluster, id)):
        hint = "If it has ended, the server kept no result of it. `eskit task list` shows what runs."
        raise NotFound(f"The server knows no task {id}.", hint)
    return job


@operation(
    Risk.READ,
    example="eskit task list --action reindex",
    agent=True,
    cacheable=False,
    columns="id action running_seconds docs_done docs_total description",
)
def task_list(
    cluster: Reader,
    *,
    action: Annotated[str | None, "Only actions with this word, such as reindex or search."] = None,
    limit: Limit = None,
) -> Listing[Job]:
    """List what the server is working on, longest first: reindexes, merges, searches and the like.

    A task's parts are counted into it, and the server's standing tasks and monitoring are left out.
    """
    wanted = matcher([f"*{action or ''}*"]).match
    jobs = [job for job in read_running_jobs(cluster) if wanted(job.action)]
    rows = [replace(job, description=one_line(job.description, 200)) for job in jobs]
    standing = sorted({job.action for job in rows if job.action.endswith("[c]")})
    rows = [job for job in rows if action or not job.background]
    rows.sort(key=lambda job: (job.background, -job.running_seconds))
    notes = [] if rows else [f"No {'such ' if action else ''}task is running."]
    if standing and not action:
        notes.append(f"Left out: the standing {some(standing)} (see --action '*').")
    return first(Listing(rows, notes), limit)


@operation(Risk.READ, example=f"eskit task show {EXAMPLE}", agent=True, cacheable=False)
def task_show(cluster: Reader, id: TaskId) -> Job:
    """Show how far a task is or, once it has ended, how it ended and its first failures."""
    job = one_task(cluster, id)
    rest = len(job.failures) - MOST_FAILURES
    return replace(job, failures=job.failures[:MOST_FAILURES] + [f"and {rest:,} more"] * (rest > 0))


@operation(Risk.MODIFY, example=f"eskit task cancel {EXAMPLE}", agent=True)
def task_cancel(cluster: Reader, id: TaskId) -> Plan:
    """Stop a running task, such as a reindex or a runaway search. What it has done so far stays."""
    job = one_task(cluster, id)
    if job.state != "running":
        return Plan(f"Task {id} has already ended ({job.state}).")
    if not job.cancellable:
        raise Refused(
            f"The server cannot cancel task {id} ({job.action}).", "`eskit task wait` waits for it."
        )
    step = Step(f"Cancel task {id}", Request("POST", path("/_tasks/{}/_cancel", id)), expect(stopped, id=id))
    target = Target("task", id, note=one_line(f"{job.action} {job.description}", 300))
    return Plan(step.summary, [target], [step], ["What it has written or deleted so far stays so."])
