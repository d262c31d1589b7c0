"""What a person sees of an agent's run, and how the agent reaches them."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

from eskit.agent import events
from eskit.agent.events import Event, Listener, Outcome, Reason
from eskit.cli import output, plans
from eskit.cli.markdown import say_markdown
from eskit.errors import NobodyToAsk
from eskit.gate import Decision, Proposal
from eskit.text import count, one_line
from eskit.toolbox import Person, ToolCall

_AT_A_TERMINAL = "Ask again at a terminal. Piped input never confirms or answers."


def _approve(proposal: Proposal) -> Decision:
    try:
        return plans.ask(proposal)
    except NobodyToAsk:
        message = f"There is no terminal to confirm at, so this was not done: {proposal.plan.summary}."
        raise NobodyToAsk(message, _AT_A_TERMINAL) from None


def _answer(question: str) -> str:
    if not plans.at_terminal():
        raise NobodyToAsk(f"There is no terminal, and the model asks: {one_line(question)}", _AT_A_TERMINAL)
    _indented(question, "The model asks: ", bold=True)
    return plans.read_line("Your answer: ")


AT_TERMINAL = Person(_approve, _answer, plans.waiting)


def _indented(text: str, first: str, color: str | None = None, bold: bool = False) -> None:
    """On one folded line behind eskit's own words, so that it cannot pass for a plan or a receipt."""
    output.tell(output.wrap(" ".join(text.split()), sys.stderr, first), color, bold)


def _show_call(call: ToolCall) -> None:
    arguments = json.dumps(call.arguments, ensure_ascii=False) if call.arguments else ""
    _indented(one_line(f"{call.name} {'' if call.name == 'ask_user' else arguments}"), "> ", "cyan")


@contextmanager
def following() -> Iterator[Listener]:
    """A listener that shows each call as it happens."""
    spinner = Console(stderr=True).status("Waiting for the model")

    def show(event: Event) -> None:
        spinner.stop()
        match event:
            case events.Requested() if output.is_rich(sys.stderr):
                spinner.start()
            case events.Replied(reply, kept=True) if reply.calls and reply.text:
                _indented(reply.text, "Model: ")
            case events.Retrying(why):
                output.remark(f"{why} Trying again.", "yellow")
            case events.Called(call):
                _show_call(call)
            case events.Returned(_, result) if result.summary:
                _indented(result.summary[0], "  ", "yellow" if result.is_error else None)

    try:
        yield show
    finally:
        spinner.stop()


def report(outcome: Outcome, transcript: Path, as_json: bool) -> None:
    stop = outcome.stop
    found = [event for event in outcome.returned if event.result.summary and not event.result.is_error]
    if as_json:
        output.say_json(
            {
                "answer": outcome.answer or None,
                "stop_reason": stop.reason,
                "message": stop.message or None,
                "steps": outcome.steps,
                "usage": outcome.usage,
                "found": [{"call": event.call, "summary": event.result.summary} for event in found],
                "changes": outcome.changes,
                "transcript": str(transcript),
            }
        )
    elif outcome.answer:
        say_markdown(outcome.answer)
    if stop.reason is not Reason.ANSWERED:
        if found and not as_json:
            output.say("Found so far:", bold=True)
            for name, lines in dict.fromkeys((e.call.name, tuple(e.result.summary)) for e in found):
                for number, line in enumerate(lines):
                    output.say(output.wrap(one_line(line), sys.stdout, "  - " if number else f"- {name}: "))
        output.remark(f"Stopped ({stop.reason}). {stop.message}", "red")
        if stop.hint:
            output.tell(f"Hint: {stop.hint}")
    _show_footer(outcome, transcript)


def _show_footer(outcome: Outcome, transcript: Path) -> None:
    output.tell()
    for host in dict.fromkeys(receipt.host for receipt in outcome.changes):
        output.tell(f"Changes on host {host}:", bold=True)
        for receipt in outcome.changes:
            if receipt.host == host:
                plans.show_receipt(receipt, sys.stderr)
    if not outcome.changes:
        output.tell("Nothing was changed.")
    usage = outcome.usage
    cost = "cost unknown" if usage.cost_usd is None else f"about ${usage.cost_usd:.3f}"
    output.tell(f"{count(outcome.steps, 'step')}, {count(usage.tokens, 'token')}, {cost}.")
    output.tell(f"Transcript: {transcript}")
