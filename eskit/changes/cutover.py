"""Which steps of a plan are its cutover, and for how long the journal shows that writes were refused."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from eskit.changes.plan import Plan


@dataclass
class Cutover:
    keys: list[str]  # of its steps, in order
    paused: list[str]
    _since: datetime | None = None
    _seconds: float = 0.0

    @classmethod
    def of(cls, plan: Plan) -> "Cutover":
        parts = {str(number): step.cutover for number, step in enumerate(plan.steps) if step.cutover}
        return cls(list(parts), [key for key, part in parts.items() if part == "paused"])

    def follow(self, record: dict[str, Any]) -> None:
        if not self.paused:
            return
        event, step = record["event"], record["step"]
        at = datetime.fromisoformat(str(record["at"]))
        has_ended = event == "rewound" or (step == self.paused[-1] and _shows_success(record))
        if event == "sending" and step == self.paused[0]:
            self._since = self._since or at
        elif self._since and has_ended:
            self._seconds += (at - self._since).total_seconds()
            self._since = None

    @property
    def is_paused(self) -> bool:
        return self._since is not None

    @property
    def pause_seconds(self) -> float | None:
        if not self.keys:
            return None
        so_far = (datetime.now(UTC) - self._since).total_seconds() if self._since else 0
        return round(self._seconds + so_far, 2)


def _shows_success(record: dict[str, Any]) -> bool:
    if record["event"] != "result":
        return False
    value = record["value"]
    return bool((value["status"] if isinstance(value, dict) else value.status) == "done")
