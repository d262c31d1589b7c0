"""`eskit task show`."""

from dataclasses import replace

from eskit.changes.plan import Risk
from eskit.cluster.model.server_tasks import Job
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.tasks import EXAMPLE_TASK, TaskId, one_task
from eskit.registry.declaration import operation

MOST_FAILURES = 20


@operation("task show", Risk.READ, example=f"eskit task show {EXAMPLE_TASK}", agent=True, cacheable=False)
def task_show(cluster: Reader, id: TaskId) -> Job:
    """Show how far a task is or, once it has ended, how it ended and its first failures."""
    job = one_task(cluster, id)
    rest = len(job.failures) - MOST_FAILURES
    failures = job.failures[:MOST_FAILURES]
    if rest > 0:
        failures.append(f"and {rest:,} more")
    return replace(job, failures=failures)
