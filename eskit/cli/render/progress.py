"""Showing how far a wait has come."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from eskit.base.text import inline
from eskit.base.units import parse_duration
from eskit.changes.conditions import Verdict
from eskit.changes.waiting import WaitOptions
from eskit.cli.render import output


@contextmanager
def waiting(timeout: str | None = None, no_wait: bool = False) -> Iterator[WaitOptions]:
    """Wait options that draw a bar on a terminal, and elsewhere print a line for each tenth."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
    from rich.table import Column

    gc.enable()
    seconds = parse_duration(timeout).total_seconds() if timeout else None
    # Only the text gives way on a narrow terminal.
    rest = Column(ratio=1, no_wrap=True, overflow="ellipsis")
    columns = (
        BarColumn(20, table_column=Column(width=20, no_wrap=True)),
        TaskProgressColumn(table_column=Column(width=4, no_wrap=True)),
        TimeRemainingColumn(table_column=Column(width=8, no_wrap=True)),
        TextColumn("{task.description}", markup=False, table_column=rest),
    )
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False, expand=True)
    seen: set[object] = set()

    def progress(summary: str, verdict: Verdict) -> None:
        text = inline(verdict.detail or summary)
        if not output.has_color(sys.stderr):
            stage = (summary, int(10 * (verdict.fraction or 0)), verdict.stalled)
            if stage not in seen:
                output.tell(inline(f"{summary}: {verdict.detail}" if verdict.detail else summary))
            seen.add(stage)
            return
        if summary not in seen:
            seen.add(summary)
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(text, total=None)
            bar.start()
        total = None if verdict.fraction is None else 1
        bar.update(bar.task_ids[0], description=text, total=total, completed=verdict.fraction or 0)

    try:
        yield WaitOptions(seconds, not no_wait, progress)
    finally:
        if bar.task_ids:
            bar.stop()
