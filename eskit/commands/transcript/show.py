"""`transcript list` and `transcript show`."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Annotated

from eskit.agent import events, transcript
from eskit.agent.events import Event
from eskit.agent.model import Usage
from eskit.agent.transcript import Past
from eskit.base.data import Listing, fields_of
from eskit.base.errors import EskitError, UsageError
from eskit.base.text import one_line
from eskit.base.units import show_time
from eskit.changes import journal
from eskit.changes.plan import Risk
from eskit.cli.framework import reading
from eskit.cli.framework.advice import review
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.render import output, plans
from eskit.cli.render.ai_screen import call_line, spent
from eskit.cli.render.report import fenced, markdown_text
from eskit.commands.shared.listing import at_least


@dataclass(frozen=True)
class Overview:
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


@dataclass(frozen=True)
class Moment:
    at: datetime
    what: str
    text: str


def _changes(past: Past) -> list[str]:
    """From the gate's records, and not from the model's words."""
    lines = [f"{r.status} on {r.host}: {r.summary} ({r.id})" for r in past.conversation.changes]
    entry = journal.of_tool_call(past.conversation.begun) if past.conversation.begun else None
    if entry and entry.sent:
        status, intent = entry.receipt.status if entry.receipt else "unknown", entry.intent
        lines.append(f"{status} on {intent.host}: {intent.plan.summary} ({intent.id})")
    return lines


def _used(past: Past) -> tuple[int, Usage]:
    replies = [event.reply for _, event in past.events if isinstance(event, events.Replied)]
    return sum(r.stop_reason is not None for r in replies), sum((r.usage for r in replies), Usage())


def _overview(past: Past) -> Overview:
    happened = [event for _, event in past.events if not isinstance(event, events.Resumed)]
    ended = next((str(e.reason) for e in happened[-1:] if isinstance(e, events.Stopped)), "unfinished")
    question = next((one_line(event.text, 80) for event in happened if isinstance(event, events.Said)), "")
    start, (steps, usage) = past.start, _used(past)
    counts = (steps, usage.tokens, usage.cost_usd, len(_changes(past)))
    return Overview(past.id, start.at, start.host, start.model, ended, *counts, question)


@command("transcript list", Risk.READ, example="eskit transcript list --limit 5", shared=["csv"])
def list_transcripts(
    options: Options, *, limit: Annotated[int | None, "Show at most this many."] = None
) -> None:
    """List the conversations with the agent, newest first.

    It covers every host, unless --host names some.
    """
    at_least(1, limit=limit)

    def readable() -> Iterator[Past]:
        for found in transcript.transcripts():
            try:
                yield found.read()
            except EskitError as error:
                output.remark(error.message, "yellow")

    wanted = (past for past in readable() if options.covers(past.start.host))
    rows = [_overview(past) for past in islice(wanted, limit)]
    whose = f" for {options.host}" if options.host else ""
    listing = Listing(rows, [] if rows else [f"There is no transcript{whose} yet. `eskit ai` starts one."])
    reading.show(listing, options, ("id", "host", "ended", "changes", "question"))


def _tell(event: Event, full: bool) -> Iterator[tuple[str, str]]:
    match event:
        case events.Said(text, context):
            yield "eskit to the model" if event.by_eskit else "Person", text
            if context:
                yield "Sent with it", context if full else one_line(context, 300)
        case events.Replied(reply, kept) if reply.text and (kept or full):
            yield "Model" if kept else "Model (not used)", review(reply.text).marked
        case events.Called(call) if call.name == "ask_user" and isinstance(call.arguments, dict):
            yield "Model asks", review(str(call.arguments.get("question", ""))).marked
        case events.Called(call):
            yield "Call", call_line(call)
        case events.Decided(_, proposal, decision):
            requests = (plans.request_line(step.request) for step in proposal.plan.steps if step.request)
            lines = [f"{proposal.plan.summary} [{proposal.risk}] on {proposal.host}", *requests]
            lines += [f"Instead: {decision.instructions}"] if decision.instructions else []
            yield "Approved" if decision.approved else "Declined", "\n".join(lines)
        case events.Returned(_, result):
            text = result.content if full or not result.summary else "\n".join(result.summary)
            yield "Error" if result.is_error else "Result", text
        case events.Summarized(summary):
            yield "The context was full; summary", review(summary).marked
        case events.Retrying(why):
            yield "Tried again", why
        case events.Resumed(model):
            yield "Resumed", f"With {model}."
        case events.Stopped(reason, message) if reason is not events.Reason.ANSWERED:
            yield f"Stopped ({reason})", message


@command("transcript show", Risk.READ, example="eskit transcript show --markdown")
def show_transcript(
    options: Options,
    id: Annotated[str | None, "A transcript's id, or the end of it. Default: the latest."] = None,
    *,
    markdown: Annotated[bool, "Print Markdown, for a post-mortem."] = False,
    full: Annotated[bool, "Show each result whole, as the model got it."] = False,
) -> None:
    """Show one conversation: what was asked, called, decided and changed, and what it cost."""
    if markdown and options.json:
        raise UsageError("--json and --markdown cannot be combined.", "Choose one.")
    past = (transcript.latest(options.host) if id is None else transcript.find(id)).read()
    overview, changes = _overview(past), _changes(past)
    timeline = [Moment(at, *told) for at, event in past.events for told in _tell(event, full or options.json)]
    facts = {
        "Started": show_time(overview.started_at),
        "Host": overview.host or "none chosen",
        "Model": overview.model,
        "Ended": overview.ended,
        "Used": spent(*_used(past)),
    }
    if options.json:
        output.say_json(fields_of(overview) | {"changed": changes, "timeline": timeline})
    elif markdown:
        output.say(_as_markdown(past.id, facts, changes, timeline))
    else:
        _show(past.id, facts, changes, timeline)


def _as_markdown(id: str, facts: dict[str, str], changes: list[str], timeline: list[Moment]) -> str:
    lines = [f"# Transcript {markdown_text(id)}", ""]
    lines += [f"- {label}: {markdown_text(text)}" for label, text in facts.items()]
    lines += ["", "## Changes", ""]
    lines += [f"- {markdown_text(change)}" for change in changes] or ["Nothing was changed."]
    lines += ["", "## Timeline (UTC)"]
    for moment in timeline:
        # Fenced, since a model's Markdown could load an image, or pass for a part of this report.
        lines += ["", f"**{moment.at:%Y-%m-%d %H:%M:%S} {moment.what}**", "", fenced(moment.text)]
    return "\n".join(lines)


def _show(id: str, facts: dict[str, str], changes: list[str], timeline: list[Moment]) -> None:
    output.say(f"Transcript {id}", bold=True)
    for label, text in facts.items():
        output.say(f"{label + ':':<9}{text}")
    day = None
    for moment in timeline:
        if day != (day := moment.at.date()):
            output.say(f"\n{day} (UTC)", bold=True)
        output.say(f"{moment.at:%H:%M:%S} {moment.what}", bold=True)
        for line in moment.text.splitlines():
            output.say(output.wrap(line, sys.stdout, "    "))
    output.say("\nChanges:" if changes else "\nNothing was changed.", bold=True)
    for change in changes:
        output.say(output.wrap(change, sys.stdout, "  - "))
