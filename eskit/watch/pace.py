"""When the next round comes, and whether it sends the costly requests."""

import math

from eskit.watch.rounds import Pulse

FULL_EVERY = 10  # rounds, when nothing changes
FULL_EVERY_IF_CHEAP = 2  # so that a cause which the pulse cannot show is told within three rounds
CHEAP_INDICES, CHEAP_SECONDS = 500, 3.0  # the most for a full round to be cheap
MOST_BACKOFF = 8
SLOW_SECONDS = 1.0  # a pulse that takes less is never slow
SLOWEST_USUAL = 2.0  # so that a host that is slow from the start counts as slow too
SLOW_FULL_SECONDS = 10.0  # nor is a full round, which pauses between its samples
# A full round that a change calls for costs a credit, and three rounds earn one.
MOST_CREDITS = 6.0
RESERVE = 3.0  # left for signs of trouble, and for confirming a finding


class Pace:
    def __init__(self, every: float) -> None:
        self.every = every
        self.backoff = 1
        self._usual = SLOWEST_USUAL
        self._usual_full = math.inf
        self._credits = MOST_CREDITS
        self._at_last_full: Pulse | None = None
        self._light_rounds = 0
        self._is_cheap = False

    @property
    def interval(self) -> float:
        return self.every * self.backoff

    def is_slow(self, pulse: Pulse) -> bool:
        self._usual = min(self._usual, pulse.seconds)
        return pulse.seconds > max(SLOW_SECONDS, 3 * self._usual)

    def is_slow_for_full(self, seconds: float) -> bool:
        self._usual_full = min(self._usual_full, seconds)
        return seconds > max(SLOW_FULL_SECONDS, 3 * self._usual_full)

    def note_cost(self, seconds: float, indices: int | None) -> None:
        """Of a full round."""
        self._is_cheap = seconds <= CHEAP_SECONDS and indices is not None and indices <= CHEAP_INDICES

    def wants_full(self, pulse: Pulse, is_unsettled: bool) -> bool:
        """Asked once in each round that reaches the host."""
        self._credits = min(self._credits + 1 / 3, MOST_CREDITS)
        last = self._at_last_full
        is_calm = not self.is_slow(pulse) and self.backoff == 1
        full_every = FULL_EVERY_IF_CHEAP if self._is_cheap and is_calm else FULL_EVERY
        if last is not None and self._light_rounds < full_every - 1:
            is_urgent = is_unsettled or pulse.signs != last.signs
            has_changed = pulse.version != last.version and is_calm
            if not (is_urgent or has_changed) or self._credits < (1 if is_urgent else 1 + RESERVE):
                self._light_rounds += 1
                return False
            self._credits -= 1
        self._at_last_full, self._light_rounds = pulse, 0
        return True

    def pause_after(self, took: float, was_slow: bool) -> float:
        """A host rests for at least as long as it was read."""
        self.backoff = min(self.backoff * 2, MOST_BACKOFF) if was_slow else max(self.backoff // 2, 1)
        return max(self.interval - took, took)
