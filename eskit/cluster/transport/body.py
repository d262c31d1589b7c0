"""Reading the body of a reply, which may be compressed, huge or endless."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack

from urllib3 import HTTPResponse

from eskit.base import limits
from eskit.cluster.transport.replies import TimedOut
from eskit.config import Host

TIMEOUTS_FOR_A_BODY = 10  # the host's `timeout` limits each pause, and would never end a slow trickle
LARGE_BYTES = 32 * limits.MB
_one_large_at_a_time = threading.Lock()


def read_body(response: HTTPResponse, host: Host) -> bytes:
    name = f"The reply of host {host.name}"
    limits.REPLY.check_size(response.length_remaining or 0, name)
    seconds = TIMEOUTS_FOR_A_BODY * host.timeout
    hint = f"A reply may take {TIMEOUTS_FOR_A_BODY} times the `timeout` in the host's config."
    late = TimedOut(f"{name} did not end within {seconds:g} s.", hint)
    with ExitStack() as held:
        chunks = limits.timed(_arriving(response, held), seconds, late)
        return limits.joined(limits.REPLY.measured(chunks, name))


def _arriving(response: HTTPResponse, held: ExitStack) -> Iterator[bytes]:
    """Only one large reply is read at a time, so that many hosts cannot each fill memory to the limit."""
    size = 0
    while chunk := response.read1(limits.CHUNK_BYTES):
        if size <= LARGE_BYTES < size + len(chunk):
            held.enter_context(_one_large_at_a_time)
        size += len(chunk)
        yield chunk
