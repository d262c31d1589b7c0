"""What a watch tells people."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from eskit.base.text import one_line, shell_word
from eskit.health.finding import Severity
from eskit.health.report import ReportedFinding

HOST_DOWN = "host.unreachable"
MOST_RESOURCES = 50
LONGEST_FIX = 1_000


@dataclass(frozen=True)
class Alert:
    """A finding, cut to a size that can be stored and posted whatever the cluster's."""

    id: str
    severity: Severity
    summary: str
    cause: str
    resources: list[str]
    resource_count: int
    fix: list[str]
    advice: str | None


@dataclass(frozen=True)
class Event:
    at: datetime
    host: str
    event: Literal["raised", "worsened", "cleared"]
    finding: Alert  # as it was last seen
    key: str  # the same in every event from its raising to its clearing
    since: datetime  # when it was first seen

    @property
    def headline(self) -> str:
        return f"{self.event} {self.finding.severity} {self.finding.id}: {self.finding.summary}"


def alert_of(found: ReportedFinding, host: str) -> Alert:
    is_long = sum(map(len, found.fix)) > LONGEST_FIX
    return Alert(
        id=found.id,
        severity=found.severity,
        summary=one_line(found.summary),
        cause=one_line(found.cause, 1_000),
        resources=list(found.resources[:MOST_RESOURCES]),
        resource_count=len(found.resources),
        fix=[fix_by_id(found.id, host)] if is_long else found.fix,
        advice=one_line(found.advice) if found.advice else None,
    )


def fix_by_id(id: str, host: str) -> str:
    return f"eskit health fix {id} --host {shell_word(host)}"


def host_down(host: str, why: str, advice: str = "") -> Alert:
    advice = advice or f"`eskit host check {host}` tests the connection and the account."
    return Alert(HOST_DOWN, "critical", f"Host {host} cannot be read", one_line(why), [], 0, [], advice)
