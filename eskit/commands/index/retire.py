"""`eskit index retire`."""

from dataclasses import replace
from typing import Annotated

from eskit.changes.plan import Plan, Risk
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.retiring import SNAPSHOT, SnapshotName, Verify, check_repo, retire_plan
from eskit.commands.shared.selection import Names, nothing_selected, select_to_change
from eskit.registry.declaration import operation


@operation(
    "index retire", Risk.DESTROY, example="eskit index retire 'logs-*' --older-than 90d --repo backups"
)
def index_retire(
    cluster: Reader,
    names: Names,
    *,
    repo: Annotated[str, "The repository that takes the snapshot."],
    snapshot: SnapshotName = SNAPSHOT,
    verify: Verify = False,
    filters: Filters = ALL,
) -> Plan:
    """Block writes to indices, snapshot them, confirm that every shard is saved, then delete them.

    If a step fails, the indices stay and the blocks that it set are lifted.
    """
    check_repo(cluster, repo)
    chosen = select_to_change(cluster, names, filters)
    if not chosen:
        return nothing_selected(chosen)
    plan = retire_plan(cluster, chosen, repo, snapshot, verify)
    return replace(plan, notes=[*chosen.notes, *plan.notes])
