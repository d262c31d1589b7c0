"""The HTTP connection to a live host. Every call here sends one request, once."""

import logging
import threading
import time
from base64 import b64encode
from urllib.parse import urlsplit

from elastic_transport import BaseNode, ConnectionTimeout, HttpHeaders, NodeConfig, TlsError, TransportError
from elasticsearch import Elasticsearch
from urllib3.exceptions import ConnectTimeoutError

from eskit import __version__
from eskit.cluster.replies import Rejected, TimedOut
from eskit.config import Host
from eskit.errors import EskitError, Unreachable, UsageError
from eskit.secrets import redact, remember

AT_ONCE = 4
log = logging.getLogger("eskit")


class Connection:
    def __init__(self, host: Host) -> None:
        self.host = host
        self._headers = HttpHeaders({"accept": "application/json", **_login(host)})
        self._slots = threading.Semaphore(AT_ONCE)
        self._node = _open(host, host.url[0])

    def send(self, method: str, target: str, body: bytes | None, timeout: float) -> tuple[int, bytes]:
        """The reply's status and bytes."""
        headers = self._headers.copy()
        if body is not None:
            headers["content-type"] = "application/json"
        with self._slots:
            started = time.monotonic()
            try:
                meta, raw = self._node.perform_request(method, target, body, headers, timeout)
            except TransportError as error:
                log.debug("%s %s %s: no reply", self.host.name, method, target)
                raise self._explain(error, timeout) from None
        took = 1000 * (time.monotonic() - started)
        log.debug(
            "%s %s %s: %d, %d bytes, %d ms", self.host.name, method, target, meta.status, len(raw), took
        )
        return meta.status, raw

    def _explain(self, error: TransportError, timeout: float) -> EskitError:
        name, cause = self.host.name, error.errors[0] if error.errors else error
        check = f"Run `eskit host check {name}`."
        if isinstance(cause, ConnectTimeoutError):
            why = getattr(cause.__cause__, "strerror", None) or "no answer"
            return Rejected(f"Cannot connect to host {name}: {why}.", f"Check that it is up. {check}")
        if isinstance(error, TlsError):
            return Unreachable(f"TLS with host {name} failed: {redact(str(cause))}.", check)
        if isinstance(error, ConnectionTimeout):
            hint = "The cluster may be overloaded. `timeout` in the host's config sets the wait."
            return TimedOut(f"Host {name} did not answer within {timeout:g} s (timed out).", hint)
        hint = f"If this lasts, check http:// against https:// in the url. {check}"
        return Unreachable(f"The connection to host {name} was dropped before the reply was complete.", hint)


def _login(host: Host) -> dict[str, str]:
    if host.api_key:
        key = host.api_key.reveal(f"the API key of host {host.name}").strip()
        scheme, token = "ApiKey", b64encode(key.encode()).decode() if ":" in key else key
    elif host.password:
        password = host.password.reveal(f"the password of host {host.name}")
        scheme, token = "Basic", b64encode(f"{host.username}:{password}".encode()).decode()
    else:
        return {}
    remember(token)
    return {"authorization": f"{scheme} {token}"}


def _open(host: Host, url: str) -> BaseNode:
    """The client's own connection, without the layers above it.

    Those send a write up to four times, ask for media types that only one major version accepts, and
    reject OpenSearch after the write has taken effect.
    """
    parts = urlsplit(url)
    secure = parts.scheme == "https"
    try:
        address = NodeConfig(
            parts.scheme,
            parts.hostname or "",
            parts.port or (443 if secure else 80),
            path_prefix=parts.path,
            ca_certs=host.ca_file if secure else None,
            headers={"user-agent": f"eskit/{__version__}"},
        )
        client = Elasticsearch([address], connections_per_node=AT_ONCE, max_retries=0)
    except ValueError as error:
        raise UsageError(f"Host {host.name} cannot be used: {error}.", "Correct its config.") from None
    return client.transport.node_pool.get()
