"""`eskit index refresh`: making what was written visible to searches."""

from eskit.base.errors import Refused
from eskit.base.text import some
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Risk, Step
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.index_steps import in_batches, refreshed, still_the_same
from eskit.commands.shared.selection import Names, nothing_selected, select_to_change, target_of
from eskit.registry.declaration import operation


@operation("index refresh", Risk.MODIFY, example="eskit index refresh orders", agent=True, only_adds=True)
def index_refresh(cluster: Reader, names: Names, *, filters: Filters = ALL) -> Plan:
    """Make every document written so far visible to searches."""
    chosen = select_to_change(cluster, names, filters)
    if not chosen:
        return nothing_selected(chosen)
    if closed := [index.name for index in chosen if index.status == "close"]:
        raise Refused(f"A closed index cannot be refreshed: {some(closed)}.", "Open it, or add --exclude.")
    steps = [
        Step(
            f"Refresh {some(batch_names)}",
            Request("POST", path("/{}/_refresh", batch_names)),
            expect(refreshed, primaries=sum(index.primaries or 0 for index in batch)),
            still_the_same(batch),
            repeatable=True,
        )
        for batch_names, batch in in_batches(chosen)
    ]
    summary = f"Refresh {some(index.name for index in chosen)}"
    return Plan(summary, [target_of(index) for index in chosen], steps, chosen.notes)
