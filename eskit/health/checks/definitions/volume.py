"""Series that get far less than they used to, or have a hole."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from statistics import median

from eskit.base.text import count, some
from eskit.cluster.inference.name_dates import NameDate
from eskit.cluster.model.fields import Mapping
from eskit.cluster.model.indices import Index
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.definitions import inputs
from eskit.health.checks.definitions.conflicts import Disagreements
from eskit.health.checks.definitions.inputs import MANY_LOST, by_size, refreshed
from eskit.health.checks.shape import Series
from eskit.health.finding import Finding

DAY, WEEK, RECENT = timedelta(days=1), timedelta(days=7), timedelta(days=14)
LEAST_USUAL, LOW = 50, 0.1
Days = dict[datetime, Index]


@check(
    "series volume",
    {
        "shape.series-collapsed": f"The latest days of a daily series have under {LOW:.0%} of its usual documents, "
        f"which are {LEAST_USUAL} or more. Today counts from noon UTC, and a day that was as low a week before does "
        f"not. Critical if {MANY_LOST:,} are usual.",
        "shape.series-gap": f"In the last {RECENT.days} days, such a series has one or two runs of days that are "
        "missing or as low, and has resumed. Weekends off do not count.",
    },
)
def series_volume(
    series: Series,
    now: facts.Now,
    sample: inputs.Mappings | None = None,
    disagreements: Disagreements | None = None,
    counts: inputs.Counts | None = None,
) -> Iterator[Finding]:
    explained = {one.family.newest.name for one in disagreements or () if one.refusing}
    for name, members in series.items():
        days = {day: refreshed(index, counts) for day, index in _days(members, now).items()}
        finished = [index.docs or 0 for day, index in days.items() if day + DAY <= now and index.is_counted]
        if len(finished) < 3:
            continue
        usual = int(median(sorted(finished)[len(finished) // 3 :]))
        bad = _bad_days(days, usual, now) if usual >= LEAST_USUAL else []
        last_good = max(day for day, index in days.items() if not _is_low(index, usual))
        newest = days[max(days)]
        fallen = [day for day in bad if day > last_good and day in days]
        if fallen and _is_low(newest, usual * _elapsed(max(days), now)) and newest.name not in explained:
            mapping = sample.by_index.get(newest.name) if sample else None
            yield _collapsed(name, [days[day] for day in fallen], usual, mapping)
            bad = [day for day in bad if day < last_good]
        elif newest.name in explained:
            continue
        holes = [day for day in bad if day < max(days)]
        runs = sum(day - DAY not in holes for day in holes)
        if holes and runs <= 2 and len(holes) < len(days):
            yield _gap(name, holes, days, usual)


def _days(members: list[tuple[NameDate, Index]], now: datetime) -> Days:
    """A week more than is judged, to know the weekly rhythm."""
    return {
        dated.start: index
        for dated, index in members
        if dated.period == "day" and now - RECENT - WEEK <= dated.start <= now
    }


def _elapsed(day: datetime, now: datetime) -> float:
    return min(1.0, (now - day) / DAY)


def _is_low(index: Index | None, usual: float) -> bool:
    return index is None or (index.is_counted and (index.docs or 0) < LOW * usual)


def _bad_days(days: Days, usual: int, now: datetime) -> list[datetime]:
    first = min(day for day, index in days.items() if not _is_low(index, usual))
    span = [first + DAY * number for number in range((max(days) - first).days + 1)]
    judged = [day for day in span if _elapsed(day, now) >= 0.5]
    low = {day for day in judged if _is_low(days.get(day), usual * _elapsed(day, now))}
    weekly = {day for day in low if day - WEEK in low or day + WEEK in low}
    if len({day.weekday() for day in weekly}) > 2:
        weekly = set()  # a long outage, and no rhythm
    for day in low:
        is_weekend = day.weekday() == 5 and day + DAY in low and not {day - DAY, day + 2 * DAY} & low
        if is_weekend and day + 2 * DAY in days and day - WEEK < first:
            weekly |= {day, day + DAY}
    return sorted(day for day in low - weekly if now - day <= RECENT)


def _collapsed(series: str, fallen: list[Index], usual: int, mapping: Mapping | None) -> Finding:
    suspect = ""
    if mapping and "strict" in (mapping.dynamic, *(field.dynamic for field in mapping.fields.values())):
        suspect = " Its mapping has dynamic: strict, which rejects every document with a new field."
    return Finding(
        "shape.series-collapsed",
        by_size(usual, MANY_LOST),
        f"The daily series {series} has collapsed: most of its documents are missing",
        f"The count dropped to {fallen[0].docs:,} in {fallen[0].name}, where {usual:,} a day are usual.{suspect}",
        [index.name for index in fallen],
        {"usual_docs": usual, "docs": {index.name: index.docs for index in fallen}},
        advice="Look for a shipper that has stopped, and for rejected items in its bulk replies.",
    )


def _gap(series: str, holes: list[datetime], days: Days, usual: int) -> Finding:
    said = [
        f"{days[day].name} has {count(days[day].docs or 0, 'document')}"
        if day in days
        else f"the index for {day:%Y.%m.%d} is missing"
        for day in holes
    ]
    return Finding(
        "shape.series-gap",
        by_size(usual * len(holes)),
        f"The daily series {series} has a hole: {some(f'{day:%Y-%m-%d}' for day in holes)}",
        f"The days around the gap have about {usual:,} documents each, but {some(said)}.",
        [series],
        {"usual_docs": usual, "days": [f"{day:%Y-%m-%d}" for day in holes]},
        advice="Send those days again from the source, or restore them if they were deleted.",
    )
