"""What `curator run` gives back."""

from dataclasses import dataclass, field
from typing import Literal

from eskit.changes.gate import Proposal
from eskit.changes.plan import Receipt

Status = Literal[
    "planned", "done", "unchanged", "running", "empty", "disabled", "refused", "failed", "not run"
]


@dataclass(frozen=True)
class Refusal:
    """One of Curator's targets that eskit leaves alone."""

    name: str
    reason: str


@dataclass
class Outcome:
    id: int | str
    action: str
    description: str
    status: Status = "not run"
    detail: str = ""
    targets: list[str] = field(default_factory=list)  # as Curator selects them, the refused ones too
    refused: list[Refusal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    may_change_after: list[int | str] = field(default_factory=list)  # in a dry run: earlier actions, by id
    plans: list[Proposal] = field(default_factory=list)  # in a dry run
    changes: list[Receipt] = field(default_factory=list)
    exit_code: int = 0


@dataclass(frozen=True)
class Selected:
    """Announced once an action knows its targets, and before it changes any."""

    outcome: Outcome


@dataclass(frozen=True)
class FileOutcome:
    host: str
    dry_run: bool
    actions: list[Outcome]
    exit_code: int
