"""An HTTP proxy. It passes TLS through unread, and its login goes no further than itself."""

import socket
from base64 import b64encode
from http.client import HTTPException, HTTPResponse

from eskit.base.secrets import remember
from eskit.cluster.transport.replies import NotConnected
from eskit.config import Host


class Proxy:
    def __init__(self, host: Host) -> None:
        self._name = host.name
        self.headers: dict[str, str] = {}
        if host.proxy_password:
            password = host.proxy_password.reveal(f"the proxy's password of host {host.name}")
            token = b64encode(f"{host.proxy_username}:{password}".encode()).decode()
            remember(token)
            self.headers["proxy-authorization"] = f"Basic {token}"

    def connect(self, stream: socket.socket, name: str, port: int) -> None:
        """Have the proxy join this stream to the cluster."""
        try:
            far = f"[{name}]:{port}" if ":" in name else f"{name.encode('idna').decode()}:{port}"
            lines = [f"CONNECT {far} HTTP/1.1", f"host: {far}", *map(": ".join, self.headers.items())]
            stream.sendall("\r\n".join([*lines, "", ""]).encode())
            with HTTPResponse(stream, method="CONNECT") as reply:
                reply.begin()
        except (OSError, HTTPException, UnicodeError):
            stream.close()
            message = f"The proxy of host {self._name} did not answer as an HTTP proxy would."
            raise NotConnected("connection", message, "Check `proxy` in the config.") from None
        if not 200 <= reply.status < 300:
            stream.close()
            raise self.refusal(reply.status)

    def refusal(self, status: int) -> NotConnected:
        if status == 407:
            message = f"The proxy of host {self._name} wants a login that it accepts (HTTP 407)."
            return NotConnected("connection", message, "Check proxy_username and proxy_password.")
        message = f"The proxy of host {self._name} would not, or could not, connect to it (HTTP {status})."
        return NotConnected("connection", message, "Check the url. Many proxies allow only port 443.")
