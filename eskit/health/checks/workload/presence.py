"""Telling a present fault from one that only old counts remember."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from eskit.cluster.model.load import Activity, IndexLoad
from eskit.health.finding import Severity

T = TypeVar("T")
FEW = 2  # operations between the samples, to show that what the totals say goes on
WHEN = "A warning while a second sample shows it going on, and otherwise info."


@dataclass(frozen=True)
class Sighting(Generic[T]):
    what: T
    is_present: bool
    was_sampled: bool

    @property
    def severity(self) -> Severity:
        return "warning" if self.is_present else "info"

    @property
    def when(self) -> str:
        if self.is_present:
            return "It is going on now."
        later = "a second sample did not show it" if self.was_sampled else "there is no second sample"
        return f"It may be over: the counts run since the shards started, and {later}."


def sight(load: IndexLoad, look: Callable[[Activity, int], T | None], least: int) -> Sighting[T] | None:
    """`look` gives what is out of proportion, provided that it rests on so many operations."""
    lately = look(load.rise, least) if load.rise else None
    if lately:
        return Sighting(lately, is_present=True, was_sampled=True)
    ever = look(load.total, least)
    if not ever:
        return None
    goes_on = bool(load.rise and look(load.rise, FEW))
    return Sighting(ever, goes_on, was_sampled=load.rise is not None)


def present_then_past(sightings: dict[str, Sighting[T]]) -> Iterator[tuple[list[str], Sighting[T]]]:
    """The names in each of the two groups, with the sighting of the first."""
    for is_present in (True, False):
        names = [name for name, one in sightings.items() if one.is_present is is_present]
        if names:
            yield names, sightings[names[0]]
