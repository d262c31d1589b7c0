"""Operations as tools. Whatever a model calls is checked here, and its changes go through the gate."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from eskit.agent.tools import earlier, results
from eskit.agent.tools.fitting import fit
from eskit.agent.tools.masking import Masker
from eskit.agent.tools.offer import COMMAND_RUN, allowed_operations, choose_tools, command_help, offered_hosts
from eskit.agent.tools.results import Draft, Result
from eskit.agent.tools.schema import tool_name, tool_of
from eskit.agent.tools.values import HIDDEN, hide_values
from eskit.base.data import HoldsValues, to_json
from eskit.base.errors import EskitError, NobodyToAsk, UsageError, did_you_mean
from eskit.base.secrets import MASK, mask_pasted
from eskit.base.text import count, some
from eskit.changes import gate
from eskit.changes.gate import Approver, Decision, Proposal
from eskit.changes.journal import Origin
from eskit.changes.plan import Risk
from eskit.changes.waiting import WaitOptions
from eskit.config import Config, Host
from eskit.registry import running
from eskit.registry.caller import Caller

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
    ) -> None:
        self.hosts, self.default_host = offered_hosts(config, host)
        self.operations = {tool_name(op.name): op for op in allowed_operations(config.ai.allow, read_only)}
        self._commands = {name: tool_of(operation) for name, operation in self.operations.items()}
        self.tools = {tool.name: tool for tool in choose_tools(self._commands, person.answer is not None)}
        self.mask = Masker(config)
        self.seconds_with_person = 0.0
        self.declined: set[str] = set()  # changes that are not put to the person again
        self.read_only, self.dry_run = read_only, dry_run
        self.previewed: list[Proposal] = []
        self._person, self._front_end = person, front_end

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
        content = fit(body, draft.narrow, str if draft.own_words else self.mask)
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
                return self._help(_command_name(given.get("command", "")))
            name, arguments = _command_name(given["command"]), given.get("arguments", {})
            if "host" in given and arguments.setdefault("host", given["host"]) != given["host"]:
                raise UsageError("Two hosts are named, so nothing ran.", "Give host once.")
        if name not in self._commands:
            hint = f"The tools are: {', '.join(self.tools)}."
            raise UsageError(f"'{name}' is not an allowed tool or command, so nothing ran.", hint)
        operation = self.operations[name]
        arguments = self._commands[name].check(self.mask.restore(arguments))
        host = self._host(arguments.pop("host", self.default_host))
        notices: list[str] = []
        caller = Caller(
            front_end=self._front_end,
            host=host.name,
            find_host=self._host,
            approve=self._person.approve,
            waiting=self._person.waiting,
            warn=notices.append,
            known_hosts=self.hosts,
            cached=arguments.pop("cached", False),
            dry_run=self.dry_run,
        )
        if operation.risk is Risk.READ:
            value = running.run(operation, caller, arguments)
            if isinstance(value, HoldsValues) and not host.ai_sees_values:
                value = value.without_values(HIDDEN)
                notices.append(f"{HIDDEN} stands for a value that only the person may see.")
            return results.of_read(operation, host.name, value, notices, self.operations)
        if any(mark in to_json(arguments) for mark in (MASK, HIDDEN)):
            message = f"{MASK} and {HIDDEN} stand for values that you cannot see, so nothing ran."
            raise UsageError(message, "Give the person the command, to run with the real value.")
        proposal = running.propose(operation, caller, arguments)
        if self.dry_run and proposal.plan.steps:
            self.previewed.append(proposal)
            self._person.preview(proposal)
            return results.of_dry_run(proposal)
        return self._change(proposal, call.id, witness)

    def _host(self, name: str | None) -> Host:
        if name in self.hosts:
            return self.hosts[name]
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
                return results.of_decline(mask_pasted(decision.instructions))
        with self._person.waiting() as wait_options:
            receipt = gate.commit(proposal, Origin(self._front_end, tool_call), wait_options)
        return results.of_receipt(receipt, proposal.plan)

    def _ask(self, question: str) -> Draft:
        assert self._person.answer
        with self._with_person():
            return Draft({"answer": mask_pasted(self._person.answer(question))}, from_cluster=False)

    def _help(self, word: str) -> Draft:
        if tool := self._commands.get(word):
            return Draft(tool.definition, own_words=True, from_cluster=False)
        about = {name: tool.description for name, tool in self._commands.items()}
        matching = {name: text for name, text in about.items() if word in tool_name(f"{name} {text}".lower())}
        commands = [f"{name}: {text.partition('. ')[0]}" for name, text in (matching or about).items()]
        notes = {} if matching else {"notes": [f"No allowed command matches '{word}'. These are all."]}
        narrow = "Call again with a word, such as snapshot."
        return Draft(notes | {"commands": commands}, [f"{count(len(commands), 'command')}."], narrow)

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
