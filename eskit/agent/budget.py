"""One set of limits for several loops that run at once."""

import time
from dataclasses import dataclass, field, replace
from threading import Lock

from eskit.agent.events import Event, Replied, Stopped
from eskit.agent.limits import Limits
from eskit.agent.model import Usage


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.usage = Usage()
        self._claimed: dict[str, int] = {}  # steps that are made or under way, by loop
        self._started = time.monotonic()
        self._lock = Lock()

    def share(self, name: str, leaving: int = 0) -> Limits:
        """The limits of one loop, which leaves that many steps for a later one."""
        return _Share(self.limits.steps, self.limits.tokens, budget=self, name=name, leaving=leaving)

    def note(self, event: Event) -> None:
        if isinstance(event, Replied):
            with self._lock:
                self.usage += event.reply.usage

    def seconds_left(self) -> float:
        return self.limits.seconds_left(time.monotonic() - self._started)

    def claim(self, name: str, steps: int, leaving: int) -> Stopped | None:
        """Reserve a step before its request is sent, so that two loops cannot both use the last one."""
        with self._lock:
            self._claimed[name] = steps
            taken = sum(self._claimed.values()) + leaving
            if stop := self.limits.reached(taken, self.usage, time.monotonic() - self._started):
                return replace(stop, message=f"{stop.message} All hosts share it.")
            self._claimed[name] += 1
            return None


@dataclass(frozen=True, kw_only=True)
class _Share(Limits):
    budget: Budget = field(repr=False)
    name: str
    leaving: int

    def reached(self, steps: int, usage: Usage, seconds: float) -> Stopped | None:
        return self.budget.claim(self.name, steps, self.leaving)

    def seconds_left(self, seconds: float) -> float:
        return self.budget.seconds_left()
