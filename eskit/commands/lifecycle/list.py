"""`eskit lifecycle list`."""

from dataclasses import fields

from eskit.base.data import Listing
from eskit.base.errors import EskitError
from eskit.base.text import count, some
from eskit.changes.plan import Risk
from eskit.cluster.inference.expiry import read_all_policies
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.lifecycle_policies import (
    PolicyRow,
    errors_unknown_note,
    managed_if_known,
    policy_details,
    stopped_note,
)
from eskit.commands.shared.listing import Limit, first
from eskit.registry.declaration import operation


@operation(
    "lifecycle list",
    Risk.READ,
    example="eskit lifecycle list",
    agent=True,
    columns="name system index_count errors deletes_after",
)
def lifecycle_list(cluster: Reader, *, limit: Limit = None) -> Listing[PolicyRow]:
    """List lifecycle policies (ILM, ISM, data stream lifecycle), the most used first."""
    policies, gaps = read_all_policies(cluster)
    all_managed = managed_if_known(cluster, policies)
    if gaps and not policies:
        raise EskitError(gaps[0], "`eskit lifecycle explain` shows which policy each index names.")
    rows = [
        PolicyRow(*(getattr(detail, field.name) for field in fields(PolicyRow)))
        for detail in policy_details(policies, all_managed)
    ]
    rows.sort(key=lambda row: -(row.index_count or 0))
    gaps += all_managed.gaps
    if odd := [row.name for row in rows if row.rolls_over is None]:
        gaps.append(f"The definition of {some(odd)} has an unexpected form.")
    if all_managed.unlisted:
        gaps.append(f"Not counted: {count(all_managed.unlisted, 'index')}, past ISM's limit.")
    unknown = errors_unknown_note(all_managed, all_managed.indices.values())
    notes = [f"{count(len(rows), 'policy')}.", stopped_note(cluster), *gaps, unknown]
    listing = Listing(rows, notes, {"policies": len(rows)})
    listing.exit_code = int(bool(gaps))
    return first(listing, limit)
