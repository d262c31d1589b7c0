"""`eskit snapshot coverage`: which indices are backed up."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.text import count, matcher, some
from eskit.changes.plan import Risk
from eskit.cluster.inference.coverage import read_covers
from eskit.cluster.inference.freshness import Backup
from eskit.cluster.inference.unseen import unseen_among, unseen_note
from eskit.cluster.model.indices import Index, read_indices, read_streams
from eskit.cluster.model.snapshots import read_backups
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import select, split_names
from eskit.registry.declaration import operation

MOST_NOTES = 5
_WORST_FIRST = (Backup.NONE, Backup.UNKNOWN, Backup.WRITTEN, Backup.UNCHANGED)


@dataclass(frozen=True, slots=True)
class Coverage:
    name: str
    backed_up: bool | None  # True only if it is unchanged since the snapshot
    snapshot: str | None
    taken_at: datetime | None
    age_seconds: int | None
    stream: str | None
    note: str | None
    backup: Backup
    feature_state: str | None  # as which a system index is restored


@operation(
    "snapshot coverage",
    Risk.READ,
    example="eskit snapshot coverage --missing",
    agent=True,
    columns="name backup snapshot age_seconds",
)
def snapshot_coverage(
    cluster: Reader,
    names: Annotated[Sequence[str], "Indices, data streams, or patterns with *. Default: all."] = (),
    *,
    missing: Annotated[bool, "Only those that are not known to be backed up as they are now."] = False,
    filters: Filters = ALL,
    limit: Limit = None,
) -> Listing[Coverage]:
    """Show each index's newest complete snapshot, and whether it was written since. Worst first."""
    patterns = split_names(names) or ["*"]
    unreadable = read_backups(cluster).unreadable
    streams = read_streams(cluster)
    stream_of = {member: stream.name for stream in streams.values() for member in stream.members}
    matches = matcher(patterns).match
    wanted = [
        s
        for s in streams.values()
        if matches(s.name) and (filters.hidden or not s.hidden or s.name in patterns)
    ]
    members = [member for stream in wanted for member in stream.members if member in read_indices(cluster)]
    indices = [*(name for name in patterns if name not in streams), *members]
    chosen = select(cluster, indices, filters, tell_hidden=False)
    rows = [_row(cluster, index, stream_of.get(index.name)) for index in chosen]
    rows.sort(key=lambda row: _WORST_FIRST.index(row.backup))
    number = Counter(row.backup for row in rows)
    totals = {
        "indices": len(rows),
        "not_backed_up": number[Backup.NONE],
        "unknown": number[Backup.UNKNOWN],
        "written_since": number[Backup.WRITTEN],
        "unseen": len(unseen_among(cluster, patterns, filters.hidden) or ()),
    }
    listed = {*members, *(row.name for row in rows)}
    hidden = [name for name, index in read_indices(cluster).items() if index.hidden and matches(name)]
    hidden = [] if filters.hidden else [name for name in hidden if name not in listed]
    notes = [
        _summary(number),
        unseen_note(cluster, patterns, filters.hidden),
        *_notes_below_table(rows),
        *(f"Repository {name} was not read. {error.message}" for name, error in unreadable.items()),
        *chosen.notes,
        f"Left out, hidden (see --hidden): {some(hidden, 10)}." if hidden else "",
    ]
    return first(Listing((row for row in rows if not (missing and row.backed_up)), notes, totals), limit)


def _row(cluster: Reader, index: Index, stream: str | None) -> Coverage:
    cover = read_covers(cluster)[index.name]
    taken_at = cover.snapshot.started_at if cover.snapshot else None
    return Coverage(
        name=index.name,
        backed_up=cover.backed_up,
        snapshot=cover.snapshot.ref if cover.snapshot else None,
        taken_at=taken_at,
        age_seconds=max(int((cluster.now - taken_at).total_seconds()), 0) if taken_at else None,
        stream=stream,
        note=cover.note,
        backup=cover.backup,
        feature_state=cover.snapshot.feature_of.get(index.name) if cover.snapshot else None,
    )


def _summary(number: Counter[Backup]) -> str:
    parts = [f"{number[Backup.NONE]:,} with no complete snapshot"]
    if number[Backup.WRITTEN]:
        parts.append(f"{number[Backup.WRITTEN]:,} written since their snapshot")
    if number[Backup.UNKNOWN]:
        parts.append(f"{number[Backup.UNKNOWN]:,} unknown")
    return f"{count(number.total(), 'index')}: {', '.join(parts)}."


def _notes_below_table(rows: Sequence[Coverage]) -> list[str]:
    """The rows' notes, which the table has no room for. Indices with the same note share a line."""
    names = defaultdict(list)
    for row in rows:
        if row.note and row.backup is not Backup.WRITTEN:
            names[row.note].append(row.name)
    notes = [f"{some(group, 10)}: {note}." for note, group in names.items()]
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"{len(notes) - MOST_NOTES:,} more such notes are in --json."]
    if system := [row.name for row in rows if row.feature_state]:
        notes.append(f"System indices, which come back only as feature states: {some(system, 10)}.")
    return notes
