"""What `health fix` gives back."""

from dataclasses import dataclass

from eskit.changes.gate import Proposal
from eskit.changes.plan import Receipt
from eskit.health.report import ReportedFinding


@dataclass(frozen=True, kw_only=True)
class UncuredFinding(ReportedFinding):
    why_left: str
    _exit_code: int


@dataclass(frozen=True)
class FixResult:
    host: str
    cured: list[ReportedFinding]
    left: list[UncuredFinding]
    changes: list[Receipt]
    _exit_code: int

    @property
    def exit_code(self) -> int:
        return self._exit_code


@dataclass(frozen=True)
class FixPreview:
    """A finding in a dry run, with the plans of its fix."""

    finding: ReportedFinding
    plans: list[Proposal]
