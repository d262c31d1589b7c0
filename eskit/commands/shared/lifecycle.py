"""Which indices the server is about to delete, and whether they are backed up."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.text import count, matcher
from eskit.base.units import parse_duration
from eskit.changes.plan import Risk
from eskit.cluster.inference.coverage import Cover, read_covers
from eskit.cluster.inference.expiry import expiry_of
from eskit.cluster.inference.freshness import Backup
from eskit.cluster.inference.unseen import unseen_note
from eskit.cluster.model.indices import read_aliases, read_indices, read_stream_stores
from eskit.cluster.model.lifecycle import Managed, NoLifecycle, read_managed, read_stopped
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import Filters, select, split_names
from eskit.registry.declaration import operation

Names = Annotated[Sequence[str], "Indices, data streams, aliases, or patterns with *. Default: all."]


@dataclass(frozen=True)
class Expiring:
    name: str
    expires_at: datetime | None  # the earliest time
    backed_up: bool | None  # True only if it is unchanged since the snapshot
    note: str | None
    snapshot: str | None
    snapshot_at: datetime | None
    system: str
    policy: str
    size_bytes: int | None
    overdue: bool  # the server should have deleted it by now; the note says what holds that up
    date_unknown: bool  # what the date follows from could not be read
    backup: Backup


def managed_among(cluster: Reader, names: Sequence[str]) -> Listing[Managed]:
    """The managed indices that the names stand for. Hidden ones count: the server deletes those too."""
    standing = read_managed(cluster)
    named = indices_behind(cluster, names) if names else standing.indices
    managed = Listing((one for name, one in standing.indices.items() if name in named), standing.gaps)
    if standing.unlisted:
        managed.notes.append(f"Left out: {count(standing.unlisted, 'index')}, past ISM's limit.")
    # An index that was named, and is among those that could be read, has its whole answer.
    answered = names and all(name in standing.indices for name in named)
    managed.exit_code = int(bool(managed.notes) and not answered)
    return managed


def indices_behind(cluster: Reader, names: Sequence[str]) -> set[str]:
    names, streams, aliases = split_names(names), read_stream_stores(cluster), read_aliases(cluster)
    matches = matcher(names).match
    found = {index for name, stream in streams.items() if matches(name) for index in stream.members}
    found |= {index for name in names if name in aliases for index in aliases[name].members}
    rest = [name for name in names if name not in streams and name not in aliases]
    return found | {index.name for index in select(cluster, rest, Filters(hidden=True))}


def expiring_rows(cluster: Reader, managed: Iterable[Managed], until: datetime) -> list[Expiring]:
    """Those that are due by then, soonest first; then those that will be deleted, but have no date yet."""
    expiries = ((one, expiry_of(cluster, one)) for one in managed)
    found = [(one, end) for one, end in expiries if not end.never and (end.at is None or end.at <= until)]
    indices, rows = read_indices(cluster), []
    for one, end in found:
        index = indices.get(one.index)
        cover = read_covers(cluster)[one.index] if index else Cover(Backup.UNKNOWN)
        copy = cover.snapshot
        rows.append(
            Expiring(
                name=one.index,
                expires_at=end.at,
                backed_up=cover.backed_up,
                note="; ".join(filter(None, [end.note, cover.note])) or None,
                snapshot=copy.ref if copy else None,
                snapshot_at=copy.started_at if copy else None,
                system=one.system,
                policy=one.policy,
                size_bytes=index.size_bytes if index else None,
                overdue=end.due_since is not None,
                date_unknown=end.unknown,
                backup=cover.backup,
            )
        )
    return sorted(rows, key=lambda row: (row.expires_at is None, row.expires_at or until))


@operation(
    Risk.READ,
    example="eskit index expiring --within 7d",
    agent=True,
    columns="name expires_at backup note",
)
def index_expiring(
    cluster: Reader,
    names: Names = (),
    *,
    within: Annotated[str, "How far to look ahead."] = "7d",
    limit: Limit = None,
) -> Listing[Expiring]:
    """List the indices that a lifecycle policy will soon delete, and whether each is backed up.

    Each date is the earliest. An index that has not rolled over has none yet.
    """
    until = cluster.now + parse_duration(within)
    try:
        managed = managed_among(cluster, names)
    except NoLifecycle as error:
        return Listing([], [f"{error.message} No index expires by itself."], {"expiring": 0})
    rows = expiring_rows(cluster, managed, until)
    dated = [row for row in rows if row.expires_at]
    backups = Counter(row.backup for row in dated)
    bare, written, unsure = backups[Backup.NONE], backups[Backup.WRITTEN], backups[Backup.UNKNOWN]
    unknown, overdue = sum(row.date_unknown for row in rows), sum(row.overdue for row in rows)
    undated = len(rows) - len(dated) - unknown
    unseen = unseen_note(cluster, split_names(names) or ["*"], hidden=True)
    incomplete = bool(managed.exit_code or unknown)
    summary = (
        f"Expiring within {within}: {'at least ' if incomplete or unseen else ''}{count(len(dated), 'index')}"
    )
    notes = [
        f"{summary}, {bare:,} with no backup. Dates are the earliest, in UTC." if dated else f"{summary}."
    ]
    if written:
        notes.append(f"Written since their snapshot: {count(written, 'index')}.")
    if unsure:
        notes.append(f"The backups of {count(unsure, 'index')} are unknown: see the note beside each.")
    if undated:
        notes.append(f"No date yet for {count(undated, 'index')}: see the note beside each.")
    if unknown:
        notes.append(f"The date of {count(unknown, 'index')} is unknown: see the note beside each.")
    if overdue:
        notes.append(f"Overdue: {count(overdue, 'index')}. The note beside each says why.")
    if not (managed or incomplete or unseen):
        notes.append("No policy manages " + ("these indices." if names else "any index."))
    if stopped := optional(read_stopped, cluster):
        notes.append(f"{stopped}, so it deletes nothing until it is started.")
    totals = {"expiring": len(dated), "not_backed_up": bare, "no_date_yet": undated}
    totals |= {"overdue": overdue, "date_unknown": unknown, "written_since": written}
    listing = Listing(
        rows, [*notes, *managed.notes, unseen], totals | {"complete": not (incomplete or unseen)}
    )
    listing.exit_code = int(incomplete)
    return first(listing, limit)
