"""Series that get no new index, or no new event."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from eskit.base.units import show_duration, show_time
from eskit.cluster.inference.families import Family
from eskit.cluster.inference.field_counts import Counts
from eskit.cluster.inference.name_dates import NameDate
from eskit.cluster.model.indices import Index
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.definitions import inputs
from eskit.health.checks.definitions.inputs import docs_in, refreshed
from eskit.health.checks.shape import Series
from eskit.health.finding import Finding

GRACE, QUIET, FORGOTTEN = timedelta(days=1, hours=2), timedelta(days=2, hours=2), timedelta(days=30)
LEAST_DOCS = 50
_EVERY = {"day": "daily", "week": "weekly", "month": "monthly"}


@check(
    "stopped series",
    {
        "shape.series-stopped": "A daily, weekly or monthly series of 3 or more has had no index for yesterday. Or a "
        f"rolled series or data stream of {LEAST_DOCS} documents has had no event for {QUIET.days} days: its write "
        f"index is empty, or small and its newest time is that old. After {FORGOTTEN.days} days it no longer counts."
    },
)
def stopped_series(
    series: Series,
    now: facts.Now,
    successions: inputs.Successions | None = None,
    aliases: facts.Aliases | None = None,
    counts: inputs.Counts | None = None,
) -> Iterator[Finding]:
    heads = {alias.declared_write_index for alias in (aliases or {}).values()}
    for name, members in series.items():
        yield from _no_new_index(name, members, now)
    for family in successions or ():
        if family.kind == "data stream" or family.newest.name in heads:
            yield from _no_new_event(family, counts, now)


def _no_new_index(name: str, members: list[tuple[NameDate, Index]], now: datetime) -> Iterator[Finding]:
    last, newest = members[-1]
    recent = [dated for dated, _ in members[-3:]]
    is_regular = len(recent) == 3 and all(one.end == after.start for one, after in pairwise(recent))
    if is_regular and newest.status != "close" and GRACE < now - last.end < FORGOTTEN:
        yield Finding(
            "shape.series-stopped",
            "warning",
            f"The {_EVERY[last.period]} series {name} has stopped",
            f"Its newest index is {newest.name}, whose {last.period} ended {show_duration(now - last.end)} ago.",
            [newest.name],
            {"series": name, "indices": len(members)},
            advice="Check the shipper that writes it, and any finding here about creating indices.",
        )


def _no_new_event(family: Family, counts: Counts | None, now: datetime) -> Iterator[Finding]:
    newest = refreshed(family.newest, counts)
    if not newest.is_counted or docs_in(family.members[-2:]) < LEAST_DOCS:
        return
    counted = counts.by_index.get(newest.name) if counts else None
    if counted and counted.newest_at:
        since = counted.newest_at
        cause = f"The newest event in {newest.name} is from {show_time(since)}."
    elif not newest.docs and newest.created_at:
        since = newest.created_at
        cause = f"Its write index {newest.name} has been empty since {show_time(since)}."
    else:
        return
    if QUIET < now - since < FORGOTTEN:
        yield Finding(
            "shape.series-stopped",
            "warning",
            f"The {family} has stopped: no new data for {show_duration(now - since)}",
            cause,
            [family.name, newest.name],
            {"series": family.name, "since": since.isoformat(), "docs": newest.docs},
            advice="Check whether the shipper has gone quiet, or its writes are rejected.",
        )
