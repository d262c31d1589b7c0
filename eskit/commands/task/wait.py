"""`eskit task wait`."""

from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.server_tasks import read_job
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.tasks import verdict_of


@condition("tasks.finished")
def task_finished(reader: Reader, reply: Reply, id: str) -> Verdict:
    if job := read_job(reader, id):
        return verdict_of(job)
    return Verdict("unknown", f"Task {id} is no longer running, and the server kept no result of it.")
