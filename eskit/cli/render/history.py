"""Past changes, each with its requests."""

import sys
from dataclasses import replace

from eskit.base.data import to_json
from eskit.base.text import one_line
from eskit.base.units import show_time
from eskit.changes.past import PastChange
from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output, plans
from eskit.cli.render.results import show_result

SHOWN = 20  # in a terminal, unless --limit says otherwise
_UNDER_STEP = " " * 13  # lines up with the text after a step's status


def _show(change: PastChange, whole: bool) -> None:
    def line(text: str, first: str) -> None:
        output.say(output.wrap(text if whole else one_line(text, 200), sys.stdout, first))

    outcome = f"{change.outcome}, then undone" if change.undone_by else change.outcome
    output.say(f"{change.id}  {outcome}", None if change.outcome == "done" else "yellow", bold=True)
    line(f"{show_time(change.started_at)}, {change.user} on {change.host} through {change.front_end}", "  ")
    line(change.summary, "  ")
    for step in change.steps:
        line(plans.request_line(step.request) if step.request else step.summary, f"    {step.status:<8} ")
        if step.command:
            line(f"$ {step.command}", _UNDER_STEP)
        if step.previous:
            line(f"was: {to_json(step.previous)}", _UNDER_STEP)
        if step.detail:
            line(step.detail, _UNDER_STEP)


def view(invocation: Invocation) -> int:
    options, arguments = invocation.options, invocation.arguments
    if options.json or options.csv:
        show_result(invocation.run(), options)
        return 0
    is_shortened = "limit" not in arguments and sys.stdout.isatty()
    if is_shortened:
        invocation = replace(invocation, arguments=arguments | {"limit": SHOWN + 1})
    changes = invocation.run()
    for place, change in enumerate(changes[:SHOWN] if is_shortened else changes):
        if place:
            output.say()
        _show(change, whole="id" in arguments)
    if is_shortened and len(changes) > SHOWN:
        output.remark(f"These are the newest {SHOWN}. --limit N shows more, and --json or a pipe gives all.")
    if not changes:
        where = f" on {options.host}" if options.host else ""
        output.remark(f"No change has been made through eskit{where}.")
    return 0
