"""The receipt of a run: how it ended, and what a person can do next."""

from dataclasses import dataclass, replace
from typing import Any

from eskit.base.errors import EskitError, ServerError
from eskit.base.text import some
from eskit.changes.journal import Entry
from eskit.changes.plan import Receipt, StepResult


@dataclass
class Ending:
    """What a run knows beyond its steps' results."""

    error: EskitError | None = None  # why a request was turned away
    running: bool = False  # the wait ended with the server still at work
    settled: bool = False  # looking again would show no more
    rewound: bool = False  # its cutover was taken back

    @property
    def is_final(self) -> bool:
        return self.settled and not self.rewound


def status_of(results: list[StepResult]) -> Any:
    return results[-1].status if results[-1].status in ("done", "failed") else "unknown"


def make_receipt(
    entry: Entry,
    end: Ending,
    results: list[StepResult],
    undone: list[StepResult],
    exit_code: int,
    waits: bool,
) -> Receipt:
    """`exit_code` is 0 unless the run was interrupted."""
    intent = entry.intent
    status = status_of(results)
    hint = f"`eskit resume {intent.id}` looks again and goes on."
    if end.is_final and not exit_code:
        hint = f"Looking again will show no more. {entry.start_over_advice}"
    if status == "done":
        hint = intent.plan.shortfall
        exit_code = exit_code or (1 if intent.plan.shortfall else 0)
    elif end.running and not exit_code and not end.rewound:
        status, exit_code = "running", 1 if waits else 0
        is_local = intent.plan.steps[len(results) - 1].command
        hint = f"{'The work goes on' if is_local else 'The server goes on working'}. {hint}"
        if any(step.request or step.command for step in intent.plan.steps[len(results) :]):
            hint += " Until you run that, the skipped steps do not happen."
    else:
        nothing_done = not any(map(entry.may_have_acted, entry.sent))
        exit_code = exit_code or (end.error.exit_code if end.error and nothing_done else 1)
        hint = _way_out(entry, end, status, undone, hint)
    skipped = [StepResult(step.summary, "skipped") for step in intent.plan.steps[len(results) :]]
    rolled_back = [replace(result, summary=f"Roll back: {result.summary}") for result in undone]
    return Receipt(
        id=intent.id,
        host=intent.host,
        operation=intent.call.operation,
        summary=intent.plan.summary,
        status=status,
        targets=[target.name for target in intent.plan.targets],
        steps=[*results, *skipped, *rolled_back],
        hint=hint,
        exit_code=exit_code,
        pause_seconds=entry.cutover.pause_seconds,
        rewound=end.rewound,
        _error_kind=end.error.kind if isinstance(end.error, ServerError) else "",
    )


def _way_out(entry: Entry, end: Ending, status: str, undone: list[StepResult], go_on: str) -> str:
    resume, undo = f"`eskit resume {entry.intent.id}`", f"`eskit undo {entry.intent.id}`"
    if any(result.status != "done" for result in undone):
        return f"Not all was rolled back. {undo} tries again."
    if end.rewound:
        state = "It has moved no alias, and holds up no writes."
        return f"{state} {resume} tries again, and {undo} rolls it all back."
    if entry.cutover.is_paused:
        lift = f"Writes may still be refused. {undo} lifts the block."
        return lift if status == "failed" else f"{lift} {resume} looks again and goes on."
    if status == "failed" or undone:
        return end.error.hint if end.error else ""
    standing = some(_reversible(entry))
    if not standing:
        return go_on
    if end.settled and entry.has_done_steps_to_undo:
        return f"{go_on} What still stands: {standing}."
    return f"{go_on} Or {undo} rolls back what still stands: {standing}."


def _reversible(entry: Entry) -> list[str]:
    """The steps that an undo could reverse, less those that the job has itself cleared away."""
    done = [key for key, result in entry.results.items() if result.status == "done"]
    cleared = entry.cleared
    return [
        step.summary if key in done else f"{step.summary} (unconfirmed)"
        for key, step in entry.standing.items()
        if step.undo and step.undo.request and key not in cleared
    ]
