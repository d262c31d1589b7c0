"""Showing a plan, asking about it, and showing what came of it."""

import gc
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from eskit.base.errors import NobodyToAsk
from eskit.base.sealing import without_seals
from eskit.base.text import inline
from eskit.base.units import parse_duration
from eskit.changes.conditions import Patience, Verdict
from eskit.changes.gate import Decision, Proposal
from eskit.changes.plan import Receipt, Request, Risk
from eskit.cli.render import output
from eskit.cli.render.plan_text import plan_lines

_STATUS = {
    "done": ("Done and verified", "green"),
    "unchanged": ("Nothing to do", None),
    "running": ("Started, not finished", "yellow"),
    "failed": ("Failed", "red"),
    "unknown": ("Outcome unknown", "red"),
}
_LONGEST_BODY = 2000


def request_line(request: Request) -> str:
    body = "" if request.body is None else without_seals(json.dumps(request.body, ensure_ascii=False))
    if len(body) > _LONGEST_BODY:
        body = f"{body[:_LONGEST_BODY]}… (--dry-run --json shows all)"
    return f"{request.method} {request.path} {body}".rstrip()


def show_plan(proposal: Proposal, stream: IO[str], brief: bool = False) -> None:
    for line in plan_lines(proposal, brief):
        output.write(stream, output.wrap(line.text, stream, line.prefix), line.color, line.bold)


def at_terminal() -> bool:
    """Whether a person can both see a question and answer it."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def require_terminal(hint: str) -> None:
    if not at_terminal():
        raise NobodyToAsk("Nothing was changed: there is no terminal to confirm at.", hint)


def read_line(prompt: str) -> str:
    """What the person types. The end of input counts as an empty line."""
    print(inline(prompt), end="", file=sys.stderr, flush=True)
    try:
        typed = sys.stdin.readline()
    except KeyboardInterrupt:
        output.tell("\nInterrupted: this was not confirmed.")
        raise
    if not typed.endswith("\n"):
        output.tell()
        return ""
    return typed.strip()


def ask(proposal: Proposal) -> Decision:
    """The approver at a terminal. Text that is neither yes nor no declines, and is kept as instructions."""
    if sys.stdin.isatty() and sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the plan is no answer to it
    show_plan(proposal, sys.stderr)
    require_terminal("Run it at a terminal, or add --yes. Piped input never confirms.")
    prompt = "Apply this change? [y/N] "
    if proposal.risk is Risk.DESTROY:
        several = len(proposal.plan.targets) > 1
        what = "the number of targets" if several else f"the name of the {proposal.plan.targets[0].kind}"
        prompt = f"Type {what} ({proposal.confirmation}) to confirm: "
    typed = read_line(prompt)
    if proposal.is_confirmed_by(typed):
        return Decision(True)
    return Decision(False, "" if typed.lower() in ("", "n", "no", "y", "yes") else typed)


def agree(proposal: Proposal) -> Decision:
    """The approver behind the person's own --yes."""
    show_plan(proposal, sys.stderr, brief=True)
    return Decision(True)


@contextmanager
def waiting(timeout: str | None = None, no_wait: bool = False) -> Iterator[Patience]:
    """Patience that draws a bar on a terminal, and elsewhere prints a line for each tenth."""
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
                output.tell(inline(f"{summary}: {verdict.detail}"))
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
        yield Patience(seconds, not no_wait, progress)
    finally:
        if bar.task_ids:
            bar.stop()


def show_receipt(receipt: Receipt, stream: IO[str]) -> None:
    verdict, color = _STATUS[receipt.status]
    output.write(stream, output.wrap(f"{verdict}: {receipt.summary}", stream), color)
    for step in receipt.steps:
        if receipt.status != "done" or step.detail:
            text = f"{step.summary}. {step.detail}".strip()
            output.write(stream, output.wrap(text, stream, f"  {step.status:<8} "))
    if receipt.hint:
        output.hint(receipt.hint)
