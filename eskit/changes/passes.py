"""A step that repeats its requests until a condition holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from eskit.changes.conditions import Verdict
from eskit.cluster.requests import Request

FOUND = "(found in each pass)"  # stands in a repeated request's body for the one part that varies
FOUND_BODY = {"…": FOUND}  # the whole body varies


class OutOfTime(Exception):
    """Ends the passes. It is no EskitError, after which the condition would be asked again."""


@dataclass(frozen=True)
class Passes:
    """What the condition of such a step gets as `passes`. It can send only what the plan showed."""

    _requests: dict[str, Request]
    _send: Callable[[Request], dict[str, Any]]
    _progress: Callable[[Verdict], None]
    _is_late: Callable[[], bool]
    memory: dict[str, Any]  # shared by a job's steps, and lost with the process

    def send(self, name: str, found: Any = None) -> dict[str, Any]:
        self.check_time()
        request = self._requests[name]
        return self._send(replace(request, body=_filled(request.body, found)))

    def report(self, verdict: Verdict) -> None:
        """Show progress, and journal what the verdict has `seen`."""
        self._progress(verdict)
        self.check_time()

    def check_time(self) -> None:
        if self._is_late():
            raise OutOfTime


def _filled(body: Any, found: Any) -> Any:
    if body in (FOUND, FOUND_BODY):
        return found
    if isinstance(body, dict):
        return {key: _filled(value, found) for key, value in body.items()}
    return body
