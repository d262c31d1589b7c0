"""Waiting until a condition holds."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from eskit.base.errors import EskitError
from eskit.changes.conditions import Reply, Verdict, look
from eskit.changes.plan import Check
from eskit.cluster.readers.reader import Reader

# How long a change may stay invisible, or the cluster unreadable, before eskit stops looking.
GRACE_SECONDS = 5.0
STALL_SECONDS = 30.0


@dataclass(frozen=True)
class WaitOptions:
    """How a front end wants to wait."""

    seconds: float | None = None  # None: the step's own limit
    wait: bool = True  # False: leave long work to the server once it is seen to run
    progress: Callable[[str, Verdict], None] = lambda summary, verdict: None


def watch(
    reader: Reader,
    check: Check,
    reply: Reply,
    seconds: float | None,
    progress: Callable[[Verdict], None],
    eager: bool = False,
) -> Verdict:
    """Look again and again, until there is an end or `seconds` have passed. `eager`: clients are waiting."""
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
            seen_at = now
            if verdict != last:
                moved_at = now
            last = verdict
            if now - moved_at > STALL_SECONDS:
                stalled = f"{verdict.detail} (no progress for {now - moved_at:.0f} s)"
                verdict = replace(verdict, detail=stalled, stalled=True)
            progress(verdict)
            if seconds is not None and now - started >= seconds:
                return verdict
        # Work that was seen running is worth waiting for through a node's restart.
        elif now - seen_at > GRACE_SECONDS * (12 if last.state == "working" else 1) or (
            eager and seconds is not None and now - started >= seconds
        ):
            return verdict
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1 if eager else 2.0)


@dataclass(frozen=True)
class Waited:
    status: str  # done, failed, timeout or unknown
    detail: str
    _come_back: str = ""  # how to go on waiting after a timeout
