"""Running a change: plan, ask, commit, report."""

import sys
from typing import Any

from eskit.base.errors import Refused
from eskit.base.text import inline
from eskit.changes import gate
from eskit.changes.gate import Proposal
from eskit.changes.journal import Origin
from eskit.changes.plan import Call, Receipt
from eskit.cli.framework.options import Options
from eskit.cli.interactive.prompts import agree, ask
from eskit.cli.render import output, plans
from eskit.cli.render.progress import waiting
from eskit.cluster.readers.opening import open_reader
from eskit.registry.declaration import Operation


def run_change(operation: Operation, options: Options, arguments: dict[str, Any]) -> int:
    reader = open_reader(options.one_host())
    return carry_out(gate.prepare(reader, Call(operation.name, arguments), dry_run=options.dry_run), options)


def carry_out(proposal: Proposal, options: Options) -> int:
    plan = proposal.plan
    if options.dry_run:
        _show_dry_run(proposal, options)
        return 0
    with waiting(options.timeout, options.no_wait) as patience:
        if not plan.steps:
            for note in plan.notes:
                output.remark(note)
        elif not (agree if options.yes else ask)(proposal).approved:
            raise Refused(
                "Not confirmed, so nothing was changed.", f"To agree, type: {proposal.confirmation}"
            )
        receipt = gate.commit(proposal, Origin("cli"), patience)
    return report(receipt, options)


def report(receipt: Receipt, options: Options) -> int:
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
