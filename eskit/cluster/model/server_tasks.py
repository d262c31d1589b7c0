"""One task of the server: how far it is, and how it ended."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from eskit.base.errors import EskitError, ServerError
from eskit.base.units import from_millis
from eskit.cluster.readers.reader import Reader, parser
from eskit.cluster.transport.replies import reason_of

_HANDLED = ("created", "updated", "deleted", "noops", "version_conflicts")


@dataclass(frozen=True)
class Job:
    id: str
    action: str
    description: str
    state: str  # running, done, failed or cancelled
    started_at: datetime | None
    running_seconds: float
    cancellable: bool
    cancelling: bool
    docs_done: int | None
    docs_total: int | None
    failures: list[str]

    @property
    def background(self) -> bool:
        """Monitoring, or a standing duty of the server, such as health-node[c]."""
        return ":monitor/" in self.action or self.action.endswith("[c]")


def parse_job(reply: dict[str, Any]) -> Job:
    task, response = reply["task"], reply.get("response") or {}
    status = response if "total" in response else task.get("status") or {}
    slices = [part for part in status.get("slices", ()) if part]
    reasons = _failures(reply, slices)
    cancelled = task.get("cancelled") or any(part.get("canceled") for part in (status, *slices))
    if not reply["completed"]:
        state = "running"
    elif cancelled:
        state = "cancelled"
    elif reasons:
        state = "failed"
    else:
        state = "done"
    return Job(
        id=f"{task['node']}:{task['id']}",
        action=task["action"],
        description=task.get("description", ""),
        state=state,
        started_at=from_millis(task.get("start_time_in_millis")),
        running_seconds=task.get("running_time_in_nanos", 0) / 1e9,
        cancellable=task.get("cancellable", False),
        cancelling=bool(cancelled) and not reply["completed"],
        docs_done=sum(status.get(key, 0) for key in _HANDLED) if "total" in status else None,
        docs_total=status.get("total"),
        failures=reasons,
    )


def _failures(reply: dict[str, Any], slices: list[dict[str, Any]]) -> list[str]:
    response = reply.get("response") or {}
    shards = response.get("_shards", {})
    failures = [*response.get("failures", ()), *shards.get("failures", ())]
    reasons = [_reason(failure) for failure in failures]
    reasons += [reason_of(part["error"]) for part in (reply, *slices) if part.get("error")]
    reasons += [reason_of(part) for part in slices if "reason" in part]
    if response.get("timed_out"):
        reasons.append("One of its requests timed out.")
    if not reasons and shards.get("failed"):
        reasons.append(f"It failed on {shards['failed']} shards.")
    return reasons


def _reason(failure: dict[str, Any]) -> str:
    where = f"Document {failure['id']}" if "id" in failure else f"Shard {failure.get('shard')}"
    return f"{where}: {reason_of(failure.get('cause') or failure.get('reason'))}"


@parser
def read_job(reader: Reader, id: str) -> Job | None:
    """None if the server knows no such task. It keeps results only with wait_for_completion=false."""
    try:
        reply = reader.get("task", id)
    except ServerError as error:
        if error.status == 404:
            return None
        raise
    job = parse_job(reply)
    if job.state != "running" or "slices" not in (reply["task"].get("status") or {}):
        return job
    return _with_slices(job, _tasks(reader.get("task_slices", id)).values())


def _tasks(reply: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {id: task for node in reply.get("nodes", {}).values() for id, task in node["tasks"].items()}


def _with_slices(job: Job, children: Iterable[dict[str, Any]]) -> Job:
    """The parent of a sliced job counts only the slices that have finished."""
    if job.docs_total is None:
        return job
    parts = [job, *(parse_job({"task": task, "completed": False}) for task in children)]
    done = sum(part.docs_done or 0 for part in parts)
    total = sum(part.docs_total or 0 for part in parts)
    return replace(job, docs_done=done, docs_total=total)


@parser
def read_running_jobs(reader: Reader, action: str = "*") -> list[Job]:
    """The tasks that are no part of another."""
    reply = reader.get("tasks_doing", action)
    if failed := reply.get("node_failures"):
        raise EskitError(
            f"A node did not list its tasks: {reason_of(failed[0])}.", "See `eskit health report`."
        )
    tasks = _tasks(reply)
    children = defaultdict(list)
    for task in tasks.values():
        children[task.get("parent_task_id")].append(task)
    return [
        _with_slices(parse_job({"task": task, "completed": False}), children[id])
        for id, task in tasks.items()
        if task.get("parent_task_id") not in tasks
    ]


def find_job(reader: Reader, action: str, words: str) -> str | None:
    """The id of a running task with these words in its description, for when a reply was lost."""
    return next((job.id for job in read_running_jobs(reader, action) if words in job.description), None)
