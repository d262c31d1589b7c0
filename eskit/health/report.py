"""The health report, as scripts and models get it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eskit.changes.plan import Call
from eskit.health.finding import Finding, Severity
from eskit.health.overview import Overview
from eskit.registry.command_lines import command_line

STOPGAP = "The fix is a stopgap: it raises a limit, and leaves the reason why the limit was reached."


@dataclass(frozen=True)
class ReportedFinding:
    id: str
    severity: Severity
    summary: str
    cause: str
    resources: Sequence[str]
    evidence: dict[str, Any]
    fix: list[str]  # command lines, in order
    advice: str | None
    automatic: bool  # whether `health fix --yes` applies the fix
    stopgap: bool
    _calls: Sequence[Call] = ()  # the fix, for a caller that types no command lines


@dataclass(frozen=True)
class IgnoredFinding:
    id: str
    resources: Sequence[str]


@dataclass(frozen=True)
class Report:
    host: str
    status: str  # the worst severity, or ok
    cluster_status: str | None
    captured_at: datetime
    overview: Overview
    findings: list[ReportedFinding]
    ignored: list[IgnoredFinding]
    not_available: list[str]


def reported(finding: Finding, host: str) -> ReportedFinding:
    stopgap = finding.stopgap and bool(finding.fix)
    return ReportedFinding(
        finding.id,
        finding.severity,
        finding.summary,
        finding.cause,
        finding.resources,
        finding.evidence,
        [command_line(call, host) for call in finding.fix],
        " ".join(filter(None, [STOPGAP if stopgap else "", finding.advice, finding.left_because])) or None,
        finding.automatic and bool(finding.fix),
        stopgap,
        finding.fix,
    )
