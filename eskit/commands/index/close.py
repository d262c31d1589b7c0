"""`eskit index close`."""

from dataclasses import replace

from eskit.changes.plan import Plan, Risk
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.index_steps import close_step, in_batches, open_step
from eskit.commands.shared.selection import (
    Names,
    named,
    nothing_selected,
    refuse_write_indices,
    select_to_change,
    target_of,
)
from eskit.registry.declaration import operation


@operation("index close", Risk.MODIFY, example="eskit index close 'logs-2025.*'", agent=True)
def index_close(cluster: Reader, names: Names, *, filters: Filters = ALL) -> Plan:
    """Close indices: they keep their data, but refuse searches and writes."""
    chosen = select_to_change(cluster, names, filters)
    if not chosen:
        return nothing_selected(chosen)
    opened = [index for index in chosen if index.status != "close"]
    if not opened:
        return Plan(f"Already closed: {named(chosen)}.")
    refuse_write_indices(cluster, opened, "close")
    steps = [replace(close_step(*batch), undo=open_step(*batch)) for batch in in_batches(opened)]
    notes = [*chosen.notes, "Searches and writes that name a closed index fail until it is opened."]
    return Plan(f"Close {named(opened)}", [target_of(index) for index in opened], steps, notes)
