"""A change in the journal, as `history` gives it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eskit.base.sealing import without_seals
from eskit.changes.journal import Entry
from eskit.changes.plan import Risk
from eskit.cluster.requests import Request


@dataclass(frozen=True)
class PastStep:
    summary: str
    request: Request | None
    previous: dict[str, Any]
    status: str
    detail: str
    command: str | None = None  # only its program, since any other word may be a secret


@dataclass(frozen=True)
class PastChange:
    id: str
    started_at: datetime
    user: str
    host: str
    front_end: str
    operation: str
    summary: str
    risk: Risk
    targets: list[str]
    outcome: str  # a receipt's status, or `unfinished`
    undone_by: str | None
    steps: list[PastStep]


def describe_change(entry: Entry) -> PastChange:
    intent = entry.intent
    numbered = [(str(number), step) for number, step in enumerate(intent.plan.steps)]
    reversals = [(f"undo-{key}", step.undo) for key, step in reversed(numbered) if step.undo]
    steps = []
    for key, step in (*numbered, *(pair for pair in reversals if pair[0] in entry.sent)):
        status, detail = ("unknown", "Sent; no result was seen.") if key in entry.sent else ("skipped", "")
        if result := entry.results.get(key):
            status, detail = result.status, result.detail
        summary = f"Roll back: {step.summary}" if key.startswith("undo-") else step.summary
        command = without_seals(step.command.line) if step.command else None
        steps.append(PastStep(summary, step.request, step.previous, status, detail, command))
    return PastChange(
        id=intent.id,
        started_at=intent.started_at,
        user=intent.user,
        host=intent.host,
        front_end=intent.origin.front_end,
        operation=intent.call.operation,
        summary=intent.plan.summary,
        risk=intent.risk,
        targets=[target.name for target in intent.plan.targets],
        outcome=entry.receipt.status if entry.receipt else "unfinished",
        undone_by=entry.undone_by,
        steps=steps,
    )
