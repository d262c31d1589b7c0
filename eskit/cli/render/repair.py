"""`health fix` as it goes, and its sum."""

import sys
from functools import partial

from eskit.changes.plan import Receipt
from eskit.cli.framework.invocation import Invocation
from eskit.cli.render import output, plans
from eskit.cli.render.report import show_finding
from eskit.health.finding import Finding
from eskit.health.repair_results import FixPreview, FixResult
from eskit.health.report import STOPGAP


def view(invocation: Invocation) -> int:
    as_json = invocation.options.json
    result = invocation.run(announce=partial(_announce, as_json))
    if as_json:
        output.say_json(result)
    if not isinstance(result, FixResult):
        output.tell("\nDry run: nothing was changed.")
        return 0
    if as_json:
        for finding in result.left:
            if finding._exit_code:
                output.remark(f"Left: {finding.id}. {finding.why_left}")
    else:
        _sum_up(result)
    return result.exit_code


def _announce(as_json: bool, event: Finding | FixPreview | Receipt) -> None:
    match event:
        case Receipt():
            plans.show_receipt(event, sys.stderr)
        case Finding():
            _introduce(event)
        case FixPreview() if not event.finding.fix:
            output.remark(f"It needs a person. {event.finding.advice}")
        case FixPreview() if not as_json:
            for proposal in event.plans:
                plans.show_plan(proposal, sys.stdout)


def _introduce(finding: Finding) -> None:
    output.tell()
    output.tell(output.wrap(f"{finding.id}: {finding.summary}", sys.stderr), bold=True)
    output.remark(f"Cause: {finding.cause}")
    if finding.left_because:
        output.remark(finding.left_because, "yellow")
    elif finding.stopgap or not finding.automatic:
        output.remark(STOPGAP if finding.stopgap else finding.advice, "yellow")


def _sum_up(result: FixResult) -> None:
    output.tell()
    output.say(f"Cured: {len(result.cured)}. Left: {len(result.left)}.", bold=True)
    for cured in result.cured:
        note = " (by a stopgap)" if cured.stopgap else ""
        output.say(output.wrap(f"{cured.id}: {cured.summary}{note}", sys.stdout, "Cured  "), "green")
    for left in result.left:
        output.say()
        show_finding(left)
        output.say(output.wrap(left.why_left, sys.stdout, "  Left     "))
