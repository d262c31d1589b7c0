"""Following findings from round to round, so that each is raised once and cleared once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from typing import Literal

from eskit.base.files import new_id
from eskit.health.finding import WORST_FIRST, Severity
from eskit.watch.events import Alert, Event
from eskit.watch.rounds import Round

ROUNDS_TO_CLEAR = 2
ROUNDS_TO_SETTLE = 3  # for one that has come back before, and for a severity to count as lower
MOST_COMPARED = 20  # findings of one id, beyond which their words are not compared
# These count what happened between two rounds, so the next round cannot confirm them.
SPIKES = ("pressure.breaker", "pressure.rejections")


@dataclass
class Tracked:
    key: str
    finding: Alert
    since: datetime
    told: Severity | None = None  # None until it is raised
    missed: int = 0  # rounds in a row that looked for it, and did not see it
    milder: int = 0  # rounds in a row in which it was less severe than was told
    came_back: bool = False
    partial: bool = False  # its check lacked some data when it last saw it

    @property
    def is_settled(self) -> bool:
        return self.told is not None and not self.missed

    def event(self, kind: Literal["raised", "worsened", "cleared"], host: str, at: datetime) -> Event:
        return Event(at, host, kind, self.finding, self.key, self.since)


def advance(tracked: list[Tracked], round: Round, at_once: bool) -> list[Event]:
    """Bring `tracked` up to date. With `at_once`, a new finding is raised without a second sighting."""
    alerts = [alert for alert in round.findings if alert.severity != "info"] + round.news
    pairs = dict(_pair(tracked, alerts))
    unseen = [one for place, one in enumerate(tracked) if place not in pairs.values()]
    events = []
    for number, alert in enumerate(alerts):
        is_known = number in pairs
        if not is_known:
            tracked.append(Tracked(new_id(), alert, round.at))
        one = tracked[pairs.get(number, -1)]
        one.finding = alert
        one.partial = alert.id in round.partial
        one.came_back = one.came_back or one.missed > 0
        one.missed = 0
        if one.told is not None:
            if _has_worsened(one, one.told):
                events.append(one.event("worsened", round.host, round.at))
        elif is_known or at_once or alert.id in SPIKES:
            one.told = alert.severity
            events.append(one.event("raised", round.host, round.at))
    for one in unseen:
        if _is_ignored(one.finding, round):
            tracked.remove(one)  # it is not cured, so it is not cleared
        elif could_see(round, one):
            one.missed += 1
            if one.missed >= (ROUNDS_TO_SETTLE if one.came_back else ROUNDS_TO_CLEAR):
                tracked.remove(one)
                if one.told is not None:
                    events.append(one.event("cleared", round.host, round.at))
    return events


def could_see(round: Round, one: Tracked) -> bool:
    """A check with less data than when it saw the finding proves nothing by missing it."""
    id = one.finding.id
    return id in round.checked and (one.partial or id not in round.partial)


def _is_ignored(alert: Alert, round: Round) -> bool:
    ignored = round.ignored.get(alert.id)
    return ignored is not None and ignored.issuperset(alert.resources)


def _has_worsened(one: Tracked, told: Severity) -> bool:
    rise = WORST_FIRST.index(told) - WORST_FIRST.index(one.finding.severity)
    one.milder = one.milder + 1 if rise < 0 else 0
    if rise > 0 or one.milder >= ROUNDS_TO_SETTLE:
        one.told = one.finding.severity
    return rise > 0


def _pair(tracked: list[Tracked], alerts: list[Alert]) -> Iterator[tuple[int, int]]:
    """The places of each alert and of the tracked finding that it continues.

    Figures and resources change while a cause lasts, so only the id must agree. The most alike pair up first.
    """
    for id in {alert.id for alert in alerts}:
        new = {place: alert for place, alert in enumerate(alerts) if alert.id == id}
        old = {place: one.finding for place, one in enumerate(tracked) if one.finding.id == id}
        by_words = 1 < max(len(new), len(old)) <= MOST_COMPARED
        ranked = sorted((-_likeness(new[n], old[o], by_words), n, o) for n in new for o in old)
        for _, n, o in ranked:
            if n in new and o in old:
                del new[n], old[o]
                yield n, o


def _likeness(one: Alert, other: Alert, by_words: bool) -> float:
    shared = set(one.resources) & set(other.resources)
    likeness = len(shared) / max(len(one.resources), len(other.resources), 1)
    if by_words:
        return likeness + SequenceMatcher(None, _words(one), _words(other)).ratio()
    return likeness + (one.summary == other.summary)


def _words(alert: Alert) -> list[str]:
    return re.findall(r"[^\W\d]+", f"{alert.summary} {alert.cause}")
