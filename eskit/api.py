"""The agent, for Python programs. Only what `__all__` names is kept stable; see docs/integrations.md."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from eskit.agent import loop
from eskit.agent.conversation import Conversation
from eskit.agent.events import Said
from eskit.agent.limits import Limits
from eskit.agent.prompt import system_prompt
from eskit.agent.providers import messages_api
from eskit.agent.tools.functions import WithFunctions
from eskit.agent.tools.toolbox import Person
from eskit.agent.transcript import Transcript, holding
from eskit.base.errors import EskitError, NobodyToAsk, UsageError
from eskit.base.units import parse_duration
from eskit.changes.gate import Decision, Proposal
from eskit.changes.plan import Receipt
from eskit.config import Ai
from eskit.config.loading import load_config

__all__ = ["Decision", "EskitError", "Outcome", "Proposal", "ask"]

_Approver = Callable[[Proposal], bool | Decision]


@dataclass(frozen=True)
class Outcome:
    """How a run ended."""

    answer: str  # after any other stop than `answered`, what the model had said so far
    stop_reason: str
    message: str  # why it stopped, and how to go on; empty when it answered
    changes: list[Receipt]  # what the gate sent, whatever the answer says
    steps: int
    tokens: int
    cost_usd: float | None  # an estimate; None when the price is not known
    transcript: Path


def ask(
    prompt: str,
    *,
    host: str | None = None,
    config: str | os.PathLike[str] | None = None,
    tools: Iterable[Callable[..., Any]] = (),
    approve: _Approver | None = None,
    max_steps: int | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    max_seconds: float | None = None,
) -> Outcome:
    """Run the agent on one question, as `eskit ai` does, with `tools` beside eskit's own.

    A change is made only if its host allows it and `approve` returns True or Decision(True). Without
    `approve`, the run is read-only. Limits that are not given come from the config.

    A wrong argument or config raises EskitError. Once the run has begun, every ending is an Outcome.
    """
    from eskit.cli.framework.advice import review

    if not prompt.strip():
        raise UsageError("The prompt is empty.", 'Say what you want: ask("health report").')
    path = None if config is None else os.fspath(config)
    if path == "":
        raise UsageError("config is empty.", "Give the path of a file, or None for the usual one.")
    settings = load_config(path)
    limits = _limits(settings.ai, max_steps, max_tokens, max_cost, max_seconds)
    person = Person(partial(_decide, approve))
    toolbox = WithFunctions(tools, settings, person, host, read_only=approve is None, front_end="python")
    model = messages_api.MessagesApi(settings.ai, messages_api.find_key(settings.ai, path))
    if limits.cost_usd is not None:
        model.require_price("max_tokens")
    conversation = Conversation(system_prompt(toolbox), toolbox.definitions)
    with holding(conversation.id):
        transcript = Transcript.begin(
            conversation, model.name, toolbox.default_host, read_only=approve is None
        )
        question = Said(toolbox.mask.pasted(prompt))
        transcript.note(question)
        conversation.apply(question)
        ended = loop.run(conversation, model, toolbox, limits, transcript.note, review=review)
    return Outcome(
        answer=ended.answer,
        stop_reason=ended.stop.reason.value,
        message=f"{ended.stop.message} {ended.stop.hint}".strip(),
        changes=ended.changes,
        steps=ended.steps,
        tokens=ended.usage.tokens,
        cost_usd=ended.usage.cost_usd if model.price else None,
        transcript=transcript.path,
    )


def _decide(approve: _Approver | None, proposal: Proposal) -> Decision:
    try:
        answer = approve(proposal) if approve else False
    except Exception as error:
        # The run stops with an outcome, which an exception would lose along with the earlier changes.
        message = f"The approver raised {type(error).__name__}: {error}. That change was not made."
        raise NobodyToAsk(message) from error
    # "no", a coroutine and a mock are all truthy.
    if isinstance(answer, Decision):
        return Decision(answer.approved is True, answer.instructions)
    return Decision(answer is True)


def _limits(ai: Ai, steps: int | None, tokens: int | None, cost: float | None, time: float | None) -> Limits:
    for name, value in {"steps": steps, "tokens": tokens, "cost": cost, "seconds": time}.items():
        if value is not None and not (isinstance(value, int | float) and value > 0):
            raise UsageError(f"max_{name} is {value!r}.", "Give a number above 0.")
    if time is None and ai.max_time is not None:
        time = parse_duration(ai.max_time).total_seconds()
    return Limits(steps or ai.max_steps, tokens or ai.max_tokens, cost or ai.max_cost, time)
