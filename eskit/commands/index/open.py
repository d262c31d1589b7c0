"""`eskit index open`."""

from dataclasses import replace

from eskit.changes.plan import Plan, Risk
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.index_steps import close_step, in_batches, open_step
from eskit.commands.shared.selection import Names, named, nothing_selected, select_to_change, target_of
from eskit.registry.declaration import operation


@operation("index open", Risk.MODIFY, example="eskit index open logs-2026.01.01", agent=True)
def index_open(cluster: Reader, names: Names, *, filters: Filters = ALL) -> Plan:
    """Open closed indices, so that they take searches and writes again."""
    chosen = select_to_change(cluster, names, filters)
    if not chosen:
        return nothing_selected(chosen)
    closed = [index for index in chosen if index.status == "close"]
    if not closed:
        return Plan(f"Already open: {named(chosen)}.")
    steps = [replace(open_step(*batch), undo=close_step(*batch)) for batch in in_batches(closed)]
    return Plan(f"Open {named(closed)}", [target_of(index) for index in closed], steps, chosen.notes)
