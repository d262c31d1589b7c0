"""The health report."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eskit.base.errors import EskitError
from eskit.changes.plan import Call, Risk
from eskit.cluster.model.identity import read_health
from eskit.cluster.readers.reader import Reader, optional
from eskit.health import archive
from eskit.health.catalog import CHECKS
from eskit.health.diagnosis import UNKNOWN, diagnose
from eskit.health.finding import Finding, Severity
from eskit.health.overview import Overview, overview_of
from eskit.registry.declaration import command_line, operation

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


@operation(Risk.READ, example="eskit health report --host demo", agent=True)
def health_report(cluster: Reader) -> Report:
    """Diagnose the cluster: an overview, then each problem with its root cause and its fix.

    Start here for any question about health, red or yellow indices, failing writes, disk or backups.
    """
    diagnosis = diagnose(cluster)
    if cluster.live:
        try:
            archive.keep(cluster.host.name, archive.summarize(cluster, diagnosis))
        except EskitError as error:
            cluster.notices.append(f"This report was not kept for `health diff`. {error.message}")
    health = optional(read_health, cluster)
    overview = overview_of(cluster)
    for finding in (*diagnosis.findings, *diagnosis.ignored):
        cluster.unread.pop(finding.cause, None)  # the report says it already
    return Report(
        host=cluster.host.name,
        status=next((found.severity for found in diagnosis.findings if found.severity != "info"), "ok"),
        cluster_status=health.status if health else None,
        captured_at=cluster.now,
        overview=overview,
        findings=[reported(finding, cluster.host.name) for finding in diagnosis.findings],
        ignored=[IgnoredFinding(finding.id, finding.resources) for finding in diagnosis.ignored],
        not_available=diagnosis.not_available,
    )


@dataclass(frozen=True)
class FindingKind:
    id: str
    check: str
    when: str


def finding_kinds() -> list[FindingKind]:
    kinds = [FindingKind(id, check.name, when) for check in CHECKS for id, when in check.kinds.items()]
    kinds.sort(key=lambda kind: kind.id.partition(".")[0])
    return [*kinds, FindingKind(UNKNOWN, "any", "A check could not read its data. The cause says why.")]
