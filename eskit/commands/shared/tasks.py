"""Whether a task of the server has ended, and how."""

from eskit.base.text import count, one_line
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.server_tasks import Job, read_job
from eskit.cluster.readers.reader import Reader

FIRST_REASONS = 3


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


@condition("tasks.finished")
def finished(reader: Reader, reply: Reply, id: str) -> Verdict:
    if job := read_job(reader, id):
        return verdict_of(job)
    return Verdict("unknown", f"Task {id} is no longer running, and the server kept no result of it.")


@condition("tasks.stopped")
def stopped(reader: Reader, reply: Reply, id: str) -> Verdict:
    job = read_job(reader, id)
    if job and job.state == "running":
        if job.cancelling:
            return Verdict("working", f"Task {id} is cancelled, and has yet to stop.")
        return Verdict("absent", f"Task {id} is still running.")
    if job and job.state != "cancelled":
        return Verdict("failed", f"It ended before it could be cancelled. {verdict_of(job).detail}")
    return Verdict("done", verdict_of(job).detail if job else "")
