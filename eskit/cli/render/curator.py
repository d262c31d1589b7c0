"""`curator run` as it goes, and its sum."""

import sys
from collections import Counter
from functools import partial
from typing import IO

from eskit.base.text import count, some
from eskit.changes.plan import Receipt
from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output, plans
from eskit.curator.results import FileOutcome, Outcome, Selected


def view(invocation: Invocation) -> int:
    options = invocation.options
    shown: Counter[int | str] = Counter()  # how many of each action's notes
    stream = sys.stdout if options.dry_run and not options.json else sys.stderr
    result: FileOutcome = invocation.run(announce=partial(_announce, stream, shown, options.json))
    if options.json:
        output.say_json(result)
    else:
        _sum_up(result)
    if result.dry_run:
        output.tell("Dry run: nothing was changed.")
    return result.exit_code


def _announce(
    stream: IO[str], shown: Counter[int | str], as_json: bool, event: Selected | Outcome | Receipt
) -> None:
    if isinstance(event, Receipt):
        plans.show_receipt(event, sys.stderr)
        return
    outcome = event.outcome if isinstance(event, Selected) else event
    if outcome.status == "disabled":
        return
    if isinstance(event, Selected):
        _introduce(outcome, stream)
    for note in outcome.notes[shown[outcome.id] :]:
        _line(stream, "Note", note)
    shown[outcome.id] = len(outcome.notes)
    if isinstance(event, Selected):
        return
    for proposal in [] if as_json else outcome.plans:
        plans.show_plan(proposal, stream)
    if outcome.detail and outcome.exit_code:
        _line(sys.stderr, outcome.status.capitalize(), outcome.detail, "red")
    elif outcome.detail:
        _line(stream, "Note", outcome.detail)


def _introduce(outcome: Outcome, stream: IO[str]) -> None:
    heading = f"Action {outcome.id}: {outcome.action}. {outcome.description}".strip()
    output.write(stream, output.wrap(heading, stream), bold=True)
    if outcome.targets:
        _line(stream, "Selected", f"{len(outcome.targets):,}: {some(outcome.targets, 10)}")
    for refusal in outcome.refused:
        _line(stream, "Refused", f"{refusal.name}: {refusal.reason}.", "yellow")
    if earlier := outcome.may_change_after:
        which = f"action{'s' if earlier[1:] else ''} {some(map(str, earlier), 10)}"
        _line(stream, "Note", f"This could change: a real run selects after {which}.", "yellow")


def _line(stream: IO[str], label: str, text: str, color: str | None = None) -> None:
    output.write(stream, output.wrap(text, stream, f"  {label:<9}"), color)


def _sum_up(result: FileOutcome) -> None:
    output.tell()
    for outcome in result.actions:
        parts = [f"Action {outcome.id} ({outcome.action}): {outcome.status}"]
        parts += [count(len(outcome.targets), "target")] if outcome.targets else []
        parts += [f"{len(outcome.refused):,} refused"] if outcome.refused else []
        parts += [f"change {some(str(one.id) for one in outcome.changes)}"] if outcome.changes else []
        output.say(output.wrap(", ".join(parts), sys.stdout), "red" if outcome.exit_code else None)
