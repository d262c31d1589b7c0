"""The filters that narrow a set of indices. They are the same for listing and for every change."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from eskit.base.data import Listing
from eskit.base.errors import UsageError
from eskit.base.text import some
from eskit.base.units import parse_duration, parse_size
from eskit.cluster.inference.name_dates import trusted_date, weekly_series
from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.listing import at_least


@dataclass(frozen=True)
class Filters:
    exclude: Annotated[Sequence[str], "Leave out these indices, patterns, aliases or data streams."] = ()
    older_than: Annotated[str | None, "Only indices older than this, such as 30d."] = None
    age_from: Annotated[Literal["creation", "name"], "Count age from creation, or the date in the name."] = (
        "creation"
    )
    larger_than: Annotated[str | None, "Only indices larger than this, such as 10GB."] = None
    smaller_than: Annotated[str | None, "Only indices smaller than this."] = None
    health: Annotated[Literal["green", "yellow", "red"] | None, "Only indices of this health."] = None
    keep_newest: Annotated[int | None, "Leave out the newest N of each pattern."] = None
    keep_size: Annotated[
        str | None, "Leave out the newest of each pattern that fit this size, such as 500GB."
    ] = None
    primaries_only: Annotated[bool, "--keep-size does not count replicas."] = False
    hidden: Annotated[bool, "Let patterns match hidden indices. To change a system index, name it."] = False
    allow_empty: Annotated[bool, "A name or pattern that matches nothing is no error."] = False
    max_targets: Annotated[int | None, "Refuse if more than this many are selected."] = None


ALL = Filters()


def narrow(cluster: Reader, groups: Sequence[Sequence[Index]], filters: Filters) -> Listing[Index]:
    """What the filters leave of the matches of each pattern. Whatever they cannot judge is left out."""
    at_least(0, keep_newest=filters.keep_newest, max_targets=filters.max_targets)
    age = None if filters.older_than is None else parse_duration(filters.older_than)
    least = None if filters.larger_than is None else parse_size(filters.larger_than)
    most = None if filters.smaller_than is None else parse_size(filters.smaller_than)
    limit = None if filters.keep_size is None else parse_size(filters.keep_size)
    by_age = age is not None or filters.keep_newest is not None or limit is not None
    if filters.primaries_only and limit is None:
        raise UsageError("--primaries-only does nothing by itself.", "Add --keep-size.")
    if filters.age_from == "name" and not by_age:
        raise UsageError(
            "--age-from name does nothing by itself.", "Add --older-than, --keep-newest or --keep-size."
        )
    rows = sorted(
        {index.name: index for group in groups for index in group}.values(), key=lambda index: index.name
    )
    skipped: dict[str, list[str]] = {}
    notes: list[str] = []
    if by_age:
        born: dict[str, datetime] = {}
        weekly = weekly_series(read_indices(cluster) if filters.age_from == "name" else ())
        for index in rows:
            moment = _age_start(index, filters, cluster.now, weekly)
            if isinstance(moment, str):
                skipped.setdefault(moment, []).append(index.name)
            else:
                born[index.name] = moment
        ordered = [_newest_first(group, born) for group in groups]
        spared = {index.name for group in ordered for index in group[: filters.keep_newest or 0]}
        if limit is not None:
            from eskit.commands.shared.size_limit import keep_within  # a listing starts faster without it

            fitting, notes = keep_within(cluster, ordered, limit, filters.primaries_only)
            spared |= fitting
        due = {name for name, moment in born.items() if age is None or cluster.now - moment > age} - spared
        rows = [index for index in rows if index.name in due]
    if least is not None or most is not None:
        skipped["the size is unknown"] = [index.name for index in rows if index.size_bytes is None]
        rows = [index for index in rows if _is_between(index.size_bytes, least, most)]
    rows = [index for index in rows if filters.health in (None, index.health)]
    notes += [f"Skipped, because {why}: {some(names, 10)}." for why, names in skipped.items() if names]
    return Listing(rows, notes)


def _newest_first(group: Sequence[Index], born: dict[str, datetime]) -> list[Index]:
    dated = {index.name: index for index in group if index.name in born}
    return sorted(dated.values(), key=lambda index: (born[index.name], index.name), reverse=True)


def _age_start(index: Index, filters: Filters, now: datetime, weekly: set[str]) -> datetime | str:
    """The moment from which the index's age counts, or why there is none."""
    if filters.age_from == "creation":
        return index.created_at or "the time of creation is unknown"
    dated = trusted_date(index.name, index.created_at, now, weekly)
    return dated if isinstance(dated, str) else dated.end


def _is_between(size: int | None, least: int | None, most: int | None) -> bool:
    if size is None:
        return False
    return (least is None or size > least) and (most is None or size < most)
