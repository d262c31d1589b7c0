"""Turning a server's status and bytes into data, or into an error that says what to do."""

import json
from typing import Any

from eskit.base.errors import EskitError, NotAvailable, ServerError, Unreachable
from eskit.base.secrets import redact
from eskit.base.text import one_line

_HINTS = {
    403: "The account lacks a privilege, or a block is in the way. `eskit host check` tests the account.",
    413: "The server, or a proxy before it, limits the size of requests. Act on fewer things at once.",
    429: "The cluster is overloaded. `eskit health report` shows where; then try again.",
}
_NO_SUCH_API = ("no handler found", "Incorrect HTTP method", "must not start with '_'")


def decode(host: str, raw: bytes) -> Any:
    try:
        return json.loads(raw)
    except ValueError:
        if raw.lstrip()[:1] in (b"{", b"["):
            hint = "Something on the way cut it short. Try again, and check any proxy."
            raise Unreachable(f"The reply of host {host} is cut off: its JSON is incomplete.", hint) from None
        message = f"Host {host} answered with a web page or text, not JSON."
        raise Unreachable(message, "A login page or Kibana may be at this address. Check the url.") from None


def reason_of(error: Any) -> str:
    """A server's error with the chain of its causes, since the last one is usually the real one."""
    reasons: list[str] = []
    while isinstance(error, dict):
        reason = str(error.get("reason") or error.get("type") or "")
        if not any(reason in earlier for earlier in reasons):
            reasons.append(reason)
        error = error.get("caused_by")
    return one_line(redact(": ".join(reasons) or str(error or "")))


def _why_rejected(error: Any) -> str:
    """For an API key, the main reason only says that no other login was sent."""
    more = error.get("additional_unsuccessful_credentials") if isinstance(error, dict) else None
    reason = reason_of("; ".join(map(str, more)) if isinstance(more, list) else more or error)
    return f" It says: {reason.rstrip('.')}." if reason else ""


def failure(host: str, status: int, raw: bytes) -> EskitError:
    """The error that a reply with this status stands for."""
    try:
        body = json.loads(raw)
        # A reindex that documents made fail lists those, and has no error of its own.
        error = body["error"] if "error" in body else body["failures"][0]["cause"]
    except (ValueError, LookupError, TypeError):
        error = None
    kind = str(error.get("type", "")) if isinstance(error, dict) else ""
    reason = reason_of(error).rstrip(".")
    if status == 401:
        hint = "Check the password or API key in the config; `eskit host check` tests it."
        return LoginRejected(f"Host {host} rejected the credentials (HTTP 401).{_why_rejected(error)}", hint)
    if 300 <= status < 400:
        hint = "eskit follows no redirect, to keep credentials in place. Put the final address in url."
        return Rejected(f"Host {host} answered with a redirect (HTTP {status}).", hint)
    if status == 410 or (status in (400, 404, 405) and any(words in reason for words in _NO_SUCH_API)):
        return NotAvailable(f"This is not available on host {host}: the server has no such API.")
    if kind == "master_not_discovered_exception":
        message = f"Host {host} has no elected master ({kind}, HTTP {status})."
        hint = "Start the master-eligible nodes that are down; their logs say why no election succeeds."
        return ServerError(message, hint, status=status, kind=kind)
    if status in (502, 503, 504) and not kind:
        message = f"A proxy before host {host} could not get an answer from it (HTTP {status})."
        return Unreachable(message, "Check that the cluster is up, and the proxy's log.")
    said = f"{reason} ({kind}, HTTP {status})" if kind else f"HTTP {status} {reason}".rstrip()
    hint = _HINTS.get(status, "`eskit health report` may show the cause." if status >= 500 else "")
    if kind == "repository_exception" and "path.repo" in reason:
        hint = "`eskit cluster settings path.repo` shows the allowed folders. Adding one needs a restart of each node."
    return ServerError(f"Host {host} answered: {said}.", hint, status=status, kind=kind)


class Rejected(Unreachable):
    """A request that certainly had no effect: it never left, or was rejected before it ran."""


class NotConnected(Rejected):
    """A request that never left. `stage` is where it stopped, as `host check` names it."""

    def __init__(self, stage: str, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.stage = stage


class LoginRejected(Rejected):
    """The credentials are wrong or missing."""


class TimedOut(Unreachable):
    """A request that left, and got no answer in time."""
