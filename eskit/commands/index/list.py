"""`eskit index list`."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import Annotated, Literal

from eskit.base.data import Listing
from eskit.base.text import count, some
from eskit.changes.plan import Risk
from eskit.cluster.inference.unseen import unseen_note
from eskit.cluster.model.indices import Index
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import contents, partial_note, select, split_names
from eskit.registry.declaration import operation

_ORDER = {"docs": "docs", "size": "size_bytes", "created": "created_at"}
_WORST_FIRST = ("red", "yellow", None, "green")


@operation(
    "index list",
    Risk.READ,
    example="eskit index list 'logs-*' --sort size --limit 10",
    agent=True,
    columns="name health status docs size_bytes primaries replicas",
)
def index_list(
    cluster: Reader,
    names: Annotated[Sequence[str], "Index names, or patterns with *. Default: all."] = (),
    *,
    filters: Filters = ALL,
    sort: Annotated[
        Literal["name", "docs", "size", "created", "health"], "The order: largest, newest or worst first."
    ] = "name",
    limit: Limit = None,
) -> Listing[Index]:
    """List indices with their health, document count and size.

    Use it to see what exists, or what a change with the same names and filters would act on.
    """
    rows = select(cluster, names or ["*"], filters)
    if sort == "health":
        rows.sort(key=lambda index: _WORST_FIRST.index(index.health))
    elif sort != "name":
        value = attrgetter(_ORDER[sort])
        rows.sort(key=lambda index: (value(index) is not None, value(index) or 0), reverse=True)
    by_health = Counter(index.health or "unknown" for index in rows)
    rows.totals = {
        "indices": len(rows),
        "by_health": by_health,
        "docs": sum(index.docs or 0 for index in rows),
        "size_bytes": sum(index.size_bytes or 0 for index in rows),
    }
    if uncounted := sum(index.docs is None or index.size_bytes is None for index in rows):
        rows.totals["indices_not_in_the_sums"] = uncounted
    if partial := sum(index.docs is not None and not index.is_counted for index in rows):
        rows.totals["indices_counted_in_part"] = partial
        rows.notes.append(partial_note(rows))
    shares = ", ".join(f"{number:,} {health}" for health, number in by_health.most_common())
    rows.notes.insert(
        0, f"{count(len(rows), 'index')} ({shares}): {contents(rows)}." if rows else "No index matches."
    )
    if cluster.host.logs_in:
        rows.notes += filter(None, [unseen_note(cluster, split_names(names) or ["*"], filters.hidden)])
    if system := [index.name for index in rows if index.system]:
        rows.notes.append(f"System indices: {some(system, 20)}.")
    return first(rows, limit)
