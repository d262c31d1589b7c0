"""Which findings `health fix` works on, and which of them it has cured."""

from collections.abc import Sequence
from dataclasses import dataclass

from eskit.base.data import to_json
from eskit.base.errors import INTERRUPTED, Refused, UsageError, did_you_mean
from eskit.changes.plan import Receipt
from eskit.health.catalog import LOG_CHECKS, finding_kinds
from eskit.health.diagnosis import Diagnosis
from eskit.health.finding import Finding

SHARDS_STARTING = ("allocation.under-way", "allocation.status")


@dataclass(frozen=True)
class Uncured:
    finding: Finding
    why: str
    exit_code: int


@dataclass(frozen=True)
class FixFailure:
    """Why a finding is still there after its fix was tried."""

    why: str
    exit_code: int = 1
    error_kind: str = ""  # the type of the server's error, if it turned a request away


@dataclass(frozen=True)
class Repair:
    cured: list[Finding]
    left: list[Uncured]
    changes: list[Receipt]

    @property
    def exit_code(self) -> int:
        codes = {left.exit_code for left in self.left} | {receipt.exit_code for receipt in self.changes}
        if self.changes and codes == {0, Refused.exit_code}:
            return 1  # partly done
        return next((code for code in (INTERRUPTED, 1, 4, 3) if code in codes), 0)


def findings_to_fix(diagnosis: Diagnosis, ids: Sequence[str]) -> list[Finding]:
    """The named findings, or else the warnings and critical ones."""
    known = [kind.id for kind in finding_kinds()]
    if unknown := next((id for id in ids if id not in known), None):
        hint = did_you_mean(unknown, known, "`eskit health checks` lists the ids.")
        raise UsageError(f"'{unknown}' is not the id of a finding.", hint)
    from_logs = [id for check in LOG_CHECKS for id in check.kinds if id in ids]
    if from_logs:
        raise UsageError(
            f"{from_logs[0]} has no fix.", "`eskit health report --logs PATH` says what must change."
        )
    return [f for f in diagnosis.findings if (f.id in ids if ids else f.severity in ("critical", "warning"))]


def same_fault(one: Finding, other: Finding) -> bool:
    """Whether two diagnoses speak of one fault. Its wording and its counts may have moved."""
    return one.id == other.id and one.shares_resources(other)


def attempt_key(finding: Finding) -> str:
    """What counts as trying the same thing again. A limit is raised once, however far."""
    return to_json([finding.id, finding.resources] if finding.stopgap else finding.fix)


def sum_up(
    final: Diagnosis,
    ids: Sequence[str],
    seen: list[Finding],
    tried: dict[str, FixFailure],
    changes: list[Receipt],
) -> Repair:
    remaining = findings_to_fix(final, ids)
    left = []
    for finding in remaining:
        why = (
            "Its fix needs a person: run it at a terminal, or name its id."
            if finding.fix
            else "It needs a person."
        )
        code = 1 if ids or finding.severity == "critical" else 0
        failure = tried.get(attempt_key(finding), FixFailure(why, code))
        left.append(Uncured(finding, failure.why, failure.exit_code))
    cured = []
    starting = [found for found in final.findings if found.id in SHARDS_STARTING]
    for finding in (found for found in seen if not is_among(found, remaining)):
        # A finding that is missing because its check could not read its data is not cured.
        if finding.id in final.unchecked:
            left.append(Uncured(finding, "It could not be checked again.", 1))
        elif any(found.resources and found.shares_resources(finding) for found in starting):
            left.append(Uncured(finding, "Its cause is gone, but its shards have not all started.", 1))
        elif finding.id.startswith("allocation.") and any(
            f.id.startswith("allocation.") and f.severity == "critical" and f.shares_resources(finding)
            for f in final.findings
        ):
            left.append(Uncured(finding, "This cause is gone, but another keeps the index red.", 1))
        else:
            cured.append(finding)
    unknown = [found for found in final.findings if found.severity == "unknown" and found not in remaining]
    # It is no success if what was asked about, or the cluster's very status, could not be seen.
    code = int(any(id in final.unchecked for id in ids or ["allocation.status"]))
    left += [Uncured(found, "Nothing is known of it.", code) for found in unknown]
    return Repair(cured, left, changes)


def is_among(finding: Finding, findings: Sequence[Finding]) -> bool:
    return any(same_fault(finding, other) for other in findings)
