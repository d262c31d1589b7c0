"""Posting events. The address is a secret, so no message here repeats a library's words."""

import logging
import re
import ssl
import threading
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from http.client import HTTPException
from urllib import request
from urllib.parse import unquote, urlsplit

from eskit import __version__
from eskit.base.data import to_json
from eskit.base.errors import UsageError
from eskit.base.secrets import Secret
from eskit.watch.events import Event
from eskit.watch.memory import Memory
from eskit.watch.messages import body_of

TIMEOUT_SECONDS = 10
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0
IDLE_SECONDS = 0.1
ENDING_SECONDS = 2.0  # for a request under way, whose message would otherwise be sent again
# These are about one message, which must not hold up the rest for ever.
REFUSALS, TRIES_WHEN_REFUSED = (400, 413, 422), 3
log = logging.getLogger("eskit")


class NotDelivered(Exception):
    def __init__(self, why: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(why)
        self.status, self.retry_after = status, retry_after


class Webhook:
    def __init__(self, variable: str) -> None:
        if not re.fullmatch(r"[A-Za-z_]\w*", variable, re.ASCII):
            hint = "Put the address into a variable, such as ESKIT_WEBHOOK, and give that name, with no $."
            raise UsageError("--webhook-env takes the name of an environment variable.", hint)
        address = Secret(env=variable).reveal("the webhook's address").strip()
        if not _is_web_address(address):
            hint = "Give it as https://…, with no quotes or spaces, and other characters percent-encoded."
            raise UsageError(f"Variable {variable} does not hold an http or https address.", hint)
        parts = urlsplit(address)
        login, _, authority = parts.netloc.rpartition("@")
        self._address = parts._replace(netloc=authority).geturl()
        self._headers = {"Content-Type": "application/json", "User-Agent": f"eskit/{__version__}"}
        if login:
            self._headers["Authorization"] = f"Basic {b64encode(unquote(login).encode()).decode()}"
        # With no handler for redirects or errors, each reply comes back as it is.
        self._opener = request.OpenerDirector()
        for handler in (
            request.ProxyHandler,
            request.HTTPHandler,
            request.HTTPSHandler,
            request.UnknownHandler,
        ):
            self._opener.add_handler(handler())

    def post(self, event: Event) -> None:
        message = request.Request(self._address, to_json(body_of(event)).encode(), self._headers)
        try:
            with self._opener.open(message, timeout=TIMEOUT_SECONDS) as reply:
                status, wait = reply.status, reply.headers.get("Retry-After", "")
        except (OSError, HTTPException, ValueError) as error:
            raise NotDelivered(_why(getattr(error, "reason", error))) from None
        log.debug("webhook POST: %s", status)
        if not 200 <= status < 300:
            why = f"HTTP {status}" + (", a redirect, which is not followed" if 300 <= status < 400 else "")
            raise NotDelivered(why, status, int(wait) if re.fullmatch("[0-9]{1,6}", wait) else 0)


def _is_web_address(address: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(address)
        is_whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        return is_whole and address.isascii() and " " not in address
    return False


def _why(cause: object) -> str:
    if isinstance(cause, TimeoutError):
        return f"no answer within {TIMEOUT_SECONDS} s"
    if isinstance(cause, ssl.SSLCertVerificationError):
        return "its certificate is not trusted"
    if isinstance(cause, ssl.SSLError):
        return "TLS failed"
    if isinstance(cause, OSError) and cause.strerror:
        return cause.strerror
    return "no valid answer"


class Sender:
    """Delivers each host's messages in order, in a thread of its own."""

    def __init__(self, webhook: Webhook, memories: Sequence[Memory], warn: Callable[[str], None]) -> None:
        self._webhook, self._memories, self._warn = webhook, memories, warn
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def has_work(self) -> bool:
        return any(memory.next_message() for memory in self._memories)

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(ENDING_SECONDS)

    def _work(self) -> None:
        while not self._stopped.wait(0 if self.has_work else IDLE_SECONDS):
            for memory in self._memories:
                if event := memory.next_message():
                    self._deliver(event, memory)

    def _deliver(self, event: Event, memory: Memory) -> None:
        pause, refusals = FIRST_PAUSE, 0
        while not self._stopped.is_set():
            try:
                self._webhook.post(event)
            except NotDelivered as failure:
                refusals += failure.status in REFUSALS
                if refusals < TRIES_WHEN_REFUSED:
                    self._warn(f"The webhook failed: {failure}. Messages are kept, and tried again.")
                    self._stopped.wait(min(max(pause, failure.retry_after), LONGEST_PAUSE))
                    pause = min(2 * pause, LONGEST_PAUSE)
                    continue
                self._warn(
                    f"The webhook refuses the message about {event.finding.id} ({failure}). It is dropped."
                )
            memory.remove_message(event)
            return
