"""Giving an index another mapping, shard count or setting while clients use it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from eskit.base.diff import Difference
from eskit.base.errors import Refused, UsageError
from eskit.base.text import shell_line, some
from eskit.base.units import parse_duration
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.inference.coverage import backup_note
from eskit.cluster.model.indices import Index, read_aliases, read_groups, read_streams
from eskit.cluster.readers.reader import Reader
from eskit.commands.index.migrate.copying import MEANWHILE, copy_steps
from eskit.commands.index.migrate.finishing import LIFECYCLE, read_lifecycle, replicas_steps
from eskit.commands.index.migrate.in_place import mapping_step
from eskit.commands.index.migrate.way import Way, choose_way
from eskit.commands.index.migrate.wish import Wish, read_wish
from eskit.commands.shared.assignments import Assignments
from eskit.commands.shared.copies.definition import TIER, compare_settings, define
from eskit.commands.shared.copies.earlier import refuse_second_job
from eskit.commands.shared.copies.handover import (
    handover_step,
    nothing_left_behind,
    refuse_blocked,
    replacing_step,
)
from eskit.commands.shared.copies.identity import same_copy
from eskit.commands.shared.copies.making import Rate, check_disk, refuse_unreadable, resumable, settings_step
from eskit.commands.shared.copies.mapping_diff import compare_mappings
from eskit.commands.shared.copies.mapping_file import MappingFile
from eskit.commands.shared.copies.resizing import gather_steps, resize_steps
from eskit.commands.shared.index_settings import REPLICAS, given_settings, settings_steps
from eskit.commands.shared.index_steps import still_the_same, uuids_of
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.new_names import check_new_name, holder_of
from eskit.commands.shared.selection import one_index, target_of
from eskit.registry.declaration import operation
from eskit.registry.parameters import LOCAL_FILE

_PINS = [f"index.routing.allocation.require.{key}" for key in ("_id", "_name", "_ip", "_host")]
_NAME = re.compile(r"(?P<stem>.+?)(?:(?P<mark>[-_.]v)(?P<version>\d+))?(?P<counter>-\d{6})?")


@operation("index migrate", Risk.MODIFY, example="eskit index migrate orders --field price=double")
def index_migrate(
    cluster: Reader,
    name: Annotated[str, "An index, or an alias of one index."],
    *,
    field: Annotated[Sequence[str], "A field's new type, as FIELD=TYPE. May be repeated."] = (),
    mapping: Annotated[str | None, "A file with the definitions to add or change.", LOCAL_FILE] = None,
    shards: Annotated[int | None, "The new number of primary shards."] = None,
    setting: Assignments = (),
    into: Annotated[
        str | None, "The name of the new index. Default: the next version, as in NAME-v2."
    ] = None,
    as_alias: Annotated[
        bool, "Delete the old index and make its name an alias. An index with no alias always gets this."
    ] = False,
    copy: Annotated[bool, "Copy the documents, even if there is a cheaper way."] = False,
    rate: Rate = None,
    max_pause: Annotated[
        str, "Give up, and lift the block, once writes have been refused for this long."
    ] = "30s",
) -> Plan:
    """Change an index's field types, mapping, shard count or settings while clients go on writing.

    It works in place if it can. Otherwise it makes a new index by a shrink, a split or a copy, blocks writes
    briefly, proves the new index whole and moves every alias. Whatever is not named stays as it is.
    """
    at_least(1, shards=shards, rate=rate)
    limit = parse_duration(max_pause).total_seconds()
    if not limit:
        raise UsageError(
            "--max-pause is 0, and the job needs some pause.", "Give a few seconds, such as 10s."
        )
    if not (field or mapping is not None or shards or setting or copy):
        raise UsageError("Nothing to change is given.", "Add --field, --mapping, --shards or --setting.")
    source = _source(cluster, name)
    wish = read_wish(cluster, source, field, mapping, given_settings(setting, shards=shards))
    if not (wish.changes_mapping or wish.settings or copy):
        return Plan(f"Already so on index {source.name}.", notes=wish.notes)
    way = Way("copy", "--copy asks for it") if copy else choose_way(cluster, wish)
    if way.name == "in place":
        if into or as_alias:
            raise UsageError(
                "This can be done in place, so no new index is made.", "To make one, add --copy."
            )
        return _in_place(cluster, wish, way)
    dest = _next_name(cluster, source.name) if into is None else into
    _refuse_what_cannot_move(cluster, wish, dest)
    plan = _new_index(cluster, wish, way, dest, as_alias, rate, limit)
    return replace(plan, max_pause_seconds=limit)


def _source(cluster: Reader, name: str) -> Index:
    if alias := read_aliases(cluster).get(name):
        if len(alias.members) > 1:
            hint = "Migrate them one by one, by their own names. The alias moves along."
            raise UsageError(f"Alias {name} points at several indices: {some(alias.members, 5)}.", hint)
        name = next(iter(alias.members))
    index = one_index(cluster, name)
    refuse_unreadable([index])
    return index


def _in_place(cluster: Reader, wish: Wish, way: Way) -> Plan:
    source = wish.source
    steps = settings_steps(cluster, [source], wish.settings)
    notes = [f"In place, because {way.why}.", *wish.notes]
    if wish.changes_mapping:
        steps.append(mapping_step(wish, source.name, still_the_same([source])))
        if not steps[-1].undo:
            notes.append("`eskit undo` cannot take this out of the mapping again. Only a copy can.")
    return Plan(
        f"Migrate {source.name} in place", [target_of(source)], resumable(steps), notes, True, _diff(wish)
    )


def _diff(wish: Wish) -> list[Difference]:
    before = {key: value for key, value in wish.old_settings.items() if key in wish.settings}
    after = {key: value for key, value in wish.settings.items() if value is not None}
    return compare_mappings(wish.old_mapping, wish.mapping, [])[0] + compare_settings(before, after)


def _is_dropped(difference: Difference) -> bool:
    return difference.change == "removed" and difference.kind != "setting"


def _next_name(cluster: Reader, name: str) -> str:
    """A rollover counter stays at the end."""
    found = _NAME.fullmatch(name)
    assert found
    version = int(found["version"] or 1)
    while True:
        version += 1
        dest = f"{found['stem']}{found['mark'] or '-v'}{version}{found['counter'] or ''}"
        if not holder_of(cluster, dest):
            return dest


def _refuse_what_cannot_move(cluster: Reader, wish: Wish, dest: str) -> None:
    source = wish.source
    for stream in read_streams(cluster).values():
        if source.name in stream.members:
            hint = f"Change its template, and run `{shell_line('eskit index rollover', stream.name)}`."
            raise Refused(
                f"{source.name} belongs to data stream {stream.name}, and cannot be replaced.", hint
            )
    if source.system or "snapshot" in str(wish.old_settings.get("index.store.type")):
        what = "a system index" if source.system else "mounted from a snapshot"
        raise Refused(
            f"{source.name} is {what}, and cannot be replaced.", "`eskit index reindex` makes a copy."
        )
    if blocks := [key for key, value in wish.settings.items() if ".blocks." in key and value == "true"]:
        raise UsageError(f"{blocks[0]} would stop the job.", "Set it afterwards, with `eskit index set`.")
    refuse_second_job(cluster, [source])
    refuse_blocked(cluster, [source])
    check_new_name(cluster, dest)
    replicas = str(wish.settings.get(REPLICAS))
    more_replicas = max(int(replicas) - (source.replicas or 0), 0) if replicas.isdecimal() else 0
    check_disk(cluster, (source.size_bytes or 0) + more_replicas * (source.primary_size_bytes or 0))


def _new_index(
    cluster: Reader, wish: Wish, way: Way, dest: str, as_alias: bool, rate: int | None, limit: float
) -> Plan:
    source = wish.source
    lifecycle, notes = read_lifecycle(cluster, wish, dest)
    # A policy must not act on the new index before clients use it.
    later = [key for key in wish.old_settings | wish.settings if key.startswith(LIFECYCLE)]
    pins = [key for key in _PINS if wish.old_settings.get(key) and key not in wish.settings]
    notes += [f"{dest} is not pinned to a node, as {source.name} is by {some(pins)}."] if pins else []
    given = {key: wish.old_settings[key] for key in [TIER] if key in wish.old_settings}
    given |= wish.settings | dict.fromkeys([*later, *pins])
    last = [settings_step(dest, lifecycle)] if lifecycle else []
    diff = _diff(wish)
    unpin: list[Step] = []
    if way.name == "copy":
        file = MappingFile(wish.mapping, {}, [])
        definition = define(cluster, source.name, dest, file, given, later, MEANWHILE)
        if removed := some((f"{one.kind} {one.name}" for one in diff if _is_dropped(one)), 20):
            definition = replace(
                definition, loses=f"The definition of {removed}. Queries on it may find nothing."
            )
        steps = copy_steps(cluster, wish, dest, definition, rate, limit)
        diff = [one for one in definition.diff if one.name != TIER] + [
            one for one in diff if one.kind == "setting" and one.name in (*later, TIER)
        ]
        notes += definition.notes
    else:
        steps = gather_steps(cluster, source) if way.name == "shrink" else []
        unpin = [replace(step.undo, incidental=True) for step in steps if step.undo]
        remap = [mapping_step(wish, dest, expect(same_copy, dest=dest))] if wish.changes_mapping else []
        remap = [replace(step, undo=None, incidental=True) for step in remap]
        steps += resize_steps(cluster, source, way.name, dest, given, remap)
        last += replicas_steps(source, dest)
    aliases = [name for name, members in read_groups(cluster).items() if source.name in members]
    targets = [target_of(source, "stays, with writes blocked"), Target("index", dest, note="new")]
    targets += [Target("alias", alias) for alias in aliases]
    if as_alias or not aliases:
        steps.append(replace(replacing_step(cluster, source, dest, aliases), cutover="paused"))
        targets = [target_of(source, f"becomes an alias of {dest}; {backup_note(cluster, source.name)}")]
        notes.append(f"Clients go on using the name {source.name}. Once it is an alias, there is no undo.")
    else:
        steps.append(replace(handover_step(cluster, [source], dest, aliases), cutover="paused"))
        quiet = expect(nothing_left_behind, sources=uuids_of([source]))
        steps += [Step(f"Make sure that no write was left in {source.name}", None, quiet), *unpin]
        notes.append(
            f"Clients must use an alias. One that names {source.name} itself gets old data and cannot write "
            f"(see --as-alias), and a pattern that matches both indices finds each document twice until "
            f"`{shell_line('eskit index delete', source.name)}`."
        )
    pause = (
        f"Writes are refused with a 403 during the last steps, for at most {limit:g} s. Clients must retry."
    )
    notes = [f"By a {way.name}, because {way.why}.", *wish.notes, pause, *notes]
    return Plan(
        f"Migrate {source.name} into {dest}, by a {way.name}",
        targets,
        resumable(steps + last),
        notes,
        diff=diff,
    )
