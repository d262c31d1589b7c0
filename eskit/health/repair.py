"""`health fix`: diagnose, apply one fix, wait for its effect, and diagnose again."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from eskit.base.data import to_json
from eskit.base.errors import (
    INTERRUPTED,
    EskitError,
    NobodyToAsk,
    Refused,
    Unreachable,
    UsageError,
    did_you_mean,
)
from eskit.changes import gate
from eskit.changes.conditions import Verdict
from eskit.changes.gate import Approver
from eskit.changes.journal import Origin
from eskit.changes.plan import Receipt, Risk
from eskit.changes.waiting import WaitOptions
from eskit.cluster.readers.reader import Reader
from eskit.health.catalog import finding_kinds
from eskit.health.diagnosis import Diagnosis, diagnose
from eskit.health.finding import Finding
from eskit.registry.finding import find

WAIT_SECONDS = 60.0
MOST_FIXES = 50
_ON_THE_MEND = ("allocation.under-way", "allocation.status")


@dataclass(frozen=True)
class Uncured:
    finding: Finding
    why: str
    exit_code: int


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


def wanted(diagnosis: Diagnosis, ids: Sequence[str]) -> list[Finding]:
    """The named findings, or else the warnings and critical ones."""
    known = [kind.id for kind in finding_kinds()]
    if unknown := next((id for id in ids if id not in known), None):
        hint = did_you_mean(unknown, known, "`eskit health checks` lists the ids.")
        raise UsageError(f"'{unknown}' is not the id of a finding.", hint)
    return [f for f in diagnosis.findings if (f.id in ids if ids else f.severity in ("critical", "warning"))]


def _same(one: Finding, other: Finding) -> bool:
    """Whether two diagnoses speak of one fault. Its wording and its counts may have moved."""
    return one.id == other.id and one.shares_resources(other)


def _attempt(finding: Finding) -> str:
    """What counts as trying the same thing again. A limit is raised once, however far."""
    return to_json([finding.id, finding.resources] if finding.stopgap else finding.fix)


@dataclass
class Fixer:
    reader: Reader
    approve: Approver
    origin: Origin
    wait_options: WaitOptions
    unattended: bool  # nobody reads the plans, so only the automatic fixes apply
    announce: Callable[[Finding | Receipt], None]
    _changes: list[Receipt] = field(default_factory=list)

    def run(self, ids: Sequence[str] = ()) -> Repair:
        diagnosis = diagnose(self.reader.again())
        seen: list[Finding] = []
        tried: dict[str, tuple[str, int]] = {}
        while len(tried) < MOST_FIXES:
            findings = wanted(diagnosis, ids)
            seen += [found for found in findings if found.id not in _ON_THE_MEND and not _among(found, seen)]
            open_ = [found for found in findings if found.fix and _attempt(found) not in tried]
            if not (finding := next((f for f in open_ if f.automatic or ids or not self.unattended), None)):
                break
            self.announce(finding)
            sent = len(self._changes)
            why, code = self._apply(finding, is_asked_for=bool(ids) or not self.unattended)
            tried[_attempt(finding)] = (why or "Its fix was applied, and it is still there.", code or 1)
            if code == INTERRUPTED:
                return Repair([], [Uncured(found, "Interrupted.", code) for found in findings], self._changes)
            if len(self._changes) > sent:
                # A block that has just been lifted may be why the server turned an earlier fix away.
                if finding.id.startswith("blocks.") and not why:
                    tried = {
                        key: end for key, end in tried.items() if "cluster_block_exception" not in end[0]
                    }
                diagnosis = self._settle(finding, wait=not why)
        return self._sum_up(diagnosis, ids, seen, tried)

    def _apply(self, finding: Finding, is_asked_for: bool) -> tuple[str, int]:
        """Why the fix was not applied in full, with an exit code; nothing, if it was."""
        sent = len(self._changes)
        origin = replace(self.origin, finding=finding.id)
        for call in finding.fix if is_asked_for or not finding.left_because else finding.unasked_fix:
            try:
                proposal = gate.prepare(self.reader, find(call.operation).change(call.arguments))
                if not proposal.plan.steps:
                    continue
                if self.unattended and proposal.risk is Risk.DESTROY:
                    return "Its fix is destructive, so --yes does not cover it.", Refused.exit_code
                if not self.approve(proposal).approved:
                    return "Its fix was declined.", Refused.exit_code
                receipt = gate.commit(proposal, origin, self._wait_options)
            except NobodyToAsk:
                raise
            except EskitError as error:
                code = error.exit_code if isinstance(error, Refused | Unreachable) else 1
                return f"{error.message} {error.hint}".strip(), code
            self._changes.append(receipt)
            self.announce(receipt)
            if receipt.status != "done":
                detail = next(step.detail for step in receipt.steps if step.status != "done")
                return f"Its fix did not finish. {detail}", receipt.exit_code or 1
        return ("", 0) if len(self._changes) > sent else ("Its fix would change nothing.", 1)

    @property
    def _wait_options(self) -> WaitOptions:
        seconds = WAIT_SECONDS if self.wait_options.seconds is None else self.wait_options.seconds
        return WaitOptions(seconds, progress=self.wait_options.progress)

    def _settle(self, fixed: Finding, wait: bool) -> Diagnosis:
        """Diagnose until the finding is gone and its shards have started, or the time is up."""
        deadline, pause = time.monotonic() + (self._wait_options.seconds or 0), 0.25
        while True:
            diagnosis = diagnose(self.reader.again())
            pending = [
                found
                for found in diagnosis.findings
                if (_same(found, fixed) and found.fix == fixed.fix and found.severity != "info")
                or (found.id in _ON_THE_MEND and found.shares_resources(fixed))
            ]
            if not (wait and pending) or time.monotonic() + pause > deadline:
                return diagnosis
            self.wait_options.progress(
                "Wait for the fix to take effect", Verdict("working", pending[0].summary)
            )
            time.sleep(pause)
            pause = min(2 * pause, 8)

    def _sum_up(
        self, final: Diagnosis, ids: Sequence[str], seen: list[Finding], tried: dict[str, tuple[str, int]]
    ) -> Repair:
        remaining = wanted(final, ids)
        left = []
        for finding in remaining:
            why = (
                "Its fix needs a person: run it at a terminal, or name its id."
                if finding.fix
                else "It needs a person."
            )
            code = 1 if ids or finding.severity == "critical" else 0
            left.append(Uncured(finding, *tried.get(_attempt(finding), (why, code))))
        cured = []
        starting = [found for found in final.findings if found.id in _ON_THE_MEND]
        for finding in (found for found in seen if not _among(found, remaining)):
            # A finding that is missing because its check went blind is not cured.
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
        blind = [found for found in final.findings if found.severity == "unknown" and found not in remaining]
        # It is no success if what was asked about, or the cluster's very status, could not be seen.
        code = int(any(id in final.unchecked for id in ids or ["allocation.status"]))
        left += [Uncured(found, "Nothing is known of it.", code) for found in blind]
        return Repair(cured, left, self._changes)


def _among(finding: Finding, findings: Sequence[Finding]) -> bool:
    return any(_same(finding, other) for other in findings)
