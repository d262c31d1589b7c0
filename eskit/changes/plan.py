"""A change as plain data: what is asked for, what would be sent, and what came of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from eskit.base.diff import Difference
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request


class Risk(StrEnum):
    READ = "read-only"
    MODIFY = "modifying"
    DESTROY = "destructive"


@dataclass(frozen=True)
class Call:
    """An operation by name, such as `index delete`, with its arguments by name."""

    operation: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Check:
    """A condition by its id, with its arguments. Made by `conditions.expect`."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)


class Effect(StrEnum):
    DELETED = "deleted"
    RECREATED = "recreated"  # deleted, and brought back by a later step
    OVERWRITTEN = "overwritten"  # the name stays, and the data goes
    CLOSED = "closed"
    UNREADABLE = "unreadable"
    UNWRITABLE = "unwritable"
    ALIASES_REPLACED = "aliases replaced"  # by those in a snapshot
    ALIAS_REMOVED = "alias removed"  # the names are those of aliases


@dataclass(frozen=True)
class Impact:
    """What a step does to indices that clients may use. The gate says what that means for their aliases."""

    effect: Effect
    names: list[str]


@dataclass(frozen=True)
class LocalCommand:
    """A person's own shell line, to run on this machine. Made by `local_commands.local_command`."""

    line: str  # sealed
    folder: str


@dataclass(frozen=True)
class Step:
    summary: str
    request: Request | None  # None: the step only waits for its check
    check: Check  # polled until it shows that the step took effect
    guard: Check | None = None  # must hold just before the request is sent
    previous: dict[str, Any] = field(default_factory=dict)  # the values that the request replaces
    loses: str = ""  # what would be gone afterwards; any loss makes the plan destructive
    undo: "Step | None" = None
    long: bool = False  # may take hours, so the wait has no limit unless one is given
    impacts: list[Impact] = field(default_factory=list)
    repeatable: bool = (
        False  # harmless to send twice, or made so by its guard: `resume` does if no reply came
    )
    saved: list[str] = field(default_factory=list)  # indices that the plan says a snapshot will still hold
    command: LocalCommand | None = None  # in place of a request
    repeats: dict[str, Request] = field(default_factory=dict)  # what its check may send, as often as it needs
    rolls_back: bool = False  # if it fails, those before it are undone, as under `Plan.rollback`
    # A cutover is a run of steps that count only together. If it stops before its last request is sent, it is
    # rewound at once, and `resume` begins it again. Writes are refused during those of its steps that are paused.
    cutover: Literal["", "before", "paused"] = ""
    incidental: bool = False  # `undo` passes over it, as reversing the other steps leaves nothing of it
    abandons: list[str] = field(
        default_factory=list
    )  # indices that it takes out of use; `undo` blocks them first

    @property
    def action(self) -> Request | LocalCommand | None:
        return self.request or self.command

    @property
    def destroys(self) -> list[str]:
        """The indices whose data it takes away."""
        fatal = (Effect.DELETED, Effect.RECREATED, Effect.OVERWRITTEN)
        return [name for impact in self.impacts if impact.effect in fatal for name in impact.names]


@dataclass(frozen=True)
class Target:
    kind: str  # index, snapshot, repository, alias, node, cluster…
    name: str
    uuid: str | None = None
    note: str = ""  # for the person; it may move between asking and sending


@dataclass(frozen=True)
class Plan:
    """With no steps, there is nothing to do, and the summary says why."""

    summary: str
    targets: Sequence[Target] = ()
    steps: Sequence[Step] = ()
    notes: Sequence[str] = ()
    rollback: bool = False  # when a step fails, undo those before it
    diff: Sequence[Difference] = ()
    losses: Sequence[str] = ()  # beyond the steps' own; the gate fills this in from their impacts
    state: Check | None = None  # if the job stops midway, its detail says how that leaves the cluster
    max_pause_seconds: float | None = None  # after this, its cutover gives up
    shortfall: str = ""  # what was asked for and will still be missing; the exit code is then 1


@dataclass(frozen=True)
class Change:
    """What the gate is asked for. It plans once to show and once to send, so it takes a planner."""

    call: Call  # as the history stores it, and as a protected host must allow it
    risk: Risk  # the least; any loss in the plan makes it destructive
    planner: Callable[[Reader], Plan]
    host: str | None = None  # where it must be made, whichever host is the default
    resumes: str | None = None  # the id of the unfinished change whose rest this is
    only_looks: bool = False  # every request has been sent, so even a protected host may be checked


@dataclass(frozen=True)
class StepResult:
    summary: str
    status: Literal["done", "failed", "unknown", "skipped"]
    detail: str = ""
    _output: str = field(default="", compare=False)  # the end of a command's; shown, and never stored


@dataclass(frozen=True)
class Receipt:
    """What came of a change. `running` is work that the server was seen doing when the wait ended."""

    id: str | None
    host: str
    operation: str
    summary: str
    status: Literal["done", "unchanged", "running", "failed", "unknown"]
    targets: Sequence[str] = ()
    steps: Sequence[StepResult] = ()
    hint: str = ""
    exit_code: int = 0
    pause_seconds: float | None = None  # for how long a cutover refused writes, over all its tries
    rewound: bool = False  # its cutover was taken back, so it can be resumed although it failed
    _error_kind: str = field(
        default="", compare=False
    )  # the type of the server's error, if it turned a request away
