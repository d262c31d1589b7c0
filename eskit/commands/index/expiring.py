"""`eskit index expiring`."""

from collections import Counter
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.text import count
from eskit.base.units import parse_duration
from eskit.changes.plan import Risk
from eskit.cluster.inference.freshness import Backup
from eskit.cluster.inference.unseen import unseen_note
from eskit.cluster.model.lifecycle import NoLifecycle, read_stopped
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.lifecycle import Expiring, ManagedNames, expiring_rows, managed_among
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import split_names
from eskit.registry.declaration import operation


@operation(
    "index expiring",
    Risk.READ,
    example="eskit index expiring --within 7d",
    agent=True,
    columns="name expires_at backup note",
)
def index_expiring(
    cluster: Reader,
    names: ManagedNames = (),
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
    not_backed_up = backups[Backup.NONE]
    written = backups[Backup.WRITTEN]
    backup_unknown = backups[Backup.UNKNOWN]
    date_unknown = sum(row.date_unknown for row in rows)
    overdue = sum(row.overdue for row in rows)
    undated = len(rows) - len(dated) - date_unknown
    unseen = unseen_note(cluster, split_names(names) or ["*"], hidden=True)
    incomplete = bool(managed.exit_code or date_unknown)
    summary = (
        f"Expiring within {within}: {'at least ' if incomplete or unseen else ''}{count(len(dated), 'index')}"
    )
    notes = [
        f"{summary}, {not_backed_up:,} with no backup. Dates are the earliest, in UTC."
        if dated
        else f"{summary}."
    ]
    if written:
        notes.append(f"Written since their snapshot: {count(written, 'index')}.")
    if backup_unknown:
        notes.append(
            f"The backups of {count(backup_unknown, 'index')} are unknown: see the note beside each."
        )
    if undated:
        notes.append(f"No date yet for {count(undated, 'index')}: see the note beside each.")
    if date_unknown:
        notes.append(f"The date of {count(date_unknown, 'index')} is unknown: see the note beside each.")
    if overdue:
        notes.append(f"Overdue: {count(overdue, 'index')}. The note beside each says why.")
    if not (managed or incomplete or unseen):
        notes.append("No policy manages " + ("these indices." if names else "any index."))
    if stopped := optional(read_stopped, cluster):
        notes.append(f"{stopped}, so it deletes nothing until it is started.")
    totals = {"expiring": len(dated), "not_backed_up": not_backed_up, "no_date_yet": undated}
    totals |= {"overdue": overdue, "date_unknown": date_unknown, "written_since": written}
    listing = Listing(
        rows, [*notes, *managed.notes, unseen], totals | {"complete": not (incomplete or unseen)}
    )
    listing.exit_code = int(incomplete)
    return first(listing, limit)
