"""Commands that only wait."""

from typing import Annotated, Literal

from eskit.base.text import inline
from eskit.changes.conditions import expect
from eskit.changes.plan import Check, Risk
from eskit.changes.waiting import Waited, watch
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import WAITING, Options
from eskit.cli.render import output
from eskit.cluster.readers.opening import open_reader, verify_cluster_identity
from eskit.cluster.readers.reader import Reader
from eskit.commands.health.wait import status_reached
from eskit.commands.shared.filters import ALL
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.selection import select
from eskit.commands.shared.tasks import EXAMPLE_TASK, TaskId, one_task
from eskit.commands.task.wait import task_finished


def wait_for(reader: Reader, check: Check, summary: str, options: Options, come_back: str) -> int:
    from eskit.cli.render.progress import (
        waiting,  # it loads the gate, which the other health commands do without
    )

    try:
        with waiting(options.timeout) as patience:
            seconds = patience.seconds if reader.live else 0  # a capture never changes
            verdict = watch(reader, check, None, seconds, lambda seen: patience.progress(summary, seen))
    except KeyboardInterrupt:
        output.tell(f"\nThe server goes on. {come_back}")
        raise
    status = {"working": "timeout", "absent": "unknown"}.get(verdict.state, verdict.state)
    if status != "done":
        verify_cluster_identity(reader.again())  # a host that is out of reach has an exit code of its own
    if options.json:
        output.say_json(Waited(status, verdict.detail))
    elif status == "done":
        output.say(inline(verdict.detail))
    if status == "timeout":
        output.complain(f"The wait timed out. {verdict.detail}", come_back)
    elif status != "done":
        output.complain(verdict.detail, "")
    return int(status != "done")


@command("health wait", Risk.READ, example="eskit health wait --status green --timeout 30m", shared=WAITING)
def health_wait(
    options: Options,
    *,
    status: Annotated[Literal["green", "yellow"], "The status to wait for; a better one counts."] = "green",
    nodes: Annotated[int | None, "Also wait until the cluster has at least this many nodes."] = None,
    index: Annotated[list[str] | None, "Watch only these indices or patterns. May be repeated."] = None,
) -> int:
    """Wait until the cluster has a status, as between the restarts of a rolling upgrade.

    Exit 1 when the timeout comes first. With a timeout, a host that is not up yet is waited for too.
    """
    at_least(1, nodes=nodes)
    reader = open_reader(options.one_host())
    if not options.timeout:
        verify_cluster_identity(reader)
    names = [found.name for found in select(reader, index, ALL, must_match=True)] if index else []
    for notice in reader.notices:
        output.remark(notice, "yellow")
    check = expect(status_reached, status=status, nodes=nodes or 1, names=names)
    come_back = "Run this again to wait on; `eskit health report` shows the causes."
    return wait_for(reader, check, f"Wait for {status}", options, come_back)


@command("task wait", Risk.READ, example=f"eskit task wait {EXAMPLE_TASK} --timeout 2h", shared=WAITING)
def task_wait(options: Options, id: TaskId) -> int:
    """Wait for a task of the server to end.

    Exit 1 if it failed, was cancelled, left no result, or the timeout came first.
    """
    reader = open_reader(options.one_host())
    verify_cluster_identity(reader)
    one_task(reader, id)
    come_back = f"`eskit task wait {id}` comes back to it."
    return wait_for(reader, expect(task_finished, id=id), f"Wait for task {id}", options, come_back)
