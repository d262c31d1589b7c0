"""An HTTP proxy that records requests and injects faults."""

import json
import re
import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

import urllib3

from tests.support import Loopback

READING_POST = re.compile(r"/(_cluster/allocation/explain|_count|_search|_simulate\w*(/[^/]+)?)$")
HOP_HEADERS = {"host", "connection", "keep-alive", "content-length", "transfer-encoding", "accept-encoding"}
JSON = {"Content-Type": "application/json"}


def _error(status, kind, reason):
    cause = {"type": kind, "reason": reason}
    return status, {"error": {"root_cause": [cause], **cause}, "status": status}


CANNED = {
    "login": (200, "<!DOCTYPE html><html><title>Sign in</title><form>Please sign in</form></html>"),
    "no_master": _error(503, "master_not_discovered_exception", None),
    "unacknowledged": (200, {"acknowledged": False}),
    401: _error(401, "security_exception", "unable to authenticate user [ops] for REST request [/]"),
    403: _error(
        403,
        "security_exception",
        "action is unauthorized for user [ops], this action is granted by the privileges [manage,all]",
    ),
    413: (413, ""),
    429: _error(429, "circuit_breaking_exception", "[parent] Data too large, data for [<http_request>]"),
    502: (502, "<html><title>502 Bad Gateway</title><h1>502 Bad Gateway</h1></html>"),
}


class Request(NamedTuple):
    method: str
    path: str  # as sent, with the query
    body: object  # parsed if JSON, else text, or None
    headers: object  # case-insensitive

    @property
    def is_write(self):
        if self.method == "POST":
            return not READING_POST.search(self.path.partition("?")[0])
        return self.method not in ("GET", "HEAD")


@dataclass
class Fault:
    kind: object
    method: str | None
    path: str | None
    times: int | None
    after: int
    forward: bool
    writes: bool = False
    seen: int = 0
    hits: int = 0

    def strikes(self, request):
        if self.method not in (None, request.method) or not re.search(self.path or "", request.path):
            return False
        if self.writes and not request.is_write:
            return False
        self.seen += 1
        if self.seen <= self.after or self.hits == self.times:
            return False
        self.hits += 1
        return True


class Proxy(Loopback):
    def __init__(self, target):
        super().__init__()
        self.target = target
        self.latency = 0  # seconds added to each request
        self._upstream = urllib3.PoolManager(retries=False, maxsize=32, timeout=600)
        self._faults = []
        self._healed = threading.Event()
        self._active = 0
        self.clear()

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    def clear(self):
        """Forget what was recorded. Faults stay."""
        self.requests = []
        self.peak = 0
        self.bytes_read = 0  # of the target's reply bodies

    def fault(self, kind, method=None, path=None, times=None, after=0, forward=False, writes=False):
        """Let `after` matching requests through, then fail `times` of them (None: all).

        `path` is a regex searched for in the path and query. With `forward` the request takes
        effect and only its reply is lost; "cut" always forwards, to have a reply to cut. With
        `writes`, no read matches.
        """
        assert isinstance(kind, tuple) or kind in ("drop", "stall", "cut", *CANNED), f"no fault {kind!r}"
        fault = Fault(kind, method, path, times, after, forward or kind == "cut", writes)
        self._faults.append(fault)
        return fault

    def heal(self):
        """Remove all faults, and drop the requests that are stalled."""
        with self.lock:
            self._faults = []
            self._healed.set()
            self._healed = threading.Event()

    def close(self):
        self.heal()
        super().close()
        self._upstream.clear()

    def answer(self, exchange, body):
        request = Request(exchange.command, exchange.path, _parse(body), exchange.headers)
        with self.lock:
            self.requests.append(request)
            fault = next((fault for fault in self._faults if fault.strikes(request)), None)
            healed = self._healed
            self._active += 1
            self.peak = max(self.peak, self._active)
        try:
            time.sleep(self.latency)
            reply = self._forward(request, body) if not fault or fault.forward else None
        finally:
            with self.lock:
                self._active -= 1
        if fault:
            reply = _spoil(fault.kind, reply, healed)
        if reply:
            exchange.reply(*reply)
        else:
            exchange.close_connection = True

    def _forward(self, request, body):
        try:
            # The pool, unlike its manager, leaves ".." and the like in the path as they were sent.
            reply = self._upstream.connection_from_url(self.target).urlopen(
                request.method, request.path, body or None, _end_to_end(request.headers), redirect=False
            )
        except urllib3.exceptions.HTTPError:
            return None
        with self.lock:
            self.bytes_read += len(reply.data)
        return reply.status, _end_to_end(reply.headers), reply.data


def _spoil(kind, reply, healed):
    if kind == "stall":
        healed.wait()
    if kind in ("drop", "stall"):
        return None
    if kind == "cut":
        return reply and (*reply[:2], reply[2][: len(reply[2]) // 2])
    status, body = kind if isinstance(kind, tuple) else CANNED[kind]
    if not isinstance(body, str):
        return status, JSON, json.dumps(body).encode()
    return status, JSON if body.startswith(("{", "[")) else {"Content-Type": "text/html"}, body.encode()


def _end_to_end(headers):
    return {name: value for name, value in headers.items() if name.lower() not in HOP_HEADERS}


def _parse(body):
    try:
        return json.loads(body)
    except ValueError:
        return body.decode(errors="replace") or None
