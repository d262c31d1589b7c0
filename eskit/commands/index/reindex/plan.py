"""Copying an index on the server. The source is only ever read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypedDict

from eskit.base.errors import Refused
from eskit.base.text import some
from eskit.changes.conditions import expect
from eskit.changes.plan import Check, Plan, Risk, Step, Target
from eskit.cluster.model.contents import read_document_count
from eskit.cluster.model.indices import Index, read_aliases
from eskit.cluster.model.shard_writes import read_marks, split_mark
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.index.reindex import conditions
from eskit.commands.shared.aliases import Members, aliases_step
from eskit.commands.shared.assignments import Assignments, parse_assignments
from eskit.commands.shared.copies.definition import define
from eskit.commands.shared.copies.identity import read_mapping_digest
from eskit.commands.shared.copies.making import (
    Rate,
    batch_size,
    check_disk,
    copy_step,
    create_steps,
    refuse_unreadable,
    settings_step,
    unaliased,
)
from eskit.commands.shared.copies.mapping_file import read_mapping_file
from eskit.commands.shared.index_steps import refreshed
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.new_names import check_new_name, holder_of
from eskit.commands.shared.selection import one_index, split_names, target_of
from eskit.registry.declaration import operation
from eskit.registry.parameters import LOCAL_FILE, ONE_OR_MORE


class _Source(TypedDict):
    """The source as it was planned, for the conditions that compare with it."""

    source: str
    uuid: str | None
    writes: int
    mark: str


@operation(
    "index reindex", Risk.MODIFY, example="eskit index reindex orders-v1 orders-v2 --swap-alias orders"
)
def index_reindex(
    cluster: Reader,
    source: Annotated[str, "The index to copy."],
    dest: Annotated[str, "The new index."],
    *,
    mapping: Annotated[
        str | None, "A file with the whole new mapping, as JSON or from Kibana's console.", LOCAL_FILE
    ] = None,
    setting: Assignments = (),
    swap_alias: Annotated[
        Sequence[str], "Move this alias to the copy, once that is verified. May be repeated.", ONE_OR_MORE
    ] = (),
    rate: Rate = None,
    slices: Annotated[int | None, "The number of parallel parts. Default: one for each shard."] = None,
) -> Plan:
    """Copy an index into a new one on the server, as for a new mapping or shard count.

    Mappings and settings carry over unless given. Stop writes to the source first: any write
    during the copy fails the job before an alias moves. `index migrate` copies under writes.
    The source is never deleted.
    """
    at_least(1, rate=rate, slices=slices)
    index = one_index(cluster, source)
    refuse_unreadable([index])
    check_new_name(cluster, dest)
    check_disk(cluster, index.size_bytes or 0)
    file = read_mapping_file(Path(mapping), source) if mapping is not None else None
    definition = define(cluster, source, dest, file, parse_assignments(setting, prefix="index."))
    # Taken before the refresh, so that every write it counts is one that the copy will see.
    mark = read_marks(cluster, [source])[source]
    _, writes = split_mark(mark)
    docs = read_document_count(cluster, source)
    original = _Source(source=source, uuid=index.uuid, writes=writes, mark=mark)
    old_mapping = read_mapping_digest(cluster, source)
    planned = definition.planned
    expendable = expect(conditions.expendable, dest=dest, docs=docs, sent=None, planned=planned, **original)
    steps = create_steps(dest, definition, expendable)
    steps += _copy(cluster, index, old_mapping, dest, rate, slices)
    if definition.afterwards:
        steps.append(settings_step(dest, definition.afterwards))
    complete = expect(conditions.complete, dest=dest, mapping=old_mapping, **original)
    steps.append(Step(f"Compare {dest} with {source}", None, complete))
    targets = [target_of(index, "only read"), Target("index", dest, note="new")]
    notes = [*definition.notes, f"A write to {source} during the copy fails the job: stop its writers first."]
    if file and file.not_taken:
        notes.insert(
            0, f"Not taken from the file: {'; '.join(file.not_taken)}. Only --swap-alias moves an alias."
        )
    existing = read_aliases(cluster)
    moving = list(dict.fromkeys(split_names(swap_alias)))
    if moving:
        can_leave = expect(conditions.can_leave, dest=dest, docs=docs, sent=None, **original)
        steps += _swap(cluster, moving, dest, original, complete, can_leave)
    for alias in moving:
        note = "" if alias in existing else "new: there is no such alias yet"
        targets.append(Target("alias", alias, note=note))
    staying = [name for name, alias in existing.items() if source in alias.members and name not in moving]
    if staying:
        notes.append(f"These aliases stay on {source}: {some(staying, 10)}.")
    return Plan(f"Reindex {source} into {dest}", targets, steps, notes, diff=definition.diff)


def _copy(
    cluster: Reader, index: Index, mapping: str, dest: str, rate: int | None, slices: int | None
) -> list[Step]:
    unused = expect(unaliased, dest=dest)
    make_visible = Step(
        f"Refresh {index.name}, so that its latest writes are copied",
        Request("POST", path("/{}/_refresh", index.name)),
        expect(refreshed, primaries=index.primaries or 1),
        # In an undo this comes just before the copy is deleted.
        undo=Step(f"Make sure that no alias uses {dest}", None, unused),
        repeatable=True,
    )
    guard = expect(conditions.can_start, source=index.name, uuid=index.uuid, dest=dest, mapping=mapping)
    check = expect(conditions.copied, source=index.name, dest=dest)
    copy = copy_step(
        [index],
        {"index": dest, "op_type": "create"},
        check,
        guard,
        rate,
        slices,
        batch_size(cluster, [index]),
    )
    return [make_visible, copy]


def _swap(
    cluster: Reader, aliases: list[str], dest: str, original: _Source, complete: Check, can_leave: Check
) -> list[Step]:
    source = original["source"]
    before = {alias: _members(cluster, alias, source, dest) for alias in aliases}
    after = {alias: _moved(members, source, dest) for alias, members in before.items()}
    guard = expect(conditions.can_swap_all, aliases=before, copy=complete.arguments)
    back = replace(aliases_step(after, before), guard=can_leave)
    then = f"They are in {source}, and not behind {some(aliases)}. `eskit undo` reverses the move."
    quiet = expect(conditions.source_quiet, then=then, **original)
    # The guard shows that the aliases have not moved, so a request that never arrived can be sent again.
    return [
        replace(aliases_step(before, after), guard=guard, undo=back, repeatable=True),
        Step("Make sure that no write slipped in", None, quiet),
    ]


def _members(cluster: Reader, alias: str, source: str, dest: str) -> Members:
    found = read_aliases(cluster).get(alias)
    if not found and (alias == dest or holder_of(cluster, alias)):
        raise Refused(
            f"{alias} is {holder_of(cluster, alias) or 'the new index'}, not an alias.", "Name an alias."
        )
    if found and source not in found.members:
        message = f"Alias {alias} does not point at {source}, but at {some(found.members)}."
        raise Refused(message, "Leave out --swap-alias, and use `eskit alias set` afterwards.")
    return found.members if found else {}


def _moved(members: Members, source: str, dest: str) -> Members:
    others = {name: member for name, member in members.items() if name != source}
    return others | {dest: members.get(source, {})}
