"""Which indices are backed up."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from eskit.cluster.coverage import Cover, cover_of
from eskit.cluster.indices import Index, read_indices, read_streams
from eskit.cluster.reader import Reader
from eskit.cluster.snapshots import read_backups
from eskit.data import Listing
from eskit.errors import EskitError
from eskit.operations import operation
from eskit.operations.filters import ALL, Filters
from eskit.operations.listing import Limit, first
from eskit.operations.selection import select, split_names
from eskit.plan import Risk
from eskit.text import count, matcher, some
from eskit.units import show_duration


@dataclass(frozen=True, slots=True)
class Coverage:
    name: str
    backed_up: bool | None
    snapshot: str | None
    taken_at: datetime | None
    age_seconds: int | None
    stream: str | None
    note: str | None


@operation(
    Risk.READ,
    example="eskit snapshot coverage --missing",
    agent=True,
    columns="name backed_up snapshot age_seconds",
)
def snapshot_coverage(
    cluster: Reader,
    names: Annotated[Sequence[str], "Indices, data streams, or patterns with *. Default: all."] = (),
    *,
    missing: Annotated[bool, "Only those that are not known to be backed up."] = False,
    filters: Filters = ALL,
    limit: Limit = None,
) -> Listing[Coverage]:
    """Show each index's newest complete snapshot and its age. Those with none come first."""
    patterns = split_names(names) or ["*"]
    streams = read_streams(cluster)
    stream_of = {member: stream.name for stream in streams.values() for member in stream.indices}
    matches = matcher(patterns).match
    wanted = [
        s
        for s in streams.values()
        if matches(s.name) and (filters.hidden or not s.hidden or s.name in patterns)
    ]
    members = [member for stream in wanted for member in stream.indices if member in read_indices(cluster)]
    chosen = select(cluster, [*(name for name in patterns if name not in streams), *members], filters)
    rows = [_row(cluster, index, stream_of.get(index.name)) for index in chosen]
    rows.sort(key=lambda row: bool(row.backed_up))
    bare, unsure = ([row.name for row in rows if row.backed_up is value] for value in (False, None))
    totals = {"indices": len(rows), "not_backed_up": len(bare), "unknown": len(unsure)}
    namesakes = [row.name for row in rows if row.note and not row.snapshot]
    restored = [row.name for row in rows if row.note and row.snapshot]
    listed = {row.name for row in rows}
    hidden = [name for name, index in read_indices(cluster).items() if index.hidden and matches(name)]
    hidden = [] if filters.hidden else [name for name in hidden if name not in listed and name not in members]
    notes = [
        f"{count(len(rows), 'index')}: {len(bare):,} with no complete snapshot"
        + f", {len(unsure):,} unknown" * bool(unsure)
        + ".",
        f"Snapshots hold only an earlier index of the same name: {some(namesakes, 10)}." if namesakes else "",
        f"Restored since, so the snapshot may belong to another index of the name: {some(restored, 10)}."
        if restored
        else "",
        *(
            f"Repository {name} was not read. {e.message}"
            for name, e in read_backups(cluster).unreadable.items()
        ),
        *(note for note in chosen.notes if "--hidden" not in note),
        f"Left out, hidden (see --hidden): {some(hidden, 10)}." if hidden else "",
    ]
    return first(Listing((row for row in rows if not (missing and row.backed_up)), notes, totals), limit)


def _row(cluster: Reader, index: Index, stream: str | None) -> Coverage:
    cover = cover_of(cluster, index)
    taken_at = cover.snapshot.started_at if cover.snapshot else None
    return Coverage(
        name=index.name,
        backed_up=cover.backed_up,
        snapshot=cover.snapshot.ref if cover.snapshot else None,
        taken_at=taken_at,
        age_seconds=max(int((cluster.now - taken_at).total_seconds()), 0) if taken_at else None,
        stream=stream,
        note=_doubt(cover),
    )


def _doubt(cover: Cover) -> str | None:
    if cover.snapshot and cover.restored_from:
        since = f"this one was restored from {cover.restored_from} since"
        return f"{cover.snapshot.ref} may belong to another index of this name: {since}"
    return f"{cover.namesake.ref} holds an earlier index of this name" if cover.namesake else None


def backup_note(cluster: Reader, index: Index) -> str:
    """What a person should know about an index's backup before it is lost."""
    try:
        cover = cover_of(cluster, index)
    except EskitError:
        return "backup unknown: the snapshots could not be read"
    if cover.restored_from:
        return f"backup {_doubt(cover)}"
    if cover.snapshot:
        taken = cover.snapshot.started_at
        age = f"{show_duration(cluster.now - taken)} old" if taken else "of unknown age"
        return f"backup {cover.snapshot.ref}, {age}, which may predate later writes"
    namesake = f" ({_doubt(cover)})" if cover.namesake else ""
    return (
        "NO BACKUP" if cover.certain else "NO BACKUP found, but a repository could not be read"
    ) + namesake
