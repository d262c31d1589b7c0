"""`eskit task list`."""

from dataclasses import replace
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.text import matcher, one_line, some
from eskit.changes.plan import Risk
from eskit.cluster.model.server_tasks import Job, read_running_jobs
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.listing import Limit, first
from eskit.registry.declaration import operation


@operation(
    "task list",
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
