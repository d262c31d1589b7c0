"""Whom to trust, who we are, and what to say when TLS fails."""

import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256

from eskit.base.errors import UsageError
from eskit.cluster.transport.replies import NotConnected
from eskit.config import Host

OUT_OF_DATE, WRONG_NAME = (9, 10), (62, 64)  # OpenSSL's X509_V_ERR codes
CLIENT_HINT = "Set client_cert and client_key to a certificate from a CA that the server trusts."
Dial = Callable[[], socket.socket]


class UnknownSigner(NotConnected):
    """The server's certificate leads to no CA that is trusted."""


class Tls:
    def __init__(self, host: Host) -> None:
        self._host = host
        secret = host.client_key_passphrase
        self._passphrase = secret and secret.reveal(f"the key's passphrase of host {host.name}")
        self._pinned_ca: ssl.SSLContext | None = None
        self._context = self._unverified() if host.fingerprint or not host.verify_tls else self._verified()

    def connect(self, dial: Dial, name: str) -> ssl.SSLSocket:
        """`name` is the one in the url, wherever `dial` leads. Nothing but the handshake is sent."""
        stream = self._shake(self._pinned_ca or self._context, dial, name)
        if not self._host.fingerprint or self._pinned_ca:
            return stream
        chain = _chain(stream)
        if list(chain)[:1] == [self._host.fingerprint]:
            return stream
        stream.close()
        if self._host.fingerprint not in chain:
            message = (
                f"TLS with host {self._host.name} failed: no certificate of its has the pinned fingerprint."
            )
            hint = "Someone may be in between. If it was renewed, get the new fingerprint from its admin."
            raise NotConnected("TLS", message, hint)
        # Anyone can send a copy of a CA's certificate along, so it must also have signed the server's.
        self._pinned_ca = self._verified(chain[self._host.fingerprint])
        return self._shake(self._pinned_ca, dial, name)

    def fingerprint_to_pin(self, dial: Dial, name: str) -> tuple[str, str]:
        """Its kind (CA or certificate) and its value. The CA's is preferred, since it outlasts a renewal."""
        with self._shake(self._unverified(), dial, name) as stream:
            chain = _chain(stream)
        own, *signers = chain
        if signers:
            with suppress(NotConnected), self._shake(self._verified(chain[signers[-1]]), dial, name):
                return "CA", signers[-1]
        return "certificate", own

    def _shake(self, context: ssl.SSLContext, dial: Dial, name: str) -> ssl.SSLSocket:
        try:
            return context.wrap_socket(dial(), server_hostname=name.rstrip("."))
        except OSError as error:
            raise explain(self._host, error) from None

    def _verified(self, pinned: str | None = None) -> ssl.SSLContext:
        host = self._host
        try:
            context = ssl.create_default_context(cafile=host.ca_file, cadata=pinned)
        except OSError as error:
            why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            hint = "It must be a file that starts with -----BEGIN CERTIFICATE-----."
            raise UsageError(f"Cannot use the ca_file of host {host.name}: {why}.", hint) from None
        if not (host.ca_file or pinned):
            import certifi  # the client's own list, for a Python that cannot see the system's

            context.load_verify_locations(certifi.where())
        # Python 3.13 turns on strict checks of form, which reject the CA that Elasticsearch generates: it has
        # no key-usage extension. The chain, the dates and the name are verified without them.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return self._with_identity(context)

    def _unverified(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return self._with_identity(context)

    def _with_identity(self, context: ssl.SSLContext) -> ssl.SSLContext:
        host = self._host
        failed = f"Cannot use the client_cert and client_key of host {host.name}"
        asked = False

        def passphrase() -> str:  # without this, OpenSSL would prompt
            nonlocal asked
            asked = True
            if not self._passphrase:
                raise UsageError(f"{failed}: the key is encrypted.", "Set client_key_passphrase.")
            return self._passphrase

        try:
            if host.client_cert:
                context.load_cert_chain(host.client_cert, host.client_key, passphrase)
        except ssl.SSLError as error:
            why = "the passphrase is wrong" if asked else "they are not a PEM certificate and its key"
            if error.reason == "KEY_VALUES_MISMATCH":
                why = "the key belongs to another certificate"
            raise UsageError(f"{failed}: {why}.", "`openssl pkcs12` turns a .p12 file into PEM.") from None
        except OSError as error:
            raise UsageError(f"{failed}: {error.strerror}.", "Check both paths.") from None
        return context


def _chain(stream: ssl.SSLSocket) -> dict[str, str]:
    """The certificates that the server sent, its own first, as PEM by fingerprint."""
    if sys.version_info >= (3, 13):
        sent = stream.get_unverified_chain()
    else:
        # Before 3.13, the public API gives only the server's own certificate, and a pinned CA needs the chain.
        chain = stream._sslobj.get_unverified_chain()  # type: ignore[attr-defined]
        sent = [ssl.PEM_cert_to_DER_cert(certificate.public_bytes()) for certificate in chain]
    return {sha256(der).hexdigest(): ssl.DER_cert_to_PEM_cert(der) for der in sent}


def explain(host: Host, error: BaseException) -> NotConnected:
    """In our own words where OpenSSL's would give the address, which the model must not see."""
    failed = f"TLS with host {host.name} failed"
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in WRONG_NAME:
            hint = "Put a name that the certificate lists in url, or pin that certificate's own fingerprint."
            return NotConnected("TLS", f"{failed}: its certificate is for another name.", hint)
        message = f"{failed}: its certificate is not trusted ({error.verify_message})."
        if error.verify_code in OUT_OF_DATE:
            return NotConnected("TLS", message, "Renew the certificate, or correct this machine's clock.")
        hint = (
            "Set ca_file (--ca-file) to the CA that signed it; Elasticsearch's is config/certs/http_ca.crt."
        )
        return UnknownSigner("TLS", message, hint)
    reason = str(getattr(error, "reason", None) or "the connection broke").lower().replace("_", " ")
    if isinstance(error, TimeoutError):
        reason = "the handshake timed out"
    if reason in ("wrong version number", "record layer failure"):
        hint = "If it speaks plain HTTP, use http:// in url."
        return NotConnected("TLS", f"{failed}: it did not answer in TLS.", hint)
    if "alert" in reason and ("certificate" in reason or "unknown ca" in reason):
        return NotConnected(
            "TLS", f"{failed}: it wants a client certificate that it trusts ({reason}).", CLIENT_HINT
        )
    hint = "Check http:// against https:// in url, and whether the server wants a client_cert."
    return NotConnected("TLS", f"{failed}: {reason}.", hint)
