"""Sending a change. Only the gate imports this."""

import json
from typing import Any
from urllib.parse import unquote

from eskit.base.errors import EskitError, NotAvailable, Refused, ServerError
from eskit.base.sealing import is_only_masked, unseal
from eskit.cluster.readers.live import LiveReader
from eskit.cluster.requests import NO_INDEX, Request, exact
from eskit.cluster.transport.replies import Rejected, decode, failure

# The server itself waits up to 30 s for its master, and as long again for the nodes.
EXTRA_SECONDS = 35
SETTINGS_PATHS = ("/_settings", "/_cluster/settings")


def check_exact(request: Request) -> None:
    """Refuse a request in which anything could stand for more than it names."""
    for segment in request.path.partition("?")[0].split("/")[1:]:
        exact(unquote(name) for name in segment.split(","))
    body = request.body or {}
    if "indices" in body and body["indices"] != NO_INDEX:
        exact(body["indices"])
    for action in body.get("actions", ()):
        for kind, names in action.items():
            exact(names.get("index", ""))
            if kind != "remove_index":
                exact(names.get("alias", ""))


def real_body(request: Request) -> dict[str, Any] | None:
    """The body with its sealed values opened. Older histories hold only the masked form of a setting."""
    if request.path.partition("?")[0].endswith(SETTINGS_PATHS) and is_only_masked(request.body):
        message = "This would write a masked value (***) in place of a setting: the real one was not kept."
        raise Refused(message, "`eskit history` shows which. Set it through the server's API.")
    body: dict[str, Any] | None = unseal(request.body)
    return body


def send(reader: LiveReader, request: Request) -> dict[str, Any]:
    """Send once, and return the reply."""
    check_exact(request)
    host = reader.host
    real = real_body(request)
    body = None if real is None else json.dumps(real).encode()
    timeout = host.timeout + min(host.timeout, EXTRA_SECONDS)
    status, raw = reader.connection.send(request.method, request.path, body, timeout)
    if not 200 <= status < 300:
        raise failure(host.name, status, raw)
    reply = decode(host.name, raw)
    if not isinstance(reply, dict):
        return {}
    if real != request.body:  # the server echoes cluster settings, and the reply goes into the history
        return {key: value for key, value in reply.items() if not isinstance(value, dict)}
    return reply


def had_no_effect(error: EskitError) -> bool:
    """Whether the request is known to have failed. After any other error, only the cluster can tell."""
    if isinstance(error, ServerError):
        waited_in_vain = "timeout" in error.kind or error.status in (408, 502, 503, 504)
        return not waited_in_vain and (error.status < 500 or bool(error.kind))
    return isinstance(error, Rejected | NotAvailable | Refused)
