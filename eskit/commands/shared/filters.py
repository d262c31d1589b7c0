"""The filters that narrow a set of indices. They are the same for listing and for every change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from eskit.base.data import Listing
from eskit.base.errors import UsageError
from eskit.base.text import some
from eskit.base.units import parse_duration, parse_size
from eskit.cluster.inference.name_dates import trusted_date, weekly_series
from eskit.cluster.model.indices import Index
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
    hidden: Annotated[bool, "Let patterns match hidden indices. To change a system index, name it."] = False
    allow_empty: Annotated[bool, "A name or pattern that matches nothing is no error."] = False
    max_targets: Annotated[int | None, "Refuse if more than this many are selected."] = None


ALL = Filters()


def narrow(
    groups: Sequence[Sequence[Index]], filters: Filters, now: datetime, all_names: Iterable[str]
) -> Listing[Index]:
    """What the filters leave of the matches of each pattern. Whatever they cannot judge is left out."""
    at_least(0, keep_newest=filters.keep_newest, max_targets=filters.max_targets)
    age = None if filters.older_than is None else parse_duration(filters.older_than)
    least = None if filters.larger_than is None else parse_size(filters.larger_than)
    most = None if filters.smaller_than is None else parse_size(filters.smaller_than)
    by_age = age is not None or filters.keep_newest is not None
    if filters.age_from == "name" and not by_age:
        raise UsageError("--age-from name does nothing by itself.", "Add --older-than or --keep-newest.")
    rows = sorted(
        {index.name: index for group in groups for index in group}.values(), key=lambda index: index.name
    )
    skipped: dict[str, list[str]] = {}
    if by_age:
        born: dict[str, datetime] = {}
        weekly = weekly_series(all_names if filters.age_from == "name" else ())
        for index in rows:
            moment = _age_start(index, filters, now, weekly)
            if isinstance(moment, str):
                skipped.setdefault(moment, []).append(index.name)
            else:
                born[index.name] = moment
        spared: set[str] = set()
        for group in groups:
            newest_first = sorted(((born[i.name], i.name) for i in group if i.name in born), reverse=True)
            spared.update(name for _, name in newest_first[: filters.keep_newest or 0])
        due = {name for name, moment in born.items() if age is None or now - moment > age} - spared
        rows = [index for index in rows if index.name in due]
    if least is not None or most is not None:
        skipped["the size is unknown"] = [index.name for index in rows if index.size_bytes is None]
        rows = [index for index in rows if _is_between(index.size_bytes, least, most)]
    rows = [index for index in rows if filters.health in (None, index.health)]
    return Listing(
        rows, [f"Skipped, because {why}: {some(names, 10)}." for why, names in skipped.items() if names]
    )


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
