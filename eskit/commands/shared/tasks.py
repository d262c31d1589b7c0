"""Naming a task of the server, and judging how far it is."""

import re
from typing import Annotated

from eskit.base.errors import NotFound, UsageError
from eskit.base.text import count, one_line
from eskit.changes.conditions import Verdict
from eskit.cluster.model.server_tasks import Job, read_job
from eskit.cluster.readers.reader import Reader

FIRST_REASONS = 3
TaskId = Annotated[str, "The task, as NODE_ID:NUMBER."]
EXAMPLE_TASK = "oTUltX4IQMOUUVeiohTt8A:124"


def verdict_of(job: Job) -> Verdict:
    progress = ""
    if job.docs_total is not None:
        progress = f" {job.docs_done:,} of {count(job.docs_total, 'document')} done."
    if job.state == "running":
        fraction = (job.docs_done or 0) / job.docs_total if job.docs_total else None
        return Verdict("working", f"Task {job.id} is running.{progress}", fraction)
    if job.state == "done":
        return Verdict("done", f"Task {job.id} finished.{progress}")
    if job.state == "cancelled":
        return Verdict("failed", f"Task {job.id} was cancelled.{progress}")
    reasons = " ".join(f"{one_line(reason, 400).rstrip('.')}." for reason in job.failures[:FIRST_REASONS])
    return Verdict("failed", f"Task {job.id} had {count(len(job.failures), 'failure')}.{progress} {reasons}")


def one_task(cluster: Reader, id: str) -> Job:
    if not re.fullmatch(r"[\w-]+:\d{1,18}", id, re.ASCII):
        hint = "`eskit task list` shows the ids. `eskit history` lists the changes that eskit made."
        raise UsageError(f"'{id}' is not a task id, which has the form NODE_ID:NUMBER.", hint)
    job = read_job(cluster, id)
    if not job:
        hint = "If it has ended, the server kept no result of it. `eskit task list` shows what runs."
        raise NotFound(f"The server knows no task {id}.", hint)
    return job
