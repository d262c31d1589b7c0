"""`eskit index delete`."""

from eskit.changes.keep_list import refuse_kept
from eskit.changes.plan import Plan, Risk
from eskit.cluster.inference.coverage import backup_note, read_covers
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.index_steps import delete_steps
from eskit.commands.shared.selection import (
    Names,
    named,
    nothing_selected,
    refuse_write_indices,
    select_to_change,
    target_of,
)
from eskit.registry.declaration import operation


@operation("index delete", Risk.DESTROY, example="eskit index delete test-index-99", agent=True)
def index_delete(cluster: Reader, names: Names, *, filters: Filters = ALL) -> Plan:
    """Delete indices and every document in them.

    Only a snapshot can bring them back.
    """
    chosen = select_to_change(cluster, names, filters)
    if not chosen:
        return nothing_selected(chosen)
    refuse_kept(cluster, [index.name for index in chosen], "delete")
    refuse_write_indices(cluster, chosen, "delete")
    targets = [target_of(index, backup_note(cluster, index.name)) for index in chosen]
    saved = {name for name, cover in read_covers(cluster).items() if cover.backed_up}
    return Plan(f"Delete {named(chosen)}", targets, delete_steps(chosen, saved), chosen.notes)
