"""Looking at the cluster to see whether a step took effect.

An outcome is a function `(reader, reply, **arguments) -> Verdict`. `reply` is the server's answer to the
step's request, or None when there was none or it was lost. The history stores outcomes by name, so a
released one keeps its name and its arguments.
"""

import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Literal

from eskit.cluster.reader import Reader, parsing
from eskit.data import plain
from eskit.errors import EskitError
from eskit.plan import Check

Reply = dict[str, Any] | None

# How long a change may stay invisible, or the cluster unreadable, before eskit stops looking.
GRACE_SECONDS = 5.0
STALL_SECONDS = 30.0


@dataclass(frozen=True)
class Verdict:
    """`working`: under way. `absent`: no sign of it, so far. `unknown`: the cluster cannot tell."""

    state: Literal["done", "working", "absent", "failed", "unknown"]
    detail: str = ""
    fraction: float | None = None
    stalled: bool = False
    unread: bool = False  # the cluster could not be read, so another look may tell
    seen: dict[str, Any] = field(default_factory=dict)  # from a guard: to be journaled for later steps


@dataclass(frozen=True)
class Patience:
    """How a front end wants to wait."""

    seconds: float | None = None  # None: the step's own limit
    wait: bool = True  # False: leave long work to the server once it is seen to run
    progress: Callable[[str, Verdict], None] = lambda summary, verdict: None


def expect(outcome: Callable[..., Verdict], **arguments: Any) -> Check:
    return Check(f"{outcome.__module__.rpartition('.')[2]}.{outcome.__name__}", plain(arguments))


def _outcome_of(check: Check) -> Callable[..., Verdict]:
    module, _, name = check.name.partition(".")
    outcome: Callable[..., Verdict] = getattr(import_module(f"{__name__}.{module}"), name)
    return outcome


def informed(check: Check, so_far: dict[str, Any]) -> Check:
    """The check with what it asks to know of its job. An undo's guards know of the job that is undone."""
    wanted = inspect.signature(_outcome_of(check)).parameters.keys() - check.arguments.keys()
    return replace(check, arguments=check.arguments | {key: so_far[key] for key in wanted & so_far.keys()})


def look(reader: Reader, check: Check, reply: Reply = None) -> Verdict:
    """One look, at what this reader has seen."""
    with parsing(reader, "the result"):
        return _outcome_of(check)(reader, reply, **check.arguments)


def watch(
    reader: Reader, check: Check, reply: Reply, seconds: float | None, progress: Callable[[Verdict], None]
) -> Verdict:
    """Look again and again, until there is an end or `seconds` have passed."""
    started = seen_at = moved_at = time.monotonic()
    last, pause = Verdict("absent"), 0.05
    while True:
        try:
            verdict = look(reader.again(), check, reply)
            if verdict.state in ("done", "failed", "unknown"):
                return verdict
        except EskitError as error:
            verdict = Verdict("unknown", f"The result could not be checked. {error.message}", unread=True)
        now = time.monotonic()
        if verdict.state == "working":
            seen_at, moved_at = now, moved_at if verdict == last else now
            last = verdict
            if now - moved_at > STALL_SECONDS:
                stalled = f"{verdict.detail} (no progress for {now - moved_at:.0f} s)"
                verdict = Verdict("working", stalled, verdict.fraction, stalled=True)
            progress(verdict)
            if seconds is not None and now - started >= seconds:
                return verdict
        # Work that was seen running is worth waiting for through a node's restart.
        elif now - seen_at > GRACE_SECONDS * (12 if last.state == "working" else 1):
            return verdict
        time.sleep(pause)
        pause = min(pause * 1.5, 2.0)
