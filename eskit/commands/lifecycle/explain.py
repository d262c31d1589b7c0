"""`eskit lifecycle explain`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.text import count, some
from eskit.changes.plan import Risk
from eskit.cluster.inference.expiry import NO_POLICY, Expiry, expiry_of
from eskit.cluster.model.lifecycle import read_managed
from eskit.cluster.model.managed import Managed
from eskit.cluster.readers.reader import NotCollected, Reader
from eskit.commands.shared.lifecycle import ManagedNames, indices_behind, managed_among
from eskit.commands.shared.lifecycle_policies import errors_unknown_note, stopped_note
from eskit.commands.shared.listing import Limit, first
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class Explained:
    name: str
    system: str
    policy: str
    phase: str | None
    action: str | None
    step: str | None
    failed: bool | None  # None: unknown
    status: str  # in a few words, for the table
    message: str | None
    retries: int | None
    expires_at: datetime | None
    expiry_note: str | None
    retrying: bool  # the server is running the failed step again
    overdue: bool


@operation(
    "lifecycle explain",
    Risk.READ,
    example="eskit lifecycle explain 'logs-*'",
    agent=True,
    columns="name policy phase status",
)
def lifecycle_explain(
    cluster: Reader,
    names: ManagedNames = (),
    *,
    errors: Annotated[bool, "Only those that are failing or lack their policy."] = False,
    limit: Limit = None,
) -> Listing[Explained]:
    """Show where indices stand in their lifecycle: the step, any error, and when each is deleted."""
    managed = managed_among(cluster, names)
    all_managed = read_managed(cluster)
    expiries = [expiry_of(cluster, one) for one in managed]
    rows = sorted(map(_explained, managed, expiries), key=lambda row: (not row.failed, not row.overdue))
    failing = sum(bool(row.failed) for row in rows)
    unknown = sum(row.failed is None for row in rows)
    delayed = sum(
        bool(expiry.delay) and not one.failed for one, expiry in zip(managed, expiries, strict=True)
    )
    # Bundles never hold the errors of data stream lifecycle, so their absence there is no failure.
    errors_unread = unknown and not isinstance(all_managed.errors_unread, NotCollected)
    incomplete = managed.exit_code or errors_unread or any(expiry.unknown for expiry in expiries)
    unmanaged = sorted(indices_behind(cluster, names) - {one.index for one in managed}) if names else []
    summary = [count(len(managed), "managed index"), f"{failing:,} in error"]
    if delayed:
        summary.append(f"{delayed:,} held up")
    if unknown:
        summary.append(f"{unknown:,} unknown")
    notes = [
        f"{', '.join(summary)}.",
        f"No policy {'is known to manage' if managed.exit_code else 'manages'} {some(unmanaged)}."
        if unmanaged
        else "",
        stopped_note(cluster),
        *managed.notes,
        errors_unknown_note(all_managed, managed),
    ]
    totals = {"managed": len(managed), "failed": failing, "held_up": delayed, "unknown": unknown}
    listing = Listing((row for row in rows if row.failed or not errors), notes, totals)
    listing.exit_code = int(incomplete)
    return first(listing, limit)


def _status(one: Managed, expiry: Expiry) -> str:
    where = f" at {one.step}" if one.step else ""
    if expiry is NO_POLICY:
        return expiry.note
    if one.retrying:
        return f"failing{where}, retried {count(one.retries or 1, 'time')}: {one.message}"
    if one.failed:
        return f"failed{where}: {one.message}"
    if expiry.due_since or not expiry.at:
        return expiry.note
    return f"expires {expiry.at:%Y-%m-%d}" + (f"; {expiry.delay}" if expiry.delay else "")


def _explained(one: Managed, expiry: Expiry) -> Explained:
    return Explained(
        name=one.index,
        system=one.system,
        policy=one.policy,
        phase=one.phase,
        action=one.action,
        step=one.step,
        failed=one.policy_missing or expiry is NO_POLICY or one.failed,
        status=_status(one, expiry),
        message=one.message or None,
        retries=one.retries,
        expires_at=expiry.at,
        expiry_note=expiry.note or None,
        retrying=one.retrying,
        overdue=expiry.due_since is not None,
    )
