"""`eskit health fix`."""

from collections.abc import Sequence
from typing import Annotated

from eskit.base.data import fields_of
from eskit.base.errors import EskitError
from eskit.changes import gate
from eskit.changes.journal import Origin
from eskit.changes.plan import Risk
from eskit.cluster.readers.opening import verify_cluster_identity
from eskit.cluster.readers.reader import Reader
from eskit.health.diagnosis import diagnose
from eskit.health.finding import Finding
from eskit.health.repair import Fixer
from eskit.health.repair_outcome import findings_to_fix
from eskit.health.repair_results import FixPreview, FixResult, UncuredFinding
from eskit.health.report import reported
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation
from eskit.registry.finding import find


@operation(
    "health fix",
    Risk.MODIFY,
    example="eskit health fix allocation.filter",
    is_tool=False,
    view="repair",
    options=["dry_run", "yes", "timeout"],
)
def health_fix(
    caller: Caller,
    ids: Annotated[Sequence[str], "Findings, by id. Default: every warning and critical one."] = (),
) -> FixResult | list[FixPreview]:
    """Apply the fixes of a health report, one by one, and check that each has worked.

    It waits up to 60 s for each. With --yes, it applies only those that lose no data, need no judgement,
    and undo nothing that somebody may have meant.
    """
    reader = caller.open_reader()
    verify_cluster_identity(reader)
    if caller.dry_run:
        return _previews(caller, reader, ids)
    if reader.host.is_capture:
        gate.check_allowed(reader.host, "health fix")
    with caller.waiting() as wait_options:
        origin = Origin(caller.front_end)
        fixer = Fixer(reader, caller.approve, origin, wait_options, caller.unattended, caller.announce)
        repair = fixer.run(ids)
    present = {finding.id for finding in (*repair.cured, *(one.finding for one in repair.left))}
    could_not_check = any(one.exit_code and one.finding.severity == "unknown" for one in repair.left)
    if not could_not_check:
        for absent in sorted(set(ids) - present):
            caller.warn(f"The report has no {absent} finding, so there is nothing of that kind to fix.")
    host = reader.host.name
    left = [
        UncuredFinding(**fields_of(reported(one.finding, host)), why_left=one.why, _exit_code=one.exit_code)
        for one in repair.left
    ]
    return FixResult(
        host, [reported(one, host) for one in repair.cured], left, repair.changes, repair.exit_code
    )


def _previews(caller: Caller, reader: Reader, ids: Sequence[str]) -> list[FixPreview]:
    diagnosis = diagnose(reader)
    findings = findings_to_fix(diagnosis, ids)
    for finding in diagnosis.findings:
        if finding.severity == "unknown" and finding not in findings:
            caller.warn(f"{finding.summary}. {finding.cause}")
    return [_preview(caller, reader, finding) for finding in findings]


def _preview(caller: Caller, reader: Reader, finding: Finding) -> FixPreview:
    caller.announce(finding)
    proposals = []
    for call in finding.fix:
        try:
            proposals.append(gate.prepare(reader, find(call.operation).change(call.arguments), dry_run=True))
        except EskitError as error:
            caller.warn(f"This cannot be planned yet. {error.message}")
    preview = FixPreview(reported(finding, reader.host.name), proposals)
    caller.announce(preview)
    return preview
