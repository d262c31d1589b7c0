"""Running an operation for a front end. The gate is imported only for a change."""

from typing import TYPE_CHECKING, Any

from eskit.base.errors import Refused
from eskit.changes.plan import Change, Receipt
from eskit.cluster.readers.opening import open_reader
from eskit.registry.caller import Caller
from eskit.registry.declaration import Operation

if TYPE_CHECKING:
    from eskit.changes.gate import Proposal


def run(operation: Operation, caller: Caller, arguments: dict[str, Any]) -> Any:
    """The result of a read, the receipt of a change, or the proposal of a dry run."""
    if operation.plans:
        proposal = propose(operation, caller, arguments)
        return proposal if caller.dry_run else _make(proposal, caller)
    if operation.takes_caller:
        return operation.call(caller, arguments)
    reader = caller.open_reader()
    try:
        return operation.call(reader, arguments)
    finally:
        caller.pass_on_notices(reader)


def propose(operation: Operation, caller: Caller, arguments: dict[str, Any]) -> "Proposal":
    from eskit.changes import gate

    change: Change = (
        operation.call(caller, arguments) if operation.takes_caller else operation.change(arguments)
    )
    reader = open_reader(caller.find_host(change.host or caller.host))
    return gate.prepare(reader, change, dry_run=caller.dry_run, direct=caller.direct)


def _make(proposal: "Proposal", caller: Caller) -> Receipt:
    from eskit.changes import gate
    from eskit.changes.journal import Origin

    with caller.waiting() as wait_options:
        if not proposal.plan.steps:
            for note in proposal.plan.notes:
                caller.warn(note)
        elif not caller.approve(proposal).approved:
            raise _declined(proposal, caller)
        return gate.commit(proposal, Origin(caller.front_end), wait_options)


def _declined(proposal: "Proposal", caller: Caller) -> Refused:
    if proposal.resumes:
        hint = f"`eskit undo {proposal.resumes}` rolls it back."
        return Refused("Not confirmed, so nothing more was sent.", hint)
    hint = "" if caller.unattended else f"To agree, type: {proposal.confirmation}"
    return Refused("Not confirmed, so nothing was changed.", hint)
