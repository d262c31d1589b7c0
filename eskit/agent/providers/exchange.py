"""One request and the SDK's retries of it, on a thread that can be left behind when the time is up.

The SDK's timeouts start anew with each byte, and do not cover its waits, a name look-up or a cloud's login.
"""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from eskit.agent.model import OutOfTime, Watch

PASSING = (408, 409, 429)  # and every status from 500
LONGEST_WAIT = 60  # seconds; the SDK would wait for as long as it is told to
_LONGEST_LOOK = 3600.0  # a queue cannot wait for ever by a number


def _is_retried(response: Any) -> bool:
    """Whether the SDK takes this error for a passing one. It has no public way to ask."""
    said = response.headers.get("x-should-retry")
    if said in ("true", "false"):
        return bool(said == "true")
    return bool(response.status_code in PASSING or response.status_code >= 500)


def asked_wait(response: Any) -> float:
    """The seconds that a server asks for, read as the SDK reads them; 0 if it does not say."""
    after = response.headers.get("retry-after", "")
    for written, per_second in ((response.headers.get("retry-after-ms", ""), 1000), (after, 1)):
        with suppress(ValueError):
            return max(0.0, float(written) / per_second)
    date = parsedate_tz(after)
    return max(0.0, mktime_tz(date) - time.time()) if date else 0.0


class _Abandoned(Exception):
    """Nobody waits for the reply any more."""


class Exchange:
    def __init__(self, client: Any, watch: Watch) -> None:
        self.stream: Any = None  # once the reply has begun; from there on, the SDK tries nothing again
        self._client = client.with_options(max_retries=watch.retries, middleware=[self._attempt])
        self._watch = watch
        self._news: SimpleQueue[Callable[[], Any]] = SimpleQueue()  # each is run by the thread that waits
        self._message: Any = None
        self._abandoned = False

    def message(self, body: dict[str, Any]) -> Any:
        """The whole reply. Raises what the SDK raises, or OutOfTime."""
        Thread(target=self._send, args=(body,), daemon=True).start()
        try:
            while self._message is None:
                left = self._watch.seconds_left()
                if left <= 0:
                    raise OutOfTime
                with suppress(Empty):
                    self._news.get(timeout=min(left, _LONGEST_LOOK))()
        except BaseException:
            self._hang_up()
            raise
        return self._message

    @property
    def begun(self) -> Any:
        """As much of the reply as has come, or None."""
        with suppress(AssertionError):  # the SDK's way to say that nothing has
            return self.stream and self.stream.current_message_snapshot
        return None

    def _send(self, body: dict[str, Any]) -> None:
        try:
            with self._client.messages.stream(**body) as stream:
                self.stream = stream
                if self._abandoned:
                    return
                for text in stream.text_stream:
                    self._news.put(partial(self._watch.text, text))
                message = stream.get_final_message()
        except BaseException as error:
            self._news.put(partial(_raise, error))
        else:
            self._news.put(partial(setattr, self, "_message", message))

    def _attempt(self, request: Any, send: Callable[[Any], Any]) -> Any:
        """Middleware, which the SDK runs for each try: say what failed, and refuse too long a wait."""
        import anthropic

        if self._abandoned:
            raise _Abandoned
        has_retries = request.retries_taken < self._watch.retries
        try:
            result = send(request)
        except anthropic.APIConnectionError as error:
            if has_retries:
                self._news.put(partial(self._watch.retrying, connection_fault(error), 0))
            raise
        response = result.http_response
        if response.is_success or not has_retries or not _is_retried(response):
            return result
        wait = asked_wait(response)
        if wait > LONGEST_WAIT:
            response.headers["x-should-retry"] = "false"
        else:
            why = f"The model is not available (HTTP {response.status_code})."
            self._news.put(partial(self._watch.retrying, why, wait))
        return result

    def _hang_up(self) -> None:
        """So that the server stops writing, and charging. Closing would not wake the thread that reads."""
        self._abandoned = True
        if self.stream and not self.stream.response.is_closed:
            with suppress(OSError):
                connection = self.stream.response.extensions["network_stream"]
                connection.get_extra_info("socket").shutdown(socket.SHUT_RDWR)


def connection_fault(error: Exception) -> str:
    import anthropic

    if isinstance(error, anthropic.APITimeoutError):
        return "The model did not answer in time."
    return "Cannot reach the model, or the connection broke."


def _raise(error: BaseException) -> None:
    raise error
