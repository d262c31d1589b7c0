"""A plan as lines of text. It says each thing once; `--dry-run --json` and the history have every byte."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from eskit.base.diff import Difference
from eskit.base.sealing import unseal, without_seals
from eskit.base.secrets import mask_pasted
from eskit.base.text import count, one_line, some
from eskit.changes.gate import Proposal
from eskit.changes.plan import Step, Target
from eskit.cluster.requests import Request

MOST_ROWS = 20  # of targets, steps, differences or losses, when nobody is asked
LONGEST_VALUE = 400
_MARKS = {"removed": ("-", "red"), "changed": ("~", "yellow"), "added": ("+", "green")}


@dataclass(frozen=True)
class Line:
    text: str
    prefix: str = ""
    color: str | None = None
    bold: bool = False


def plan_lines(proposal: Proposal, brief: bool) -> Iterator[Line]:
    """A brief plan is a record of what was agreed beforehand, so it cuts lists and has no request bodies."""
    plan = proposal.plan
    most = MOST_ROWS if brief else None
    yield Line(f"{plan.summary} [{proposal.risk}]", bold=True)
    yield Line(f"{proposal.host} (cluster {proposal.cluster})", "Host: ")
    yield Line("Targets:")
    yield from map(_target_line, plan.targets[:most])
    yield from _rest(plan.targets, most, "  ", "`eskit history --json` lists all")
    yield Line("Steps:")
    for number, step in enumerate(plan.steps[:most], 1):
        yield from _step_lines(number, step, brief)
    yield from _rest(plan.steps, most, "  ", "`eskit history` lists all")
    if plan.diff:
        yield Line("Before and after:")
        yield from map(difference_line, plan.diff[:most])
        yield from _rest(plan.diff, most, "  ", "--dry-run lists all")
    for note in plan.notes:
        yield Line(note, "Note: ", "yellow")
    losses = list(dict.fromkeys(step.loses for step in plan.steps if step.loses))
    for loss in losses[:most]:
        yield Line(loss, "Lost: ", "red")
    yield from _rest(losses, most, "Lost: ", "of the steps that are not shown")
    for loss in plan.losses:
        yield Line(loss, "Lost: ", "red")


def _rest(rows: Sequence[object], most: int | None, prefix: str, where: str) -> Iterator[Line]:
    if most is not None and len(rows) > most:
        yield Line(f"and {len(rows) - most:,} more ({where})", prefix)


def _target_line(target: Target) -> Line:
    return Line(f"{target.kind} {target.name}" + (f": {target.note}" if target.note else ""), "  - ")


def _step_lines(number: int, step: Step, brief: bool) -> Iterator[Line]:
    yield Line(step.summary, f"  {number}. ")
    if step.request:
        yield Line(_short_request(step.request), "     ")
    if step.command:  # a brief plan often ends in a log
        line = without_seals(step.command.line) if brief else mask_pasted(unseal(step.command.line))
        yield Line(line, "     $ ")
    for request in step.repeats.values():
        yield Line(_short_request(request), "     each pass: ")
    if step.previous:  # then the summary has the new values
        yield Line(_in_words(step.previous), "     now: ")
    elif step.request and step.request.body and not brief:
        body = dict(step.request.body)
        if step.check.name == "snapshots.taken":
            body.pop("metadata", None)  # eskit's own bookkeeping
        parts = [_in_words({key: value}) for key, value in body.items() if value != {}]
        yield Line(", ".join(parts), "     with: ")


def _short_request(request: Request) -> str:
    path, mark, query = request.path.partition("?")
    segments = []
    for segment in path.split("/"):
        names = segment.split(",")
        if len(names) > 3:
            names = [*names[:3], f"…({len(names) - 3:,} more)"]
        segments.append(",".join(names))
    return f"{request.method} {'/'.join(segments)}{mark}{query}"


def difference_line(difference: Difference) -> Line:
    mark, color = _MARKS[difference.change]
    if difference.change == "changed":
        value = f"{_in_words(difference.before)} -> {_in_words(difference.after)}"
    else:
        value = _in_words(difference.after if difference.change == "added" else difference.before)
    return Line(f"{difference.kind} {difference.name}: {value}", f"  {mark} ", color)


def _in_words(value: Any) -> str:
    return one_line(_describe(value), LONGEST_VALUE)


def _describe(value: Any, nested: bool = False) -> str:
    """`type=keyword, meta=(unit=ms)`."""
    if value is None:
        return "not set"
    if isinstance(value, dict):
        if nested and isinstance(value.get("properties"), dict):
            return f"({count(len(value['properties']), 'top-level field')})"
        pairs = ", ".join(f"{key}={_describe(item, True)}" for key, item in value.items())
        return f"({pairs})" if nested or not pairs else pairs
    if isinstance(value, list):
        return f"[{some((_describe(item, True) for item in value), 5)}]"
    return without_seals(value) if value and isinstance(value, str) else json.dumps(value)
