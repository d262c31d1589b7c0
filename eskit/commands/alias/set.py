"""`eskit alias set`."""

from collections.abc import Sequence
from typing import Annotated, Any

from eskit.base.errors import Refused, UsageError
from eskit.base.text import some
from eskit.changes.plan import Plan, Risk
from eskit.cluster.model.indices import read_aliases
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import exact
from eskit.commands.shared.aliases import IS_WRITE_INDEX, AliasName, Members, alias_plan
from eskit.commands.shared.filters import ALL
from eskit.commands.shared.new_names import holder_of
from eskit.commands.shared.selection import one_index, select_to_change
from eskit.registry.declaration import operation


@operation("alias set", Risk.MODIFY, example="eskit alias set orders orders-v2 --move", agent=True)
def alias_set(
    cluster: Reader,
    alias: AliasName,
    names: Annotated[Sequence[str], "Indices to add, by name or pattern."] = (),
    *,
    write_index: Annotated[str | None, "The index that takes the writes. It is added if need be."] = None,
    move: Annotated[bool, "Take the alias off all other indices, in the same request."] = False,
) -> Plan:
    """Add indices to an alias, move it atomically, or choose its write index.

    Members keep their filter and routing, and new ones get those of the others.
    """
    exact(alias)
    if not (names or write_index):
        raise UsageError("No index is named.", "Name the indices to add, or give --write-index.")
    found = read_aliases(cluster).get(alias)
    holder = None if found else holder_of(cluster, alias)
    if holder:
        raise Refused(f"There is already {holder} named {alias}.", "Choose another name.")
    before = found.members if found else {}
    chosen = [index.name for index in select_to_change(cluster, names, ALL)] if names else []
    if write_index is not None:
        chosen.append(one_index(cluster, write_index).name)
    after = {} if move else dict(before)
    shared = _common_options(alias, before) if set(chosen) - before.keys() else {}
    after |= {name: before.get(name, shared) for name in chosen}
    old_write_index = found.declared_write_index if found else None
    if old_write_index and old_write_index not in after and not write_index:
        if len(after) > 1:
            raise Refused(f"The move would leave {alias} with no write index.", "Add --write-index INDEX.")
        write_index = chosen[0]
    if write_index:
        if old_write_index in after:
            after[old_write_index] = after[old_write_index] | {IS_WRITE_INDEX: False}
        after[write_index] = after[write_index] | {IS_WRITE_INDEX: True}
    return alias_plan(
        cluster, alias, before, after, [f"New members get its {some(shared)}."] if shared else []
    )


def _common_options(alias: str, members: Members) -> dict[str, Any]:
    """A new member without the others' filter would show documents that the alias is meant to hide."""
    options = [
        {key: value for key, value in member.items() if key != IS_WRITE_INDEX} for member in members.values()
    ]
    if any(other != options[0] for other in options):
        message = (
            f"The indices of {alias} differ in filter or routing, so eskit cannot tell what a new one needs."
        )
        raise Refused(message, "Add it through the server's _aliases API.")
    return options[0] if options else {}
