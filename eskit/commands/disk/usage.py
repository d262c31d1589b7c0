"""`eskit disk usage`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from eskit.base.data import Listing
from eskit.base.errors import NotFound, UsageError
from eskit.base.text import count, matcher, some
from eskit.base.units import show_size
from eskit.changes.plan import Risk
from eskit.cluster.inference.growth import Growth, Trend, growth_of
from eskit.cluster.inference.outlook import Outlook, outlooks
from eskit.cluster.inference.series import Kind, Series, read_series
from eskit.cluster.inference.unseen import unseen_note
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import split_names
from eskit.registry.declaration import operation

MOST_REASONS = 10
ONLY_POLICIES = (
    "Only lifecycle policies count as retention: a series that a cron job trims is shown as growing."
)


@dataclass(frozen=True, slots=True)
class SeriesUsage:
    series: str
    kind: Kind
    indices: int
    size_bytes: int | None  # on the nodes' disks, replicas included
    bytes_per_day: int | None  # what comes in, before retention
    trend: Trend
    unsized_indices: int  # closed or red, so the size lacks all or part of them
    note: str | None


@operation("disk usage", Risk.READ, example="eskit disk usage --by node", agent=True, view="disk_usage")
def disk_usage(
    cluster: Reader,
    names: Annotated[Sequence[str], "Only the series with such a name or index. Default: all."] = (),
    *,
    by: Annotated[Literal["series", "tier", "node"], "What a row stands for."] = "series",
    limit: Limit = None,
) -> Listing[SeriesUsage | Outlook]:
    """Show each series' size and growth a day, and by tier or node the days until a disk watermark.

    Growth comes from the indices' own dates. Where it cannot be told, it is null and a note says why.
    """
    if names and by != "series":
        raise UsageError(f"--by {by} takes no names: every index fills the disks.", "Leave one of them out.")
    measured = [(series, growth_of(cluster, series)) for series in read_series(cluster)]
    rows: Listing[SeriesUsage | Outlook]
    if by == "series":
        rows = _by_series(_named(measured, names))
        rows.totals["tiers"] = optional(_read_tiers, cluster, measured)
    else:
        found = outlooks(cluster, measured, by)
        rows = Listing(found, [f"{count(len(found), by)}, the fullest node first."])
    if any(growth.trend == "growing" and not growth.note for _, growth in measured):
        rows.notes.append(ONLY_POLICIES)
    if cluster.host.logs_in:
        rows.notes += filter(None, [unseen_note(cluster, ["*"], hidden=True)])
    return first(rows, limit)


def _read_tiers(cluster: Reader, measured: list[tuple[Series, Growth]]) -> list[Outlook]:
    return outlooks(cluster, measured, "tier")


def _named(measured: list[tuple[Series, Growth]], names: Sequence[str]) -> list[tuple[Series, Growth]]:
    if not names:
        return measured
    wanted: set[str] = set()
    for name in split_names(names):
        matches = matcher([name]).match
        found = {
            series.name
            for series, _ in measured
            if matches(series.name) or any(matches(index.name) for index in series.members)
        }
        if not found:
            raise NotFound(f"No series or index matches '{name}'.", "`eskit disk usage` shows them all.")
        wanted |= found
    return [(series, growth) for series, growth in measured if series.name in wanted]


def _by_series(measured: list[tuple[Series, Growth]]) -> Listing[SeriesUsage | Outlook]:
    rows = sorted((_row(*pair) for pair in measured), key=lambda row: (-(row.size_bytes or 0), row.series))
    indices, size = sum(row.indices for row in rows), sum(row.size_bytes or 0 for row in rows)
    unsized = sum(row.unsized_indices for row in rows)
    notes = [
        f"{count(indices, 'index')}: {'at least ' if unsized else ''}{show_size(size)}, replicas included."
    ]
    if unsized:
        notes.append(f"The sizes lack all or part of {count(unsized, 'index')}: closed or red.")
    reasons: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in rows:
        if row.note:
            reasons[row.trend, row.note].append(row.series)
    for (trend, why), series in list(reasons.items())[:MOST_REASONS]:
        notes.append(f"{'Growth unknown' if trend == 'unknown' else trend.title()}: {some(series)} ({why}).")
    if len(reasons) > MOST_REASONS:
        notes.append("--json and --csv have the note of each series.")
    return Listing(rows, notes, {"series": len(rows), "indices": indices, "size_bytes": size})


def _row(series: Series, growth: Growth) -> SeriesUsage:
    sizes = [0 if one.frozen else one.size_bytes for one in series.members if one.size_bytes is not None]
    return SeriesUsage(
        series=series.name,
        kind=series.kind,
        indices=len(series.members),
        size_bytes=sum(sizes) if sizes else None,
        bytes_per_day=growth.bytes_per_day,
        trend=growth.trend,
        unsized_indices=sum(not index.is_counted for index in series.members),
        note=growth.note or None,
    )
