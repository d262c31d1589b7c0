"""The HTTP connection to one url of a live host. Every call here sends one request, once."""

import io
import logging
import socket
import ssl
import threading
import time
from base64 import b64encode
from typing import Any
from urllib.parse import urlsplit

from elastic_transport import ConnectionTimeout, HttpHeaders, NodeConfig, TransportError, Urllib3HttpNode
from elasticsearch import Elasticsearch
from urllib3 import HTTPResponse
from urllib3.connection import HTTPConnection

from eskit import __version__
from eskit.base.errors import EskitError, Unreachable, UsageError
from eskit.base.secrets import redact, remember
from eskit.base.text import one_line
from eskit.cluster.transport.body import read_body
from eskit.cluster.transport.replies import NotConnected, TimedOut
from eskit.cluster.transport.route import Route, address_of
from eskit.config import Host

AT_ONCE = 4
# nginx finishes the handshake whatever is wrong, and then says so in a page with status 400.
NGINX_REJECTIONS = {
    b"No required SSL certificate": ("it wants a client certificate", "Set client_cert and client_key."),
    b"The SSL certificate error": ("it rejected the client certificate", "Check client_cert's dates and CA."),
    b"HTTP request was sent to HTTPS": ("it speaks only TLS", "Use https:// in url."),
}
log = logging.getLogger("eskit")


class NoReply(Unreachable):
    """A request that may have left, and got no whole reply."""


class NoReplyInTime(NoReply, TimedOut):
    """No reply came before the timeout."""


class TlsFailed(NoReply):
    """No reply came, because of an error in TLS."""


class HostAccess:
    """What the urls of a host share: the way there, and the login."""

    def __init__(self, host: Host) -> None:
        self.host, self.route = host, Route(host)
        self.headers = {"accept": "application/json", **_login(host)}
        self.signer = None
        if host.aws:
            from eskit.cluster.transport.aws import Signer

            self.signer = Signer(host.name, host.aws)
        if self.route.tls and not host.verify_tls:
            message = "Warning: host %s has verify_tls = false, so anyone on the way can pose as it."
            log.warning(message, host.name)


class Connection:
    def __init__(self, access: HostAccess, url: str) -> None:
        self.host, self._access = access.host, access
        self._slots = threading.Semaphore(AT_ONCE)
        self._node = _open(self.host, url, access.route)
        parts = urlsplit(url)
        authority = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
        self._origin, self._prefix = f"{parts.scheme}://{authority}", parts.path
        self._headers = dict(access.headers)
        if parts.scheme == "https":
            self._headers["host"] = authority if authority.isascii() else authority.encode("idna").decode()
        # A proxy is handed a plain request whole, and sees nothing of one in TLS.
        self._proxy = access.route.proxy if parts.scheme == "http" else None
        several = len(self.host.url) > 1
        self._label = f"{self.host.name} (url {self.host.url.index(url) + 1})" if several else self.host.name

    def send(self, method: str, target: str, body: bytes | None, timeout: float) -> tuple[int, bytes]:
        """The reply's status and bytes. A redirect is a reply like any other, and is not followed."""
        with self._slots:
            started, outcome = time.monotonic(), "no reply"
            try:
                status, raw = self._exchange(method, self._prefix + target, body, timeout)
                outcome = f"{status}, {len(raw)} bytes"
            finally:
                if log.isEnabledFor(logging.DEBUG):
                    took = 1000 * (time.monotonic() - started)
                    log.debug(
                        "%s %s %s: %s, %d ms", self._label, method, one_line(redact(target)), outcome, took
                    )
        self._check_admitted(status, raw)
        return status, raw

    def _exchange(self, method: str, target: str, body: bytes | None, timeout: float) -> tuple[int, bytes]:
        headers = HttpHeaders(self._headers)
        if body is not None:
            headers["content-type"] = "application/json"
        if self._access.signer:
            target, signature = self._access.signer.sign(method, self._origin, target, body)
            headers.update(signature)
        if self._proxy:
            target = self._origin + target
            headers.update(self._proxy.headers)
        tunnel = self._access.route.tunnel()
        mark = tunnel.mark if tunnel else 0
        try:
            meta, raw = self._node.perform_request(method, target, body, headers, timeout)
        except TransportError as error:
            failure = self._explain(error, timeout)
            # What ssh said may be about another stream, so it never proves that a write did not leave.
            if tunnel and (method == "GET" or isinstance(failure, NotConnected)):
                failure = tunnel.refusal(self.host.name, mark) or failure
            raise failure from None
        return meta.status, raw

    def _check_admitted(self, status: int, raw: bytes) -> None:
        if status == 407 and self._proxy:
            raise self._proxy.refusal(status)
        if self._access.signer:
            self._access.signer.check(status, raw)
        if status == 400 and raw.startswith(b"<html>"):
            for words, (why, hint) in NGINX_REJECTIONS.items():
                if words in raw:
                    raise NotConnected("TLS", f"TLS with host {self.host.name} failed: {why}.", hint)

    def _explain(self, error: TransportError, timeout: float) -> EskitError:
        name, cause = self.host.name, error.errors[0] if error.errors else error
        if isinstance(cause, EskitError):
            return cause
        if isinstance(error, ConnectionTimeout):
            hint = "The cluster may be overloaded. `timeout` in the host's config sets the wait."
            return NoReplyInTime(f"Host {name} did not answer within {timeout:g} s (timed out).", hint)
        tls_errors = [part for part in (cause, *cause.args) if isinstance(part, ssl.SSLError)]
        if tls_errors:
            from eskit.cluster.transport.tls import explain

            said = explain(self.host, tls_errors[0])
            return TlsFailed(said.message, said.hint)
        hint = f"If this lasts, check http:// against https:// in the url. Run `eskit host check {name}`."
        return NoReply(f"The connection to host {name} was dropped before the reply was complete.", hint)


def _login(host: Host) -> dict[str, str]:
    if host.api_key:
        key = host.api_key.reveal(f"the API key of host {host.name}").strip().removeprefix("ApiKey ")
        if not key.isascii() or " " in key:
            message = f"The API key of host {host.name}, from {host.api_key.origin}, is not in a known form."
            raise UsageError(message, "Give its `encoded` value alone, or id:key.")
        remember(key.rpartition(":")[2] or key)
        scheme = "ApiKey"
        token = b64encode(key.encode()).decode() if ":" in key else key
    elif host.bearer_token:
        written = host.bearer_token.reveal(f"the bearer token of host {host.name}")
        scheme, token = "Bearer", written.strip().removeprefix("Bearer ")
        if not token or not token.isascii() or " " in token:
            message = (
                f"The bearer token of host {host.name}, from {host.bearer_token.origin}, is not one word."
            )
            raise UsageError(message, "Give the token alone.")
    elif host.password:
        password = host.password.reveal(f"the password of host {host.name}")
        scheme, token = "Basic", b64encode(f"{host.username}:{password}".encode()).decode()
    else:
        return {}
    remember(token)
    return {"authorization": f"{scheme} {token}"}


def _open(host: Host, url: str, route: Route) -> Urllib3HttpNode:
    """The client's own connection, without the layers above it, on streams that `route` opens.

    Those layers send a write up to four times, ask for media types that only one major version accepts, and
    reject OpenSearch after the write has taken effect. The node speaks plain HTTP, since TLS is the route's:
    the client's would check the wrong name through a tunnel.
    """

    class Routed(HTTPConnection):
        def connect(self) -> None:
            self.sock: socket.socket | Any = route.open(url)

        def request(self, *arguments: Any, **options: Any) -> None:
            options["preload_content"] = False
            super().request(*arguments, **options)

        def getresponse(self) -> HTTPResponse:  # type: ignore[override]
            with super().getresponse() as response:
                return HTTPResponse(io.BytesIO(read_body(response, host)), status=response.status)

    try:
        address = NodeConfig("http", *address_of(url), headers={"user-agent": f"eskit/{__version__}"})
        client = Elasticsearch([address], connections_per_node=AT_ONCE, max_retries=0)
    except ValueError as error:
        raise UsageError(f"Host {host.name} cannot be used: {error}.", "Correct its config.") from None
    node = client.transport.node_pool.get()
    assert isinstance(node, Urllib3HttpNode) and node.pool
    node.pool.ConnectionCls = Routed
    return node
