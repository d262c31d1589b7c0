"""How far a run may go."""

import math
from dataclasses import dataclass

from eskit.agent.events import Reason, Stopped
from eskit.agent.model import Usage
from eskit.base.text import count
from eskit.base.units import parse_duration
from eskit.config import Ai


@dataclass(frozen=True)
class Limits:
    steps: int
    tokens: int  # read and written, over all requests
    cost_usd: float | None = None
    seconds: float | None = None  # not counting the time that a person takes

    def reached(self, steps: int, usage: Usage, seconds: float) -> Stopped | None:
        if steps >= self.steps:
            return _stop(Reason.STEP_LIMIT, count(self.steps, "step"), "steps")
        if usage.tokens >= self.tokens:
            return _stop(Reason.TOKEN_LIMIT, count(self.tokens, "token"), "tokens")
        if self.cost_usd is not None and (usage.cost_usd or 0) >= self.cost_usd:
            return _stop(Reason.COST_LIMIT, f"${self.cost_usd:g}", "cost")
        if self.seconds is not None and seconds >= self.seconds:
            return _stop(Reason.TIME_LIMIT, f"{self.seconds:g} s of work", "time")
        return None

    def seconds_left(self, seconds: float) -> float:
        """After that many seconds of work. Once this is 0 or less, `reached` gives a stop."""
        return math.inf if self.seconds is None else self.seconds - seconds

    def left(self, steps: int, usage: Usage, seconds: float) -> "Limits":
        return Limits(
            self.steps - steps,
            self.tokens - usage.tokens,
            None if self.cost_usd is None else self.cost_usd - (usage.cost_usd or 0),
            None if self.seconds is None else self.seconds - seconds,
        )


def limits_of(
    ai: Ai, steps: int | None, tokens: int | None, cost: float | None, seconds: float | None
) -> Limits:
    """The config gives those that are None."""
    if seconds is None and ai.max_time is not None:
        seconds = parse_duration(ai.max_time).total_seconds()
    return Limits(steps or ai.max_steps, tokens or ai.max_tokens, cost or ai.max_cost, seconds)


def too_late(why: str, wait: float) -> Stopped:
    message = f"{why} A wait of {wait:.1f} s for another try would pass the time limit."
    return Stopped(Reason.TIME_LIMIT, message, "Try again later, or raise --max-time (max_time under [ai]).")


def _stop(reason: Reason, limit: str, key: str) -> Stopped:
    hint = f"Ask a narrower question, or raise --max-{key} (max_{key} under [ai])."
    return Stopped(reason, f"The limit of {limit} came before an answer.", hint)
