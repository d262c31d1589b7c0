"""What a person sees of an agent's run, and how the agent reaches them."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eskit.agent import events
from eskit.agent.events import Event, Listener, Reason, RunResult
from eskit.agent.limits import Limits
from eskit.agent.model import Usage
from eskit.agent.overview import targets_of
from eskit.agent.session import Session
from eskit.agent.tools.toolbox import Person, ToolCall
from eskit.base.errors import NobodyToAsk
from eskit.base.text import count, one_line
from eskit.changes.gate import Decision, Proposal
from eskit.changes.plan import Receipt
from eskit.cli.framework.advice import review
from eskit.cli.interactive import prompts
from eskit.cli.render import output, plans
from eskit.cli.render.drafts import Draft, new_draft
from eskit.cli.render.markdown import say_markdown
from eskit.cli.render.progress import waiting
from eskit.cli.render.quoting import CHANGES_ON, NO_CHANGES, fitted, share_a_file

_AT_A_TERMINAL = "The run is saved, to go on at a terminal. Piped input never confirms or answers."


def _approve(proposal: Proposal) -> Decision:
    try:
        return prompts.ask(proposal)
    except NobodyToAsk:
        message = f"There is no terminal to confirm at, so this was not done: {proposal.plan.summary}."
        raise NobodyToAsk(message, _AT_A_TERMINAL) from None


def _answer(question: str) -> str:
    question = " ".join(review(question).marked.split())
    if not prompts.at_terminal():
        raise NobodyToAsk(f"There is no terminal, and the model asks: {question}", _AT_A_TERMINAL)
    indented(question, "The model asks: ", bold=True)
    return prompts.read_line("Your answer: ")


AT_TERMINAL = Person(_approve, _answer, waiting, lambda plan: plans.show_plan(plan, sys.stderr))


def indented(text: str, first: str, color: str | None = None, bold: bool = False) -> None:
    """On one folded line behind eskit's own words, so that it cannot pass for a plan or a receipt."""
    output.tell("\n".join(fitted(" ".join(text.split()), sys.stderr, first)), color, bold)


def call_line(call: ToolCall) -> str:
    arguments = json.dumps(call.arguments, ensure_ascii=False) if call.arguments else ""
    return one_line(f"{call.name} {'' if call.name == 'ask_user' else arguments}")


@contextmanager
def following(draft: Draft | None = None) -> Iterator[Listener]:
    """A listener that shows the model's text and each call as they come. Whoever gives `draft` ends it."""
    shown = draft or new_draft()

    def show(event: Event) -> None:
        if isinstance(event, events.Drafted):
            shown.add(event.text)
            return
        shown.pause()
        if isinstance(event, events.Requested | events.Retrying):
            shown.end()
        match event:
            case events.Requested():
                shown.begin()
            case events.Replied(reply, kept=True) if reply.calls and reply.text:
                marked = review(reply.text).marked
                if not shown.end(marked):
                    indented(marked, "Model: ")
            case events.Summarized():
                output.remark("The model's context is full. Going on from a summary.", "yellow")
            case events.Retrying(why):
                output.remark(f"{why} Trying again.", "yellow")
            case events.Called(call):
                indented(call_line(call), "> ", "cyan")
            case events.Returned(_, result) if result.summary:
                indented(result.summary[0], "  ", "yellow" if result.is_error else None)

    try:
        yield show
    finally:
        shown.pause()
        if not draft:
            shown.end()


def _found(outcome: RunResult) -> list[events.Returned]:
    return [event for event in outcome.returned if event.result.summary and not event.result.is_error]


def as_data(outcome: RunResult, transcript: Path | None) -> dict[str, Any]:
    return {
        "answer": outcome.answer or None,
        "unverified": outcome.stop.unverified,
        "stop_reason": outcome.stop.reason,
        "message": outcome.stop.message or None,
        "hint": outcome.stop.hint or None,
        "steps": outcome.steps,
        "usage": outcome.usage,
        "found": [{"call": event.call, "summary": event.result.summary} for event in _found(outcome)],
        "changes": outcome.changes,
        "transcript": transcript and str(transcript),
    }


def show_turn(session: Session, limits: Limits, as_json: bool = False) -> RunResult:
    """Go on until the model answers or is stopped, and show all of it."""
    draft = new_draft()
    with following(draft) as show:
        outcome = session.run(limits, show)
    is_answered = outcome.stop.reason is Reason.ANSWERED
    is_on_screen = draft.end(outcome.answer if is_answered else None) and share_a_file()
    transcript = session.transcript.path
    if as_json:
        output.say_json(as_data(outcome, transcript) | {"plans": session.toolbox.previewed})
    elif not is_on_screen:
        show_answer(outcome)
    show_stop(outcome.stop)
    show_footer(outcome, transcript)
    return outcome


def show_answer(outcome: RunResult) -> None:
    """Show the model's answer and, if the run stopped early, what its calls had found."""
    if outcome.answer:
        say_markdown(outcome.answer)
    if outcome.stop.reason is Reason.ANSWERED:
        return
    if found := _found(outcome):
        output.say("Found so far:", bold=True)
        for name, lines in dict.fromkeys((e.call.name, tuple(e.result.summary)) for e in found):
            for number, line in enumerate(lines):
                output.say("\n".join(fitted(one_line(line), sys.stdout, "  - " if number else f"- {name}: ")))


def show_stop(stop: events.Stopped, whose: str = "") -> None:
    if stop.reason is not Reason.ANSWERED:
        # The message may quote the model.
        lines = fitted(f"{whose}Stopped ({stop.reason}). {stop.message}", sys.stderr, "", "  ")
        output.tell("\n".join(lines), "red")
        if stop.hint:
            output.hint(stop.hint)


def spent(steps: int, usage: Usage) -> str:
    cost = "cost unknown" if usage.cost_usd is None else f"about ${usage.cost_usd:.3f}"
    return f"{count(steps, 'step')}, {count(usage.tokens, 'token')}, {cost}."


def show_changes(changes: Sequence[Receipt]) -> None:
    output.tell()
    for host in dict.fromkeys(receipt.host for receipt in changes):
        output.tell(f"{CHANGES_ON} {host}:", bold=True)
        for receipt in changes:
            if receipt.host == host:
                plans.show_receipt(receipt, sys.stderr, targets_of(receipt.targets, receipt.id))
    if not changes:
        output.tell(NO_CHANGES)


def show_footer(outcome: RunResult, transcript: Path | None) -> None:
    show_changes(outcome.changes)
    output.tell(spent(outcome.steps, outcome.usage))
    if transcript:
        output.tell(f"Transcript: {transcript}")
