"""Telling an MCP client how far a call has come, if it asked with a progress token."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any, TypeVar

import anyio
from anyio.to_thread import run_sync
from mcp.server import ServerRequestContext

from eskit.changes.conditions import Verdict
from eskit.changes.waiting import WaitOptions

T = TypeVar("T")
LOOK_SECONDS = 0.2
QUIET_SECONDS = 5.0  # a client may give up on a call that says nothing

# Calls overlap, and each one's thread inherits its own value.
_REPORT: ContextVar[Callable[[str], None]] = ContextVar("report")


@contextmanager
def waiting() -> Iterator[WaitOptions]:
    """For work under `reported`."""
    report = _REPORT.get()

    def progress(summary: str, verdict: Verdict) -> None:
        share = "" if verdict.fraction is None else f" ({verdict.fraction:.0%})"
        report(f"{summary}{share}. {verdict.detail}".strip())

    yield WaitOptions(progress=progress)


async def reported(
    context: ServerRequestContext[Any, Any],
    work: Callable[[], T],
    mask: Callable[[str], str],
    first: str = "",
) -> T:
    """Do the work on a thread. The protocol's number must rise, and a step's share can fall, so it counts reports."""
    latest, numbers = first, count(1)

    def report(text: str) -> None:
        nonlocal latest
        latest = text

    async def send() -> None:
        await context.session.report_progress(next(numbers), None, mask(latest) or "Working.")

    async def follow() -> None:
        sent, sent_at = first, anyio.current_time()
        while True:
            await anyio.sleep(LOOK_SECONDS)
            if latest != sent or anyio.current_time() - sent_at >= QUIET_SECONDS:
                sent, sent_at = latest, anyio.current_time()
                await send()

    if first:
        await send()
    _REPORT.set(report)
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(follow)
            result = await run_sync(work)
            tasks.cancel_scope.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return result
