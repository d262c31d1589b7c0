"""The indices that a lifecycle manages, and which of them it is about to delete."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.text import count, matcher, some
from eskit.changes.plan import Target
from eskit.cluster.inference.coverage import IndexCoverage, backup_note, read_covers
from eskit.cluster.inference.expiry import expiry_of
from eskit.cluster.inference.freshness import Backup
from eskit.cluster.model.indices import read_aliases, read_indices, read_stream_stores
from eskit.cluster.model.lifecycle import read_managed
from eskit.cluster.model.managed import Managed
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.filters import Filters
from eskit.commands.shared.selection import contents, select, split_names, target_of

SOON = timedelta(hours=1)  # too soon for anyone to notice and step in

ManagedNames = Annotated[Sequence[str], "Indices, data streams, aliases, or patterns with *. Default: all."]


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
    all_managed = read_managed(cluster)
    named = indices_behind(cluster, names) if names else all_managed.indices
    managed = Listing((one for name, one in all_managed.indices.items() if name in named), all_managed.gaps)
    if all_managed.unlisted:
        managed.notes.append(f"Left out: {count(all_managed.unlisted, 'index')}, past ISM's limit.")
    # If every named index was read, gaps among the others are no failure.
    answered = names and all(name in all_managed.indices for name in named)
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
    found = [
        (one, expiry)
        for one, expiry in expiries
        if not expiry.never and (expiry.at is None or expiry.at <= until)
    ]
    indices = read_indices(cluster)
    rows = []
    for one, expiry in found:
        index = indices.get(one.index)
        cover = read_covers(cluster)[one.index] if index else IndexCoverage(Backup.UNKNOWN)
        copy = cover.snapshot
        rows.append(
            Expiring(
                name=one.index,
                expires_at=expiry.at,
                backed_up=cover.backed_up,
                note="; ".join(filter(None, [expiry.note, cover.note])) or None,
                snapshot=copy.ref if copy else None,
                snapshot_at=copy.started_at if copy else None,
                system=one.system,
                policy=one.policy,
                size_bytes=index.size_bytes if index else None,
                overdue=expiry.due_since is not None,
                date_unknown=expiry.unknown,
                backup=cover.backup,
            )
        )
    return sorted(rows, key=lambda row: (row.expires_at is None, row.expires_at or until))


def due_soon(cluster: Reader, managed: Iterable[Managed]) -> dict[str, Expiring]:
    rows, existing = expiring_rows(cluster, managed, cluster.now + SOON), read_indices(cluster)
    return {row.name: row for row in rows if (row.expires_at or row.date_unknown) and row.name in existing}


def loss_of_due(cluster: Reader, due: list[Expiring]) -> str:
    if not due:
        return ""
    not_backed_up = [row.name for row in due if not row.snapshot]
    behind = [row.name for row in due if row.snapshot and not row.backed_up]
    held = contents([read_indices(cluster)[row.name] for row in due])
    gaps = []
    if not_backed_up:
        gaps.append(f"No backup is known of {some(not_backed_up, 10)}.")
    if behind:
        gaps.append(f"The snapshot of {some(behind, 10)} may lack later writes.")
    backups = " ".join(gaps) or "Each is in a snapshot, unchanged since."
    due_now = "may be due" if any(row.date_unknown for row in due) else "due"
    return (
        f"{held}, in {some((row.name for row in due), 10)}: {due_now} for deletion by the server. {backups}"
    )


def due_target(cluster: Reader, name: str, due: Expiring | None) -> Target:
    will = "may" if due and due.date_unknown else "will"
    return target_of(
        read_indices(cluster)[name], f"{will} be deleted; {backup_note(cluster, name)}" if due else ""
    )
