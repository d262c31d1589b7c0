"""The HTTP connection to a live host. Every call here sends one request, once."""

import logging
import ssl
import threading
import time
from base64 import b64encode
from urllib.parse import urlsplit

from elastic_transport import BaseNode, ConnectionTimeout, HttpHeaders, NodeConfig, TlsError, TransportError
from elasticsearch import Elasticsearch
from urllib3.exceptions import ConnectTimeoutError, NameResolutionError

from eskit import __version__
from eskit.cluster.replies import Rejected, TimedOut
from eskit.config import Host
from eskit.errors import EskitError, Unreachable, UsageError
from eskit.secrets import remember

AT_ONCE = 4
OUT_OF_DATE, WRONG_NAME = (9, 10), (62, 64)  # OpenSSL's X509_V_ERR codes
log = logging.getLogger("eskit")


class NotConnected(Rejected):
    """A request that never left. `stage` is where it stopped, as `host check` names it."""

    def __init__(self, stage: str, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.stage = stage


class NoReply(Unreachable):
    """A request that may have left, and got no whole reply."""


class Silent(NoReply, TimedOut):
    """The same, because the wait ran out."""


class TlsBroke(NoReply):
    """The same, because of an error in TLS."""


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
        if isinstance(cause, NameResolutionError):
            message = f"Cannot connect to host {name}: the name in its url does not resolve."
            return NotConnected("name", message, "Check its spelling, and your DNS or VPN.")
        if isinstance(cause, ConnectTimeoutError):
            why = getattr(cause.__cause__, "strerror", None) or "no answer"
            hint = "Check that it is up, that the port is right, and that no firewall is in the way."
            if urlsplit(self.host.url[0]).port is None:
                hint = (
                    f"Its url has no port, so {self._node.port} was tried. Clusters usually listen on 9200."
                )
            return NotConnected("connection", f"Cannot connect to host {name}: {why}.", hint)
        if isinstance(error, TlsError):
            return _explain_tls(name, cause)
        if isinstance(error, ConnectionTimeout):
            hint = "The cluster may be overloaded. `timeout` in the host's config sets the wait."
            return Silent(f"Host {name} did not answer within {timeout:g} s (timed out).", hint)
        hint = f"If this lasts, check http:// against https:// in the url. {check}"
        return NoReply(f"The connection to host {name} was dropped before the reply was complete.", hint)


def _explain_tls(name: str, cause: BaseException) -> EskitError:
    """In our own words where OpenSSL's would give the address, which the model must not see."""
    error = cause.args[0] if cause.args and isinstance(cause.args[0], ssl.SSLError) else cause
    failed, code = f"TLS with host {name} failed", getattr(error, "verify_code", None)
    reason = str(getattr(error, "reason", None) or "the connection broke").lower().replace("_", " ")
    if code in WRONG_NAME or type(error).__name__ == "CertificateError":
        hint = "Put a name that the certificate lists in url."
        return NotConnected("TLS", f"{failed}: its certificate is for another name.", hint)
    if isinstance(error, ssl.SSLCertVerificationError):
        hint = (
            "Set ca_file (--ca-file) to the CA that signed it; Elasticsearch's is config/certs/http_ca.crt."
        )
        if code in OUT_OF_DATE:
            hint = "Renew the certificate, or correct this machine's clock."
        return NotConnected(
            "TLS", f"{failed}: its certificate is not trusted ({error.verify_message}).", hint
        )
    if reason in ("wrong version number", "record layer failure"):
        # Not certain enough to say that nothing left: a damaged reply reads the same.
        return TlsBroke(
            f"{failed}: it did not answer in TLS.", "If it speaks plain HTTP, use http:// in url."
        )
    return TlsBroke(f"{failed}: {reason}.", "Check the TLS settings of the server, or of its proxy.")


def _login(host: Host) -> dict[str, str]:
    if host.api_key:
        key = host.api_key.reveal(f"the API key of host {host.name}").strip().removeprefix("ApiKey ")
        if not key.isascii() or " " in key:
            message = f"The API key of host {host.name}, from {host.api_key.origin}, is not in a known form."
            raise UsageError(message, "Give its `encoded` value alone, or id:key.")
        remember(key.rpartition(":")[2] or key)
        scheme, token = "ApiKey", b64encode(key.encode()).decode() if ":" in key else key
    elif host.password:
        password = host.password.reveal(f"the password of host {host.name}")
        scheme, token = "Basic", b64encode(f"{host.username}:{password}".encode()).decode()
    else:
        return {}
    remember(token)
    return {"authorization": f"{scheme} {token}"}


def _require_certificates(host: Host) -> None:
    """The client would read the file only while connecting, and blame the server."""
    try:
        ssl.create_default_context(cafile=host.ca_file)
    except OSError as error:
        why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        hint = "It must be a file that starts with -----BEGIN CERTIFICATE-----."
        raise UsageError(f"Cannot use the ca_file of host {host.name}: {why}.", hint) from None


def _open(host: Host, url: str) -> BaseNode:
    """The client's own connection, without the layers above it.

    Those send a write up to four times, ask for media types that only one major version accepts, and
    reject OpenSearch after the write has taken effect.
    """
    parts = urlsplit(url)
    secure = parts.scheme == "https"
    if secure and host.ca_file:
        _require_certificates(host)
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
