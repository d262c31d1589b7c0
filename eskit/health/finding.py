"""What a check reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from eskit.changes.plan import Call

Severity = Literal["critical", "warning", "unknown", "info"]
WORST_FIRST: tuple[Severity, ...] = ("critical", "warning", "unknown", "info")
UNKNOWN = "check.unknown"


@dataclass(frozen=True)
class Finding:
    """One cause, however many things it hits."""

    id: str  # the kind of finding; stable
    severity: Severity
    summary: str  # the symptom
    cause: str  # the setting or event behind it, by the setting's own name or in the server's words
    resources: Sequence[str] = ()  # the indices, nodes, aliases or repositories that it hits
    evidence: dict[str, Any] = field(default_factory=dict)  # the values that were read
    fix: Sequence[Call] = ()  # in order
    advice: str = ""  # what only a person can do
    automatic: bool = True  # whether `health fix --yes` may apply the fix
    stopgap: bool = False  # the fix raises a limit, and leaves the reason why it was reached
    index_settings: Sequence[str] = ()  # the keys at fault, to look for in templates
    # If the fix would undo a deliberate change: why `--yes` leaves it, and the calls that it may still make.
    left_because: str = ""
    unasked_fix: Sequence[Call] = ()
    read_error: str = ""  # the failed read that this finding reports, by its key in `Reader.unread`

    def shares_resources(self, other: "Finding") -> bool:
        return overlap(self.resources, other.resources)


def overlap(some: Sequence[str], others: Sequence[str]) -> bool:
    """Whether two findings can be about the same things. One with no resources is about the whole cluster."""
    return not (some and others) or not set(some).isdisjoint(others)
