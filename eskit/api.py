"""The operations and the agent, for Python programs. What `__all__` names is stable: see docs/integrations.md."""

import logging
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from eskit.agent.limits import limits_of
from eskit.agent.providers import messages_api
from eskit.agent.session import Agent, begin
from eskit.agent.tools.functions import WithFunctions
from eskit.agent.tools.schema import Tool, argument
from eskit.agent.tools.toolbox import Person
from eskit.base.data import Listing
from eskit.base.errors import EskitError, NobodyToAsk, UsageError
from eskit.base.text import inline
from eskit.base.units import parse_duration
from eskit.changes.gate import Decision, Proposal
from eskit.changes.plan import Receipt
from eskit.changes.waiting import WaitOptions
from eskit.config import Config, Host
from eskit.config.loading import load_config
from eskit.registry import running
from eskit.registry.caller import Caller
from eskit.registry.declaration import Operation
from eskit.registry.finding import find

__all__ = ["Decision", "EskitError", "Outcome", "Proposal", "Receipt", "ask", "run"]

_Approver = Callable[[Proposal], bool | Decision]
# Those of the command line's shared options that mean something to a program.
_OPTIONS = {"cached": bool, "bundle": str, "dry_run": bool, "timeout": str, "no_wait": bool}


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
    unverified: list[str] = field(default_factory=list)  # what the answer says, and nothing bears out


def run(
    command: str,
    /,
    *,
    host: str | None = None,
    config: str | os.PathLike[str] | None = None,
    approve: _Approver | None = None,
    **arguments: Any,
) -> Any:
    """Run an operation, such as `index list`, with its arguments and options by name.

    A read gives its result, whose attributes are the keys of its JSON. A change gives its Receipt, and is
    made only if its host allows it and `approve` returns True or Decision(True). With `dry_run=True` it gives
    its Proposal. Whatever stops it before a request is sent raises EskitError.
    """
    operation = find(command)
    given = _checked(operation, arguments)
    options = {key: given.pop(key) for key in _OPTIONS if key in given and key in operation.options}
    seconds = parse_duration(options["timeout"]).total_seconds() if "timeout" in options else None
    settings = _load(config)
    if "bundle" in options and host:
        raise UsageError("bundle stands in the place of a host.", "Give it alone.")
    bundle = Host(name="bundle", bundle=options["bundle"]) if "bundle" in options else None
    notices: list[str] = []
    caller = Caller(
        front_end="python",
        host=host,
        find_host=lambda named: bundle if bundle and named is None else settings.host(named),
        approve=partial(_ask_approver, approve),
        waiting=lambda: nullcontext(WaitOptions(seconds, wait=not options.get("no_wait"))),
        warn=notices.append,
        cached=options.get("cached", False),
        dry_run=options.get("dry_run", False),
        unattended=True,
        direct=True,
    )
    try:
        result = running.run(operation, caller, given)
    finally:
        for notice in notices:
            logging.getLogger("eskit").warning("%s", inline(notice))
    if isinstance(result, Listing):
        result.notes += notices
    return result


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
    settings = _load(config)
    for name, value in {
        "steps": max_steps,
        "tokens": max_tokens,
        "cost": max_cost,
        "seconds": max_seconds,
    }.items():
        if value is not None and not (isinstance(value, int | float) and value > 0):
            raise UsageError(f"max_{name} is {value!r}.", "Give a number above 0.")
    limits = limits_of(settings.ai, max_steps, max_tokens, max_cost, max_seconds)
    person = Person(partial(_decide, approve))
    toolbox = WithFunctions(
        tools, settings, person, host, read_only=approve is None, front_end="python", delegates=True
    )
    path = None if config is None else os.fspath(config)
    model = messages_api.MessagesApi(settings.ai, messages_api.find_key(settings.ai, path))
    if limits.cost_usd is not None:
        model.require_price("max_tokens")
    with ExitStack() as held:
        session = begin(Agent(settings, model, review), toolbox, held)
        session.say(prompt)
        ended = session.run(limits)
    return Outcome(
        answer=ended.answer,
        stop_reason=ended.stop.reason.value,
        message=f"{ended.stop.message} {ended.stop.hint}".strip(),
        changes=ended.changes,
        steps=ended.steps,
        tokens=ended.usage.tokens,
        cost_usd=ended.usage.cost_usd if model.price else None,
        transcript=session.transcript.path,
        unverified=ended.stop.unverified,
    )


def _load(config: str | os.PathLike[str] | None) -> Config:
    if config == "":
        raise UsageError("config is empty.", "Give the path of a file, or None for the usual one.")
    return load_config(None if config is None else os.fspath(config))


def _checked(operation: Operation, arguments: dict[str, Any]) -> dict[str, Any]:
    """A lone string stands for a list of one, a tuple for a list, and a path for its text."""
    parameters = [
        replace(one, one_or_more=list[str] in (one.kind, *get_args(one.kind))) for one in operation.parameters
    ]
    parameters += [argument(key, _OPTIONS[key], default=None) for key in operation.options if key in _OPTIONS]
    given = {}
    for key, value in arguments.items():
        if value == "":
            raise UsageError(f"{key} is empty.", "Give a value, or leave it out.")
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        given[key] = list(value) if isinstance(value, tuple) else value
    return Tool(operation.name, "", parameters).check(given)


def _ask_approver(approve: _Approver | None, proposal: Proposal) -> Decision:
    if approve is None:
        hint = "Pass approve, a function that is given the Proposal and returns True to agree."
        raise NobodyToAsk(f"Nobody agreed, so this was not done: {proposal.plan.summary}.", hint)
    answer = approve(proposal)
    # "no", a coroutine and a mock are all truthy.
    if isinstance(answer, Decision):
        return Decision(answer.approved is True, answer.instructions)
    return Decision(answer is True)


def _decide(approve: _Approver | None, proposal: Proposal) -> Decision:
    try:
        return _ask_approver(approve, proposal)
    except Exception as error:
        # The run stops with an outcome, which an exception would lose along with the earlier changes.
        message = f"The approver raised {type(error).__name__}: {error}. That change was not made."
        raise NobodyToAsk(message) from error
