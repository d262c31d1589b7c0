"""A watch as a whole: a thread for each host, one for the webhook, and the caller's, which is told."""

import gc
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from queue import Empty, Queue

from eskit.base.text import count
from eskit.config import Host
from eskit.watch.events import Event
from eskit.watch.host_watch import HostWatch
from eskit.watch.memory import Memory
from eskit.watch.status import Status, Update
from eskit.watch.webhook import Sender, Webhook

TICK_SECONDS = 0.25
KEPT_EVENTS = 1_000
LAST_DELIVERY_SECONDS = 5.0  # after the last round; after a signal, only a request under way gets a moment
REPEAT_NOTICE_SECONDS = 3600


class Watch:
    def __init__(self, announce: Callable[[Update], None]) -> None:
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._announce = announce
        self._hosts: list[HostWatch] = []
        self._news: Queue[list[Event] | str | Exception] = Queue()
        self._noticed: dict[str, float] = {}

    def statuses(self) -> list[Status]:
        return [replace(one.status, undelivered=len(one.memory.state.outbox)) for one in self._hosts]

    def notice(self, text: str) -> None:
        self._news.put(text)

    def run(
        self, hosts: Sequence[Host], every: float, rounds: int | None, top: int, webhook: Webhook | None
    ) -> None:
        """Until each host has had its rounds, or `announce` raises."""
        gc.enable()
        stop = threading.Event()
        with ExitStack() as stack:
            stack.callback(self._pass_on_the_rest)
            for host in hosts:
                memory = Memory(host.name, bool(host.url), webhook is not None, self.notice)
                stack.callback(memory.close)
                self._hosts.append(HostWatch(host, memory, every, top, len(hosts) == 1, self.notice))
            sender = None
            if webhook:
                sender = Sender(webhook, [one.memory for one in self._hosts], self.notice)
                stack.callback(self._count_undelivered)
                stack.callback(sender.stop)
            stack.callback(stop.set)
            threads = [self._start(one, rounds, stop) for one in self._hosts]
            while any(thread.is_alive() for thread in threads):
                self._pass_on(TICK_SECONDS)
            deadline = time.monotonic() + LAST_DELIVERY_SECONDS
            while sender and sender.has_work and time.monotonic() < deadline:
                self._pass_on(TICK_SECONDS / 5)

    def _start(self, host: HostWatch, rounds: int | None, stop: threading.Event) -> threading.Thread:
        def work() -> None:
            try:
                host.run(rounds, stop, self._news.put)
            except Exception as error:
                self._news.put(error)

        # A daemon, so that a host that does not answer cannot hold up the exit.
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        return thread

    def _pass_on(self, wait: float) -> None:
        try:
            news = self._news.get(timeout=wait)
        except Empty:
            news = []
        if isinstance(news, Exception):
            raise news
        if isinstance(news, list):
            self.events.extend(news)
            self._announce(Update(self.statuses(), news))
        elif self._is_news(news):
            self._announce(Update(self.statuses(), notice=news))

    def _pass_on_the_rest(self) -> None:
        """What is stored as told must be told."""
        while not self._news.empty():
            self._pass_on(0)

    def _is_news(self, notice: str) -> bool:
        now = time.monotonic()
        self._noticed = {text: at for text, at in self._noticed.items() if now - at < REPEAT_NOTICE_SECONDS}
        is_news = notice not in self._noticed
        self._noticed.setdefault(notice, now)
        return is_news

    def _count_undelivered(self) -> None:
        for one in self._hosts:
            if left := len(one.memory.state.outbox):
                fate = (
                    "The next watch with a webhook will try again."
                    if one.memory.is_stored
                    else "They are lost."
                )
                self.notice(
                    f"{count(left, 'message')} of host {one.host.name} could not be delivered. {fate}"
                )
