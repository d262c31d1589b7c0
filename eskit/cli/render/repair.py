"""`health fix` at the terminal."""

import sys
from collections.abc import Sequence
from typing import Annotated

from eskit.base.data import fields_of
from eskit.base.errors import EskitError
from eskit.changes import gate
from eskit.changes.journal import Origin
from eskit.changes.plan import Receipt, Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.interactive.prompts import agree, ask
from eskit.cli.render import output, plans
from eskit.cli.render.progress import waiting
from eskit.cli.render.report import show_finding
from eskit.cluster.readers.opening import open_reader, verify_cluster_identity
from eskit.cluster.readers.reader import Reader
from eskit.health.diagnosis import diagnose
from eskit.health.finding import Finding
from eskit.health.repair import Fixer, Repair, wanted
from eskit.health.report import STOPGAP, reported


@command(
    "health fix",
    Risk.MODIFY,
    example="eskit health fix allocation.filter",
    shared=("dry_run", "yes", "timeout"),
)
def fix(
    options: Options,
    ids: Annotated[Sequence[str], "Findings, by id. Default: every warning and critical one."] = (),
) -> int:
    """Apply the fixes of a health report, one by one, and check that each has worked.

    It waits up to 60 s for each. With --yes, it applies only those that lose no data, need no judgement,
    and undo nothing that somebody may have meant.
    """
    reader = open_reader(options.one_host())
    verify_cluster_identity(reader)
    if options.dry_run:
        _preview(reader, ids, options)
        return 0
    if reader.host.is_capture:
        gate.check_allowed(reader.host, "health fix")
    with waiting(options.timeout) as patience:
        approve = agree if options.yes else ask
        repair = Fixer(reader, approve, Origin("cli"), patience, options.yes, _announce).run(ids)
    present = {finding.id for finding in (*repair.cured, *(left.finding for left in repair.left))}
    blind = any(left.exit_code and left.finding.severity == "unknown" for left in repair.left)
    for absent in () if blind else sorted(set(ids) - present):
        output.remark(f"The report has no {absent} finding, so there is nothing of that kind to fix.")
    _sum_up(repair, reader.host.name, options)
    return repair.exit_code


def _announce(event: Finding | Receipt) -> None:
    if isinstance(event, Receipt):
        plans.show_receipt(event, sys.stderr)
        return
    output.tell()
    output.tell(output.wrap(f"{event.id}: {event.summary}", sys.stderr), bold=True)
    output.remark(f"Cause: {event.cause}")
    if event.left_because:
        output.remark(event.left_because, "yellow")
    elif event.stopgap or not event.automatic:
        output.remark(STOPGAP if event.stopgap else event.advice, "yellow")


def _preview(reader: Reader, ids: Sequence[str], options: Options) -> None:
    previews = []
    diagnosis = diagnose(reader)
    findings = wanted(diagnosis, ids)
    for finding in diagnosis.findings:
        if finding.severity == "unknown" and finding not in findings:
            output.remark(f"{finding.summary}. {finding.cause}", "yellow")
    for finding in findings:
        _announce(finding)
        proposals = []
        for call in finding.fix:
            try:
                proposals.append(gate.prepare(reader, call, dry_run=True))
            except EskitError as error:
                output.remark(f"This cannot be planned yet. {error.message}", "yellow")
        for proposal in () if options.json else proposals:
            plans.show_plan(proposal, sys.stdout)
        if not finding.fix:
            output.remark(f"It needs a person. {finding.advice}")
        previews.append({"finding": reported(finding, reader.host.name), "plans": proposals})
    if options.json:
        output.say_json(previews)
    output.tell("\nDry run: nothing was changed.")


def _sum_up(repair: Repair, host: str, options: Options) -> None:
    if options.json:
        left = [fields_of(reported(left.finding, host)) | {"why_left": left.why} for left in repair.left]
        cured = [reported(finding, host) for finding in repair.cured]
        output.say_json({"host": host, "cured": cured, "left": left, "changes": repair.changes})
        for one in repair.left:
            if one.exit_code:
                output.remark(f"Left: {one.finding.id}. {one.why}")
        return
    output.tell()
    output.say(f"Cured: {len(repair.cured)}. Left: {len(repair.left)}.", bold=True)
    for finding in repair.cured:
        note = " (by a stopgap)" if finding.stopgap else ""
        output.say(output.wrap(f"{finding.id}: {finding.summary}{note}", sys.stdout, "Cured  "), "green")
    for one in repair.left:
        output.say()
        show_finding(reported(one.finding, host))
        output.say(output.wrap(one.why, sys.stdout, "  Left     "))
