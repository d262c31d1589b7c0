"""The receipt of a change, or the plan of a dry run."""

import sys

from eskit.base.text import inline
from eskit.changes.gate import Proposal
from eskit.changes.plan import Receipt
from eskit.cli.framework.invocation import Invocation
from eskit.cli.framework.options import Options
from eskit.cli.render import output, plans


def view(invocation: Invocation) -> int:
    options = invocation.options
    if options.dry_run:
        _show_dry_run(invocation.run(), options)
        return 0
    receipt: Receipt = invocation.run()
    if options.json:
        output.say_json(receipt)
    if not options.json or receipt.exit_code:
        plans.show_receipt(receipt, sys.stderr if receipt.exit_code else sys.stdout)
    return receipt.exit_code


def _show_dry_run(proposal: Proposal, options: Options) -> None:
    if options.json:
        output.say_json(proposal)
    elif proposal.plan.steps:
        plans.show_plan(proposal, sys.stdout)
    else:
        for line in (f"Nothing to do: {proposal.plan.summary}", *proposal.plan.notes):
            output.say(inline(line))
    output.tell("Dry run: nothing was changed.")
