"""Looking at the cluster to see whether a step took effect.

A condition is a function `(reader, reply, **arguments) -> Verdict`. `reply` is the server's answer to the
step's request, or None when there was none or it was lost. The history stores a condition by its declared
id, so a released one keeps its id and its arguments wherever its code moves.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar

from eskit.base.data import plain
from eskit.base.errors import EskitError
from eskit.changes.plan import Check
from eskit.cluster.readers.reader import Reader, parsing

Reply = dict[str, Any] | None
Seen = dict[str, Any] | None  # what the job's conditions have noted so far; `informed` fills it in


@dataclass(frozen=True)
class Verdict:
    """`working`: under way. `absent`: no sign of it, so far. `unknown`: the cluster cannot tell."""

    state: Literal["done", "working", "absent", "failed", "unknown"]
    detail: str = ""
    fraction: float | None = None
    stalled: bool = False
    unread: bool = False  # the cluster could not be read, so another look may tell
    seen: dict[str, Any] = field(default_factory=dict)  # to be journaled, for later steps and for `undo`


Condition = Callable[..., Verdict]
C = TypeVar("C", bound=Condition)
P = ParamSpec("P")
DECLARED: dict[str, Condition] = {}
_ids: dict[Condition, str] = {}


def condition(id: str) -> Callable[[C], C]:
    def declare(function: C) -> C:
        if id in DECLARED:
            raise ValueError(f"Two conditions have the id {id}.")
        DECLARED[id] = function
        _ids[function] = id
        return function

    return declare


def expect(
    function: Callable[Concatenate[Reader, Reply, P], Verdict], *positional: P.args, **arguments: P.kwargs
) -> Check:
    """A condition with its arguments, as data that a plan can carry."""
    assert not positional, "arguments are stored by name"
    return Check(_ids[function], plain(arguments))


def _function_of(check: Check) -> Condition:
    if check.name not in DECLARED:
        message = f"This eskit does not know the condition {check.name}, which the change names."
        raise EskitError(message, "Use the eskit that began the change, or a later one.")
    return DECLARED[check.name]


def informed(check: Check, so_far: dict[str, Any]) -> Check:
    """The check with what it asks to know of its job. An undo's guards know of the job that is undone."""
    wanted = inspect.signature(_function_of(check)).parameters.keys() - check.arguments.keys()
    return replace(check, arguments=check.arguments | {key: so_far[key] for key in wanted & so_far.keys()})


def look(reader: Reader, check: Check, reply: Reply = None) -> Verdict:
    """One look, at what this reader has seen."""
    with parsing(reader, "the result"):
        return _function_of(check)(reader, reply, **check.arguments)
