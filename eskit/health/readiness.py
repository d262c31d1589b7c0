"""Whether a cluster is ready for an upgrade."""

from dataclasses import dataclass

from eskit.base.errors import EskitError, Refused
from eskit.health.report import ReportedFinding


@dataclass(frozen=True)
class UpgradeCheck:
    ready: bool | None  # None: nothing is known to stand in the way, but not all could be checked
    product: str
    version: str
    to: str
    findings: list[ReportedFinding]

    @property
    def exit_code(self) -> int:
        return {True: 0, False: Refused.exit_code, None: EskitError.exit_code}[self.ready]
