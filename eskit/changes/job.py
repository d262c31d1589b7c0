"""Several changes as one job. Each is planned after the one before has ended, and passes the gate by itself."""

from collections.abc import Callable
from dataclasses import dataclass, field

from eskit.base.errors import Refused
from eskit.changes import gate
from eskit.changes.gate import Approver, Proposal
from eskit.changes.journal import Origin
from eskit.changes.plan import Receipt
from eskit.changes.waiting import WaitOptions


class Declined(Refused):
    """A person did not agree to one of a job's changes."""


@dataclass
class Job:
    approve: Approver
    announce: Callable[[Receipt], None]
    receipts: list[Receipt] = field(default_factory=list)

    def make(self, proposal: Proposal, origin: Origin, wait_options: WaitOptions) -> Receipt:
        """Ask, and make the change. It has an entry of its own in the history, to undo or resume."""
        if not self.approve(proposal).approved:
            raise Declined("Not confirmed, so nothing more was sent.")
        receipt = gate.commit(proposal, origin, wait_options)
        self.receipts.append(receipt)
        self.announce(receipt)
        return receipt


def why_unfinished(receipt: Receipt) -> str:
    return next(step.detail for step in receipt.steps if step.status != "done")
