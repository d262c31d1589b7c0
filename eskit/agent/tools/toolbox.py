"""Operations as tools. Whatever a model calls is checked here, and its changes go through the gate."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from eskit.agent.tools import earlier, results
from eskit.agent.tools.fitting import fit
from eskit.agent.tools.given_paths import GivenPaths
from eskit.agent.tools.lookup import look_up, only_for_people
from eskit.agent.tools.masking import Masker
from eskit.agent.tools.offer import (
    ASK_USER,
    COMMAND_RUN,
    DELEGATE,
    MOST_QUESTIONS,
    allowed_operations,
    choose_tools,
    command_help,
    offered_hosts,
)
from eskit.agent.tools.results import Draft, Result
from eskit.agent.tools.schema import SHAPING, tool_name, tool_of
from eskit.agent.tools.shaping import Shape
from eskit.agent.tools.values import HIDDEN, hide_values
from eskit.base.data import HoldsValues, plain, to_json
from eskit.base.errors import EskitError, NobodyToAsk, UsageError, did_you_mean
from eskit.base.secrets import MASK, mask_pasted
from eskit.base.text import some
from eskit.base.units import parse_duration
from eskit.changes import gate
from eskit.changes.gate import Approver, Decision, Proposal
from eskit.changes.journal import Origin
from eskit.changes.plan import Risk
from eskit.changes.waiting import Waited, WaitOptions
from eskit.config import Config, Host
from eskit.registry import running
from eskit.registry.caller import Caller

WAIT_SECONDS, MOST_WAIT_SECONDS = 60.0, 600.0
Witness = Callable[[Proposal, Decision], None]  # told of each decision, before anything is sent
SET_ASIDE = Result(
    '{"status":"not run","note":"The person spoke first. Go by their message, and call again if it needs this."}',
    ["Not run: there is a newer message."],
)


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Any

    @property
    def command(self) -> str:
        """The name of the tool, or of the command that it runs."""
        is_indirect = self.name == COMMAND_RUN.name and isinstance(self.arguments, dict)
        return _command_name(str(self.arguments.get("command"))) if is_indirect else self.name


@dataclass(frozen=True)
class Person:
    """How a front end reaches a person. `approve` and `answer` raise NobodyToAsk when there is none."""

    approve: Approver
    answer: Callable[[str], str] | None = None  # None: ask_user is not offered
    waiting: Callable[[], AbstractContextManager[WaitOptions]] = lambda: nullcontext(WaitOptions())
    preview: Callable[[Proposal], None] = lambda proposal: None  # shows the plan of a dry run


class Toolbox:
    def __init__(
        self,
        config: Config,
        person: Person,
        host: str | None = None,
        *,
        read_only: bool = False,
        dry_run: bool = False,
        front_end: str = "ai",
        delegates: bool = False,
    ) -> None:
        self.hosts, self.default_host = offered_hosts(config, host)
        self.operations = {tool_name(op.name): op for op in allowed_operations(config.ai.allow, read_only)}
        self._commands = {
            name: tool_of(op, with_paths=front_end != "mcp") for name, op in self.operations.items()
        }
        extras = [ASK_USER] if person.answer else []
        if delegates and (config.ai.allow is None or DELEGATE.name in config.ai.allow):
            extras.append(DELEGATE)
        self.tools = {tool.name: tool for tool in choose_tools(self._commands, extras)}
        self.paths = GivenPaths()
        self.delegate: Callable[[list[str], str | None], Draft] | None = None  # the loop sets these two
        self.seconds_left = math.inf
        self.mask = Masker(config)
        self.seconds_with_person = 0.0
        self.declined: set[str] = set()  # changes that are not put to the person again
        self.read_only, self.dry_run = read_only, dry_run
        self.previewed: list[Proposal] = []
        self._config, self._person, self._front_end = config, person, front_end

    def for_child(self, host: str | None) -> "Toolbox":
        """It reads what this one may, and can neither change, ask nor hand on."""
        nobody = Person(lambda proposal: Decision(False))
        known = host if host in self.hosts else next(iter(self.hosts))
        child = Toolbox(self._config, nobody, known, read_only=True, front_end=self._front_end)
        child.hosts, child.default_host, child.mask, child.paths = self.hosts, host, self.mask, self.paths
        return child

    @property
    def definitions(self) -> list[dict[str, Any]]:
        return [tool.definition for tool in self.tools.values()]

    def keep_offering(self, definitions: list[dict[str, Any]]) -> None:
        """An earlier conversation may reach commands through two tools that a new one would not need."""
        for tool in (command_help([]), COMMAND_RUN):
            if any(definition["name"] == tool.name for definition in definitions):
                self.tools.setdefault(tool.name, tool)

    def begin_turn(self, declined: Iterable[Proposal] = ()) -> None:
        self.declined = {mark for proposal in declined for mark in _fingerprints(proposal)}
        self.previewed = []

    def sent_earlier(self, id: str) -> Result | None:
        """The result of a call that was cut short, if it had sent a change. None: it may safely run."""
        entry = earlier.sent_change(id)
        if not entry:
            return None
        with self._person.waiting() as wait_options:
            receipt = earlier.check(entry, self._host, wait_options)
        note = "This was sent before the run was stopped. Nothing was sent again; do not repeat it."
        draft = results.of_receipt(receipt, entry.intent.plan)
        content = fit({"resumed": note} | hide_values(draft.body), draft.narrow, self.mask)
        return Result(content, [f"Sent earlier, and not again. {draft.summary[0]}"], draft.is_error, receipt)

    def call(self, call: ToolCall, witness: Witness = lambda proposal, decision: None) -> Result:
        """Run one call. Whatever goes wrong is an error result, except NobodyToAsk, which is raised."""
        return self.attempt(call, lambda: self._dispatch(call, witness))

    def attempt(self, call: ToolCall, work: Callable[[], Draft]) -> Result:
        """What some work for a call gives, or its error, made fit for a model to read."""
        try:
            draft = work()
        except NobodyToAsk:
            raise
        except EskitError as error:
            draft = results.of_error(error.message, error.hint)
        except Exception as error:
            hint = "This is a fault in eskit. If the call was a change, its outcome is unknown."
            draft = results.of_error(self.mask(f"Unexpected {type(error).__name__}: {error}"), hint)
        hides = draft.from_cluster and not self._shares_values(call)
        body = hide_values(draft.body) if hides else draft.body
        content = fit(body, draft.narrow, str if draft.own_words else self.mask, draft.offset)
        if draft.from_cluster:  # a key in a mapping's _meta must not pass for the person's words
            content = content.replace('"person_says":', '"person says":')
        return Result(content, draft.summary, draft.is_error, draft.receipt)

    def _shares_values(self, call: ToolCall) -> bool:
        given = call.arguments if isinstance(call.arguments, dict) else {}
        inner = given["arguments"] if isinstance(given.get("arguments"), dict) else {}
        host = self.hosts.get(str(inner.get("host") or given.get("host") or self.default_host))
        return bool(host and host.ai_sees_values)

    def _dispatch(self, call: ToolCall, witness: Witness) -> Draft:
        name, arguments = call.name, call.arguments
        if name in self.tools and name not in self._commands:
            given = self.tools[name].check(arguments)
            if name == "ask_user":
                return self._ask(given["question"])
            if name == "command_help":
                return look_up(_command_name(given.get("command", "")), self._commands)
            if name == DELEGATE.name:
                return self._delegate(given["questions"], given.get("host"))
            name, arguments = _command_name(given["command"]), given.get("arguments", {})
            if "host" in given and arguments.setdefault("host", given["host"]) != given["host"]:
                raise UsageError("Two hosts are named, so nothing ran.", "Give host once.")
        if name not in self._commands:
            hint = f"The tools are: {', '.join(self.tools)}."
            if line := next(
                (line for line in only_for_people(self._commands) if tool_name(line) == name), None
            ):
                hint = f"Only the person can run `eskit {line}`. {hint}"
            raise UsageError(f"'{name}' is not an allowed tool or command, so nothing ran.", hint)
        operation = self.operations[name]
        arguments = self._commands[name].check(self.mask.restore(arguments))
        for parameter in operation.parameters:
            if parameter.given_path and parameter.name in arguments:
                arguments[parameter.name] = [self.paths.require(path) for path in arguments[parameter.name]]
        named = arguments.pop("host", self.default_host)
        host = None if named is None and arguments.get("paths") else self._host(named)  # logs need no host
        notices: list[str] = []
        caller = Caller(
            front_end=self._front_end,
            host=host.name if host else None,
            find_host=self._host,
            approve=self._person.approve,
            waiting=self._person.waiting,
            warn=notices.append,
            known_hosts=self.hosts,
            cached=arguments.pop("cached", False),
            dry_run=self.dry_run,
        )
        if operation.risk is Risk.READ:
            is_shaped = SHAPING[0] in self._commands[name].parameters
            shape = Shape(*(arguments.pop(one.name, None) for one in SHAPING)) if is_shaped else None
            if operation.returns is Waited:
                arguments["timeout"] = self._longest_wait(arguments.get("timeout"), notices)
            value = running.run(operation, caller, arguments)
            if isinstance(value, HoldsValues) and not (host and host.ai_sees_values):
                value = value.without_values(HIDDEN)
                if HIDDEN in to_json(plain(value)):
                    notices.append(
                        f"{HIDDEN} stands for a value that only the person may see. They can run "
                        f"`eskit {operation.name}`, or set ai_sees_values = true for this host."
                    )
            return results.of_read(operation, caller.host, value, notices, self.operations, shape)
        if any(mark in to_json(arguments) for mark in (MASK, HIDDEN)):
            message = f"{MASK} and {HIDDEN} stand for values that you cannot see, so nothing ran."
            raise UsageError(message, "Give the person the command, to run with the real value.")
        proposal = running.propose(operation, caller, arguments)
        if self.dry_run and (proposal.plan.steps or proposal.resumes):
            self.previewed.append(proposal)
            self._person.preview(proposal)
            return results.of_dry_run(proposal)
        return self._change(proposal, call.id, witness)

    def _longest_wait(self, asked: str | None, notices: list[str]) -> str:
        """A person may wait for ever, and a model may not."""
        wanted = parse_duration(asked).total_seconds() if asked else WAIT_SECONDS
        seconds = max(min(wanted, MOST_WAIT_SECONDS, self.seconds_left), 0.1)
        if seconds < wanted:
            notices.append(f"This call waited for at most {seconds:.0f} s.")
        return f"{seconds:.1f}s"

    def _delegate(self, questions: list[str], host: str | None) -> Draft:
        if len(questions) > MOST_QUESTIONS or not all(map(str.strip, questions)):
            raise UsageError("Nothing ran.", f"Give 1 to {MOST_QUESTIONS} questions, none of them empty.")
        assert self.delegate
        return self.delegate(questions, self._host(host).name if host else self.default_host)

    def _host(self, name: str | None) -> Host:
        if name in self.hosts:
            return self.hosts[name]
        if name and self.paths.has(name):
            return Host(name=name, bundle=self.paths.require(name))
        hint = f"Hosts: {some(self.hosts, 100)}."
        if name is None:
            raise UsageError("No host is chosen, so the call needs host.", hint)
        raise UsageError(
            f"There is no host named '{name}'.", f"{did_you_mean(name, self.hosts)} {hint}".strip()
        )

    def _change(self, proposal: Proposal, tool_call: str, witness: Witness) -> Draft:
        if proposal.plan.steps:
            fingerprints = _fingerprints(proposal)
            if fingerprints & self.declined:
                return results.of_decline("")
            with self._with_person():
                decision = self._person.approve(proposal)
            witness(proposal, decision)
            if not decision.approved:
                self.declined |= fingerprints
                self.paths.hear(decision.instructions)
                return results.of_decline(mask_pasted(decision.instructions))
        with self._person.waiting() as wait_options:
            receipt = gate.commit(proposal, Origin(self._front_end, tool_call), wait_options)
        return results.of_receipt(receipt, proposal.plan)

    def _ask(self, question: str) -> Draft:
        assert self._person.answer
        with self._with_person():
            answer = self._person.answer(question)
        self.paths.hear(answer)
        return Draft({"answer": mask_pasted(answer)}, from_cluster=False)

    @contextmanager
    def _with_person(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.seconds_with_person += time.monotonic() - started


def _fingerprints(proposal: Proposal) -> set[str]:
    """Recognize a declined change by its call or its requests: a pattern and a name may give the same ones."""
    requests = [step.request for step in proposal.plan.steps]
    return {to_json([proposal.host, mark]) for mark in (proposal.call, requests)}


def _command_name(written: str) -> str:
    return tool_name(written.strip().lower().removeprefix("eskit "))
