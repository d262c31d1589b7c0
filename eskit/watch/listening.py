"""Serving `/metrics`. A scrape reads only what the last round left in memory."""

import ipaddress
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prometheus_client import start_http_server

from eskit.base.errors import EskitError, UsageError
from eskit.watch.metrics import from_watch, registry_of
from eskit.watch.status import Status

LOOPBACK = "127.0.0.1"
_ADDRESS = re.compile(r"(?:(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[\w.-]*)):)?(?P<port>\d{1,5})", re.ASCII)


def parse_address(text: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(text.strip())
    if not found or int(found["port"]) > 65_535:
        hint = "Give a port, such as 9114, for loopback; or an address and a port, such as 0.0.0.0:9114."
        raise UsageError(f"--listen is '{text}', which is no port or address.", hint)
    name = found["ipv6"] or found["name"] or LOOPBACK
    return (LOOPBACK if name == "localhost" else name), int(found["port"])


@contextmanager
def serving(address: str, statuses: Callable[[], list[Status]]) -> Iterator[str]:
    """Gives a sentence that says where."""
    name, port = parse_address(address)
    try:
        server, _ = start_http_server(port, name, registry_of(lambda: map(from_watch, statuses())))
    except (OSError, UnicodeError) as error:
        why = getattr(error, "strerror", None) or "that is no host name"
        hint = "Give --listen a free port, on an address of this machine."
        raise EskitError(f"Cannot listen on port {port} of {name}: {why}.", hint) from None
    bound = ipaddress.ip_address(str(server.server_address[0]))
    shown = f"[{bound}]" if bound.version == 6 else bound
    exposure = "" if bound.is_loopback else ", with no login, to whoever can reach it"
    try:
        yield f"Serving http://{shown}:{server.server_port}/metrics{exposure}"
    finally:
        server.shutdown()
        server.server_close()
