"""`health fix`: diagnose, apply one fix, wait for its effect, and diagnose again."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from eskit.base.errors import INTERRUPTED, EskitError, NobodyToAsk, Refused, ServerError, Unreachable
from eskit.changes import gate
from eskit.changes.conditions import Verdict
from eskit.changes.gate import Approver
from eskit.changes.job import Declined, Job, why_unfinished
from eskit.changes.journal import Origin
from eskit.changes.plan import Receipt, Risk
from eskit.changes.waiting import WaitOptions
from eskit.cluster.readers.reader import Reader
from eskit.health.diagnosis import Diagnosis, diagnose
from eskit.health.finding import Finding
from eskit.health.repair_outcome import (
    SHARDS_STARTING,
    FixFailure,
    Repair,
    Uncured,
    attempt_key,
    findings_to_fix,
    is_among,
    same_fault,
    sum_up,
)
from eskit.registry.finding import find

WAIT_SECONDS = 60.0
MOST_FIXES = 50
_BLOCKED = "cluster_block_exception"


@dataclass
class Fixer:
    reader: Reader
    approve: Approver
    origin: Origin
    wait_options: WaitOptions
    unattended: bool  # nobody reads the plans, so only the automatic fixes apply
    announce: Callable[[Finding | Receipt], None]

    def __post_init__(self) -> None:
        self._job = Job(self.approve, self.announce)
        self._changes = self._job.receipts

    def run(self, ids: Sequence[str] = ()) -> Repair:
        diagnosis = diagnose(self.reader.again())
        seen: list[Finding] = []
        tried: dict[str, FixFailure] = {}  # each holds only if the finding turns up again
        is_asked_for = bool(ids) or not self.unattended
        while len(tried) < MOST_FIXES:
            findings = findings_to_fix(diagnosis, ids)
            seen += [
                found for found in findings if found.id not in SHARDS_STARTING and not is_among(found, seen)
            ]
            untried = [found for found in findings if found.fix and attempt_key(found) not in tried]
            allowed = [found for found in untried if found.automatic or is_asked_for]
            if not allowed:
                break
            finding = allowed[0]
            self.announce(finding)
            sent = len(self._changes)
            failure = self._apply(finding, is_asked_for)
            tried[attempt_key(finding)] = failure or FixFailure("Its fix was applied, and it is still there.")
            if failure and failure.exit_code == INTERRUPTED:
                left = [Uncured(found, "Interrupted.", INTERRUPTED) for found in findings]
                return Repair([], left, self._changes)
            if len(self._changes) > sent:
                # A block that has just been lifted may be why the server turned an earlier fix away.
                if finding.id.startswith("blocks.") and not failure:
                    tried = {key: one for key, one in tried.items() if one.error_kind != _BLOCKED}
                diagnosis = self._wait_for_effect(finding, wait=not failure)
        return sum_up(diagnosis, ids, seen, tried, self._changes)

    def _apply(self, finding: Finding, is_asked_for: bool) -> FixFailure | None:
        """None if the fix was applied in full."""
        sent = len(self._changes)
        origin = replace(self.origin, finding=finding.id)
        calls = finding.unasked_fix if finding.left_because and not is_asked_for else finding.fix
        for call in calls:
            try:
                proposal = gate.prepare(self.reader, find(call.operation).change(call.arguments))
                if not proposal.plan.steps:
                    continue
                if self.unattended and proposal.risk is Risk.DESTROY:
                    return FixFailure(
                        "Its fix is destructive, so --yes does not cover it.", Refused.exit_code
                    )
                receipt = self._job.make(proposal, origin, self._wait_options)
            except Declined:
                return FixFailure("Its fix was declined.", Refused.exit_code)
            except NobodyToAsk:
                raise
            except EskitError as error:
                code = error.exit_code if isinstance(error, Refused | Unreachable) else 1
                kind = error.kind if isinstance(error, ServerError) else ""
                return FixFailure(f"{error.message} {error.hint}".strip(), code, kind)
            if receipt.status != "done":
                why = f"Its fix did not finish. {why_unfinished(receipt)}"
                return FixFailure(why, receipt.exit_code or 1, receipt._error_kind)
        if len(self._changes) == sent:
            return FixFailure("Its fix would change nothing.")
        return None

    @property
    def _wait_options(self) -> WaitOptions:
        seconds = WAIT_SECONDS if self.wait_options.seconds is None else self.wait_options.seconds
        return WaitOptions(seconds, progress=self.wait_options.progress)

    def _wait_for_effect(self, fixed: Finding, wait: bool) -> Diagnosis:
        """Diagnose until the finding is gone and its shards have started, or the time is up."""
        deadline = time.monotonic() + (self._wait_options.seconds or 0)
        pause = 0.25
        while True:
            diagnosis = diagnose(self.reader.again())
            pending = [
                found
                for found in diagnosis.findings
                if (same_fault(found, fixed) and found.fix == fixed.fix and found.severity != "info")
                or (found.id in SHARDS_STARTING and found.shares_resources(fixed))
            ]
            if not (wait and pending) or time.monotonic() + pause > deadline:
                return diagnosis
            self.wait_options.progress(
                "Wait for the fix to take effect", Verdict("working", pending[0].summary)
            )
            time.sleep(pause)
            pause = min(2 * pause, 8)
