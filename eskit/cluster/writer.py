"""Sending a change. Only the gate imports this."""

import json
from typing import Any
from urllib.parse import unquote

from eskit.cluster.live import LiveReader
from eskit.cluster.replies import Rejected, decode, failure
from eskit.errors import EskitError, NotAvailable, Refused, ServerError
from eskit.plan import NO_INDEX, Request, exact

# The server itself waits up to 30 s for its master, and as long again for the nodes.
EXTRA_SECONDS = 35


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


def send(reader: LiveReader, request: Request) -> dict[str, Any]:
    """Send once, and return the reply."""
    check_exact(request)
    host = reader.host
    body = None if request.body is None else json.dumps(request.body).encode()
    timeout = host.timeout + min(host.timeout, EXTRA_SECONDS)
    status, raw = reader.connection.send(request.method, request.path, body, timeout)
    if not 200 <= status < 300:
        raise failure(host.name, status, raw)
    reply = decode(host.name, raw)
    return reply if isinstance(reply, dict) else {}


def had_no_effect(error: EskitError) -> bool:
    """Whether the request is known to have failed. After any other error, only the cluster can tell."""
    if isinstance(error, ServerError):
        waited_in_vain = "timeout" in error.kind or error.status in (408, 502, 503, 504)
        return not waited_in_vain and (error.status < 500 or bool(error.kind))
    return isinstance(error, Rejected | NotAvailable | Refused)
