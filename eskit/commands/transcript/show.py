"""`eskit transcript show`."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from eskit.agent import events, transcript
from eskit.agent.events import Event
from eskit.agent.overview import changes_made, steps_and_usage, transcript_row
from eskit.base.data import fields_of
from eskit.base.errors import UsageError
from eskit.base.text import one_line
from eskit.base.units import show_time
from eskit.changes.plan import Risk
from eskit.cli.framework.advice import review
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.render import output, plans
from eskit.cli.render.ai_screen import call_line, spent
from eskit.cli.render.quoting import BAR, fitted
from eskit.cli.render.report import fenced, markdown_text

_SUMMARY = "The context was full; summary"


@dataclass(frozen=True)
class TimelineEntry:
    at: datetime
    what: str
    text: str

    @property
    def is_from_model(self) -> bool:
        return self.what.startswith("Model") or self.what == _SUMMARY


@command("transcript show", Risk.READ, example="eskit transcript show --markdown")
def transcript_show(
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
    overview, changes = transcript_row(past), changes_made(past)
    timeline = [
        TimelineEntry(at, *told)
        for at, event in past.events
        for told in _describe(event, full or options.json)
    ]
    facts = {
        "Started": show_time(overview.started_at),
        "Host": overview.host or "none chosen",
        "Model": overview.model,
        "Ended": overview.ended,
        "Used": spent(*steps_and_usage(past)),
    }
    if options.json:
        output.say_json(fields_of(overview) | {"changed": changes, "timeline": timeline})
    elif markdown:
        output.say(_as_markdown(past.id, facts, changes, timeline))
    else:
        _show(past.id, facts, changes, timeline)


def _describe(event: Event, full: bool) -> Iterator[tuple[str, str]]:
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
            if decision.instructions:
                lines.append(f"Instead: {decision.instructions}")
            yield "Approved" if decision.approved else "Declined", "\n".join(lines)
        case events.Returned(_, result):
            text = result.content if full or not result.summary else "\n".join(result.summary)
            yield "Error" if result.is_error else "Result", text
        case events.Summarized(summary):
            yield _SUMMARY, review(summary).marked
        case events.Retrying(why):
            yield "Tried again", why
        case events.Resumed(model):
            yield "Resumed", f"With {model}."
        case events.Delegated(transcripts) if transcripts:
            yield "Handed on", f"See the transcripts {', '.join(transcripts)}."
        case events.Stopped(events.Reason.ANSWERED) if event.unverified:
            yield "Unverified in the answer", "\n".join(event.unverified)
        case events.Stopped(reason, message) if reason is not events.Reason.ANSWERED:
            yield f"Stopped ({reason})", message


def _as_markdown(id: str, facts: dict[str, str], changes: list[str], timeline: list[TimelineEntry]) -> str:
    lines = [f"# Transcript {markdown_text(id)}", ""]
    lines += [f"- {label}: {markdown_text(text)}" for label, text in facts.items()]
    lines += ["", "## Changes", ""]
    lines += [f"- {markdown_text(change)}" for change in changes] or ["Nothing was changed."]
    lines += ["", "## Timeline (UTC)"]
    for entry in timeline:
        bar = BAR if entry.is_from_model else ""
        text = "\n".join(bar + line for line in entry.text.splitlines())
        # Fenced, since a model's Markdown could load an image, or pass for a part of this report.
        lines += ["", f"**{entry.at:%Y-%m-%d %H:%M:%S} {entry.what}**", "", fenced(text)]
    return "\n".join(lines)


def _show(id: str, facts: dict[str, str], changes: list[str], timeline: list[TimelineEntry]) -> None:
    output.say(f"Transcript {id}", bold=True)
    for label, text in facts.items():
        output.say(f"{label + ':':<9}{text}")
    day = None
    for entry in timeline:
        if entry.at.date() != day:
            day = entry.at.date()
            output.say(f"\n{day} (UTC)", bold=True)
        output.say(f"{entry.at:%H:%M:%S} {entry.what}", bold=True)
        start = "    " + BAR if entry.is_from_model else "    "
        for line in entry.text.splitlines():
            output.say("\n".join(fitted(line, sys.stdout, start, start)))
    output.say("\nChanges:" if changes else "\nNothing was changed.", bold=True)
    for change in changes:
        output.say(output.wrap(change, sys.stdout, "  - "))
