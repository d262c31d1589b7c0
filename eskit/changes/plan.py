"""A change as plain data: what is asked for, what would be sent, and what came of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal
from urllib.parse import quote

from eskit.base.diff import Difference
from eskit.base.errors import Refused

# Servers take request lines of 4,096 bytes. The rest is left for a path prefix and the query.
BATCH_BYTES = 3000
NO_INDEX = ["-*"]  # in a snapshot's or a restore's body, where an empty list would mean all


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
class Request:
    method: str
    path: str
    body: dict[str, Any] | None = None


@dataclass(frozen=True)
class Check:
    """A function of `eskit.outcomes` by name, with its arguments. Made by `outcomes.expect`."""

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
    repeatable: bool = False  # harmless to send twice, so `resume` does if no reply came
    saved: list[str] = field(
        default_factory=list
    )  # the indices that the plan says a snapshot will still hold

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


@dataclass(frozen=True)
class StepResult:
    summary: str
    status: Literal["done", "failed", "unknown", "skipped"]
    detail: str = ""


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


def exact(names: str | Iterable[str]) -> list[str]:
    """The names, provided that a server can read them as nothing but themselves."""
    names = [names] if isinstance(names, str) else list(names)
    for name in names or [""]:
        ambiguous = name in ("", ".", "..", "_all") or name != name.strip() or name.startswith("<")
        if ambiguous or "*" in name or "," in name or (name[0] == "-" and len(names) > 1):
            message = f"'{name}' is not an exact name: the server could take it for others, or for all."
            raise Refused(message, "Give a name with no * or comma in it.")
    return names


def path(template: str, *names: str | Iterable[str]) -> str:
    """Fill each `{}` of a write's path with one exact name, or a list of them."""
    return template.format(*(",".join(quote(name, safe="") for name in exact(part)) for part in names))


def batches(names: Iterable[str]) -> Iterator[list[str]]:
    """The names in lists that each fit a request line."""
    batch: list[str] = []
    size = 0
    for name in names:
        length = len(quote(name, safe="")) + 1
        if batch and size + length > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(name)
        size += length
    if batch:
        yield batch
