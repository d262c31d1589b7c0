"""`eskit index top`: which indices are busy right now."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import UsageError
from eskit.base.text import count, matcher
from eskit.base.units import parse_duration
from eskit.changes.plan import Risk
from eskit.cluster.model.activity import read_activity
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import split_names
from eskit.registry.declaration import operation

LONGEST_SAMPLE = 60


@dataclass(frozen=True)
class Activity:
    name: str
    searches_per_second: float  # counted for each shard that is searched
    writes_per_second: float
    search_ms: float | None  # for one shard, on average
    write_ms: float | None


@operation("index top", Risk.READ, example="eskit index top --sample 5s", agent=True, cacheable=False)
def index_top(
    cluster: Reader,
    names: Annotated[Sequence[str], "Index names, or patterns with *. Default: all, the hidden too."] = (),
    *,
    sample: Annotated[str, "How long to watch."] = "2s",
    limit: Limit = 20,
) -> Listing[Activity]:
    """Show the search and write rates of the busiest indices. Use it for "why is it slow right now?"."""
    seconds = parse_duration(sample).total_seconds()
    if not 0 < seconds <= LONGEST_SAMPLE:
        raise UsageError(f"--sample is {sample}.", f"Give more than 0s, and at most {LONGEST_SAMPLE}s.")
    wanted = matcher(split_names(names) or ["*"]).match
    before = read_activity(cluster)
    started = time.monotonic()
    cluster.pause(seconds)
    after = read_activity(cluster.again())
    took = time.monotonic() - started
    rows = []
    for name in filter(wanted, after):
        # A counter starts again when its shard moves.
        pairs = zip(before.get(name, (0, 0, 0, 0)), after[name], strict=True)
        searches, search_ms, writes, write_ms = (max(new - old, 0) for old, new in pairs)
        if searches or writes:
            row = Activity(
                name=name,
                searches_per_second=round(searches / took, 1),
                writes_per_second=round(writes / took, 1),
                search_ms=round(search_ms / searches, 1) if searches else None,
                write_ms=round(write_ms / writes, 1) if writes else None,
            )
            rows.append(row)
    rows.sort(key=lambda row: -row.searches_per_second - row.writes_per_second)
    return first(
        Listing(rows, [f"{count(len(rows), 'index')} had searches or writes in {took:.0f} s."]), limit
    )
