"""The one gate that every change passes: `prepare`, then a person, then `commit`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from eskit.base import files
from eskit.base.errors import Refused
from eskit.changes import journal
from eskit.changes.alias_effects import alias_effects
from eskit.changes.journal import Origin
from eskit.changes.keep_list import refuse_kept
from eskit.changes.plan import Call, Change, LocalCommand, Plan, Receipt, Risk, Step
from eskit.changes.run import Run
from eskit.changes.waiting import WaitOptions
from eskit.cluster import writer
from eskit.cluster.model.identity import read_identity
from eskit.cluster.readers import known_clusters
from eskit.cluster.readers.live import LiveReader
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request
from eskit.config import Host


@dataclass(frozen=True)
class Proposal:
    """A change as it is shown to a person."""

    host: str
    cluster: str
    cluster_uuid: str | None
    call: Call
    risk: Risk
    plan: Plan
    _reader: Reader = field(repr=False, compare=False)
    _change: Change = field(repr=False, compare=False)

    @property
    def resumes(self) -> str | None:
        return self._change.resumes

    @property
    def confirmation(self) -> str:
        """What a person types to agree."""
        if self.risk is not Risk.DESTROY:
            return "y"
        targets = self.plan.targets
        return targets[0].name if len(targets) == 1 else str(len(targets))

    def is_confirmed_by(self, typed: str) -> bool:
        if self.risk is Risk.DESTROY:
            return typed.strip() == self.confirmation
        return typed.strip().lower() in ("y", "yes")


@dataclass(frozen=True)
class Decision:
    approved: bool
    instructions: str = ""  # what the person wants instead


# Shows a proposal to a person. Raises NobodyToAsk when there is none.
Approver = Callable[[Proposal], Decision]


def check_allowed(host: Host, operation: str) -> None:
    if host.is_capture:
        hint = "Use a live host, or --dry-run to see the plan."
        raise Refused(f"Host {host.name} is a read-only capture, so it cannot be changed.", hint)
    if host.protected and operation not in host.allow:
        table = host.name if host.name.isascii() and "." not in host.name else f'"{host.name}"'
        line = f"allow = {json.dumps([*host.allow, operation])}"
        hint = f"Only the config lifts that. Under [hosts.{table}], set {line} (or protected = false)."
        raise Refused(f"Host {host.name} is protected, and does not allow `{operation}`.", hint)


def prepare(reader: Reader, change: Change, *, dry_run: bool = False, direct: bool = False) -> Proposal:
    """Plan a change from the cluster as it is now. Nothing is sent. `direct` is as `Origin.is_direct`."""
    if not dry_run and not change.only_looks:
        check_allowed(reader.host, change.call.operation)
    if not reader.live and not reader.host.is_capture:
        raise Refused("Changes are never planned from the cache.", "Leave out --cached.")
    proposal = _propose(reader.again(), change, dry_run)
    if not direct:
        _refuse_commands(proposal)
    return proposal


def preview(reader: Reader, change: Change) -> Proposal:
    """A dry run from what this reader has seen, so that several plans share one look."""
    return _propose(reader, change, dry_run=True)


def _refuse_commands(proposal: Proposal) -> None:
    steps = [one for step in proposal.plan.steps for one in (step, step.undo) if one]
    if any(step.command for step in steps):
        typed = f"resume {proposal.resumes}" if proposal.resumes else proposal.call.operation
        message = "This change runs a command on this machine, which only a person may start."
        raise Refused(message, f"They can run `eskit {typed}` themselves.")


def _propose(reader: Reader, change: Change, dry_run: bool = False) -> Proposal:
    identity = read_identity(reader)
    if reader.live and not dry_run:
        known_clusters.require_same(reader.host, identity)
    elif reader.live:
        warning = known_clusters.notice(reader.host, identity)
        if warning:
            reader.notices.append(warning)
    plan = change.planner(reader)
    effects = alias_effects(reader, plan.steps)
    notes = dict.fromkeys([*plan.notes, *effects.notes, *reader.notices, *reader.gaps])
    plan = replace(plan, notes=list(notes), losses=effects.losses)
    for step in plan.steps:
        if step.request:
            writer.real_body(step.request)  # for its refusals, before anybody is asked
        for request in (step.request, step.undo and step.undo.request, *step.repeats.values()):
            if request:
                writer.check_exact(request)
        if step.loses and step.request:
            # Operations say this sooner. Here it also holds for an undo, and for a job planned earlier.
            refuse_kept(reader, step.destroys, "destroy")
    risk = Risk.DESTROY if any(step.loses for step in plan.steps) else change.risk
    return Proposal(reader.host.name, identity.name, identity.uuid, change.call, risk, plan, reader, change)


def _what_was_agreed(proposal: Proposal) -> dict[str, object]:
    plan = proposal.plan
    return {
        "cluster": proposal.cluster_uuid,
        "targets": [(target.kind, target.name, target.uuid) for target in plan.targets],
        "previous values": [step.previous for step in plan.steps],
        "requests": _requests(plan.steps),
        "repeated requests": [step.repeats for step in plan.steps],
        "risk": proposal.risk,
        "backups": [step.saved for step in plan.steps],
        "aliases that would be lost": plan.losses,
    }


def _plan_again(proposal: Proposal) -> tuple[LiveReader, Proposal]:
    check_allowed(proposal._reader.host, proposal.call.operation)
    # The same `now` gives the same ages, and the same names where they hold a date.
    reader = proposal._reader.again(proposal._reader.now)
    assert isinstance(reader, LiveReader)
    current = _propose(reader, proposal._change)
    agreed = _what_was_agreed(proposal)
    for what, value in _what_was_agreed(current).items():
        if value != agreed[what]:
            message = f"The {what} changed after the plan was shown, so nothing was sent."
            raise Refused(message, "Run the command again to see the new plan.")
    return reader, current


def commit(proposal: Proposal, origin: Origin, wait_options: WaitOptions | None = None) -> Receipt:
    """Make a change that a person agreed to, provided that it is still the same change."""
    if not origin.is_direct:
        _refuse_commands(proposal)
    if proposal.resumes:
        return _resume(proposal, proposal.resumes, wait_options)
    if not proposal.plan.steps:
        receipt = Receipt(None, proposal.host, proposal.call.operation, proposal.plan.summary, "unchanged")
        return replace(receipt, hint=proposal.plan.shortfall, exit_code=1 if proposal.plan.shortfall else 0)
    reader, now = _plan_again(proposal)
    entry = journal.begin(now.host, now.cluster_uuid, origin, now.call, now.risk, now.plan)
    with files.locked(entry.path):
        return Run(reader, entry, wait_options or WaitOptions()).forward()


def _resume(proposal: Proposal, id: str, wait_options: WaitOptions | None) -> Receipt:
    """Finish a change from its journal, once a person has agreed to the steps that were never sent."""
    if not proposal.plan.steps:
        return verify(proposal._reader, id, wait_options)
    reader, _ = _plan_again(proposal)
    with files.locked(journal.load(id).path, wait_seconds=0):
        entry = _on_this_cluster(reader, id)
        if _requests(entry.unsent) != _requests(proposal.plan.steps):
            raise Refused(f"Change {id} has moved on since it was shown.", f"See `eskit history {id}`.")
        return Run(reader, entry, wait_options or WaitOptions()).forward()


def _requests(steps: Sequence[Step]) -> list[Request | LocalCommand | None]:
    return [step.action for step in steps]


def _on_this_cluster(reader: Reader, id: str) -> journal.Entry:
    entry = journal.load(id)
    if not reader.live or read_identity(reader).uuid != entry.intent.cluster_uuid:
        raise Refused(f"Host {reader.host.name} is not the cluster on which change {id} was made.")
    return entry


def verify(reader: Reader, id: str, wait_options: WaitOptions | None = None) -> Receipt:
    """Look at what came of the requests that a change has sent. Nothing more is sent."""
    reader = reader.again()
    with files.locked(journal.load(id).path, wait_seconds=0):
        entry = _on_this_cluster(reader, id)
        assert isinstance(reader, LiveReader)
        return Run(reader, entry, wait_options or WaitOptions(), may_send=False).forward()
