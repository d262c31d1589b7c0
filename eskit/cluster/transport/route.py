"""Opening a stream to one of a host's urls: directly, or through SSH and a proxy, with TLS on top."""

import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar
from urllib.parse import urlsplit

from eskit.cluster.transport.replies import NotConnected
from eskit.config import Host

if TYPE_CHECKING:
    from eskit.cluster.transport.ssh import Tunnel

T = TypeVar("T")


def address_of(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


class SharedAttempt(Generic[T]):
    """Remembers a failure to connect for a moment, so that parallel reads do not each wait or log in again."""

    SECONDS = 2

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failed: tuple[float, NotConnected] | None = None

    def __call__(self, attempt: Callable[[], T]) -> T:
        with self._lock:
            if self._failed and time.monotonic() < self._failed[0]:
                raise self._failed[1]
            try:
                return attempt()
            except NotConnected as error:
                self._failed = (time.monotonic() + self.SECONDS, error)
                raise


class Route:
    """Each part is loaded only for a host that uses it."""

    def __init__(self, host: Host) -> None:
        self._host, self._tunnel = host, SharedAttempt["Tunnel"]()
        self.tls = self.proxy = None
        if any(url.startswith("https:") for url in host.url):
            from eskit.cluster.transport.tls import Tls

            self.tls = Tls(host)
        if host.proxy:
            from eskit.cluster.transport.proxy import Proxy

            self.proxy = Proxy(host)

    def tunnel(self) -> "Tunnel | None":
        host = self._host
        if not host.ssh:
            return None
        from eskit.cluster.transport.ssh import tunnel_to

        urls = [host.proxy] if host.proxy else sorted(host.url)
        return self._tunnel(partial(tunnel_to, host, [address_of(url) for url in urls]))

    def open(self, url: str) -> socket.socket:
        """Sends no request, so every failure is a `NotConnected`."""
        if self.tls and url.startswith("https:"):
            return self.tls.connect(partial(self.dial, url), address_of(url)[0])
        return self.dial(url)

    def dial(self, url: str) -> socket.socket:
        """The stream beneath TLS."""
        first = self._host.proxy or url
        tunnel = self.tunnel()
        stream = tunnel.connect(address_of(first), self._host.timeout) if tunnel else self._directly(first)
        if self.proxy and url.startswith("https:"):
            self.proxy.connect(stream, *address_of(url))
        return stream

    def _directly(self, url: str) -> socket.socket:
        host = self._host
        failed = f"Cannot connect to {'the proxy of ' if host.proxy else ''}host {host.name}"
        try:
            stream = socket.create_connection(address_of(url), host.timeout)
        except (socket.gaierror, UnicodeError):
            message = f"{failed}: the name in its url does not resolve."
            raise NotConnected("name", message, "Check its spelling, and your DNS or VPN.") from None
        except OSError as error:
            hint = "Check that it is up, that the port is right, and that no firewall is in the way."
            if urlsplit(url).port is None and not host.cloud_id:
                usual = "" if host.proxy else " Clusters usually listen on 9200."
                hint = f"Its url has no port, so {address_of(url)[1]} was tried.{usual}"
            raise NotConnected("connection", f"{failed}: {error.strerror or 'no answer'}.", hint) from None
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return stream
