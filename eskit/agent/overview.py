"""A transcript in a few figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from eskit.agent import events
from eskit.agent.model import Usage
from eskit.agent.transcript import StoredConversation
from eskit.base.text import one_line, some
from eskit.changes import journal

TARGETS_NAMED = 50


@dataclass(frozen=True)
class TranscriptRow:
    id: str
    started_at: datetime
    host: str | None
    model: str
    ended: str  # the last stop reason; `unfinished` while it runs, and after a kill
    steps: int
    tokens: int
    cost_usd: float | None
    changes: int
    question: str  # the first


def targets_of(names: Sequence[str], id: str | None) -> str:
    """For the record of a change, whose summary may only count them."""
    if not names:
        return ""
    rest = f" (`eskit history {id} --json` has all)" if len(names) > TARGETS_NAMED else ""
    return f"Targets: {some(names, TARGETS_NAMED)}{rest}"


def _line(status: str, host: str, summary: str, id: str | None, targets: Sequence[str]) -> str:
    return f"{status} on {host}: {summary} ({id}) {targets_of(targets, id)}".rstrip()


def changes_made(past: StoredConversation) -> list[str]:
    """From the gate's records, and not from the model's words."""
    lines = [_line(r.status, r.host, r.summary, r.id, r.targets) for r in past.conversation.changes]
    entry = journal.of_tool_call(past.conversation.begun) if past.conversation.begun else None
    if entry and entry.sent:
        status = entry.receipt.status if entry.receipt else "unknown"
        intent = entry.intent
        targets = [target.name for target in intent.plan.targets]
        lines.append(_line(status, intent.host, intent.plan.summary, intent.id, targets))
    return lines


def steps_and_usage(past: StoredConversation) -> tuple[int, Usage]:
    replies = [event.reply for _, event in past.events if isinstance(event, events.Replied)]
    handed_on = [event for _, event in past.events if isinstance(event, events.Delegated)]
    steps = sum(r.stop_reason is not None for r in replies) + sum(one.steps for one in handed_on)
    return steps, sum([r.usage for r in replies] + [one.usage for one in handed_on], Usage())


def transcript_row(past: StoredConversation) -> TranscriptRow:
    happened = [event for _, event in past.events if not isinstance(event, events.Resumed)]
    last = happened[-1] if happened else None
    ended = str(last.reason) if isinstance(last, events.Stopped) else "unfinished"
    question = next((one_line(event.text, 80) for event in happened if isinstance(event, events.Said)), "")
    steps, usage = steps_and_usage(past)
    return TranscriptRow(
        id=past.id,
        started_at=past.start.at,
        host=past.start.host,
        model=past.start.model,
        ended=ended,
        steps=steps,
        tokens=usage.tokens,
        cost_usd=usage.cost_usd,
        changes=len(changes_made(past)),
        question=question,
    )
