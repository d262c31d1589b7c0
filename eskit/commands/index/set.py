"""Creating, deleting, opening, closing and configuring indices."""

from dataclasses import replace
from typing import Annotated, Any

from eskit.base.errors import Refused, UsageError
from eskit.base.text import some
from eskit.changes.conditions import expect
from eskit.changes.plan import Effect, Impact, Plan, Request, Risk, Step, Target, path
from eskit.cluster.inference.coverage import backup_note, read_covers
from eskit.cluster.model.indices import Index
from eskit.cluster.model.settings import read_cluster_settings, read_states
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.assignments import Assignments, Resets, parse_assignments
from eskit.commands.shared.index_steps import (
    EXPAND,
    REPLICAS,
    check_new_name,
    delete_steps,
    describe_values,
    in_batches,
    settings_steps,
    still_the_same,
)
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.selection import (
    ALL,
    Filters,
    Names,
    named,
    nothing_selected,
    refuse_kept,
    refuse_write_indices,
    select_to_change,
    target_of,
)
from eskit.outcomes import indices
from eskit.registry.declaration import operation

Replicas = Annotated[int | None, "The number of replicas of each shard."]


def _index_settings(setting: Assignments, reset: Resets = (), **counts: int | None) -> dict[str, Any]:
    named = [f"number_of_{what}={number}" for what, number in counts.items() if number is not None]
    return parse_assignments([*setting, *named], reset, prefix="index.")


@operation(Risk.MODIFY, example="eskit index create orders --shards 2 --replicas 1", agent=True)
def index_create(
    cluster: Reader,
    name: Annotated[str, "The new index."],
    *,
    shards: Annotated[int | None, "The number of primary shards."] = None,
    replicas: Replicas = None,
    setting: Assignments = (),
) -> Plan:
    """Create an empty index.

    What is not given comes from the matching template, or the server's defaults.
    """
    at_least(1, shards=shards)
    at_least(0, replicas=replicas)
    values = _index_settings(setting, shards=shards, replicas=replicas)
    check_new_name(cluster, name)
    # eskit does the waiting, so that it can say why a shard does not start.
    request = Request(
        "PUT", path("/{}?wait_for_active_shards=0", name), {"settings": values} if values else None
    )
    step = Step(f"Create {name}", request, expect(indices.started, names=[name]))
    return Plan(f"Create index {name}", [Target("index", name)], [step])


@operation(Risk.DESTROY, example="eskit index delete test-index-99", agent=True)
def index_delete(cluster: Reader, names: Names, *, filters: Filters = ALL) -> Plan:
    """Delete indices and every document in them.

    Only a snapshot can bring them back.
    """
    if not (chosen := select_to_change(cluster, names, filters)):
        return nothing_selected(chosen)
    refuse_kept(cluster, [index.name for index in chosen], "delete")
    refuse_write_indices(cluster, chosen, "delete")
    targets = [target_of(index, backup_note(cluster, index.name)) for index in chosen]
    saved = {name for name, cover in read_covers(cluster).items() if cover.backed_up}
    return Plan(f"Delete {named(chosen)}", targets, delete_steps(chosen, saved), chosen.notes)


@operation(Risk.MODIFY, example="eskit index open logs-2026.01.01", agent=True)
def index_open(cluster: Reader, names: Names, *, filters: Filters = ALL) -> Plan:
    """Open closed indices, so that they take searches and writes again."""
    if not (chosen := select_to_change(cluster, names, filters)):
        return nothing_selected(chosen)
    if not (closed := [index for index in chosen if index.status == "close"]):
        return Plan(f"Already open: {named(chosen)}.")
    steps = [replace(_open(*batch), undo=_close(*batch)) for batch in in_batches(closed)]
    return Plan(f"Open {named(closed)}", [target_of(index) for index in closed], steps, chosen.notes)


@operation(Risk.MODIFY, example="eskit index close 'logs-2025.*'", agent=True)
def index_close(cluster: Reader, names: Names, *, filters: Filters = ALL) -> Plan:
    """Close indices: they keep their data, but refuse searches and writes."""
    if not (chosen := select_to_change(cluster, names, filters)):
        return nothing_selected(chosen)
    if not (opened := [index for index in chosen if index.status != "close"]):
        return Plan(f"Already closed: {named(chosen)}.")
    refuse_write_indices(cluster, opened, "close")
    steps = [replace(_close(*batch), undo=_open(*batch)) for batch in in_batches(opened)]
    notes = [*chosen.notes, "Searches and writes that name a closed index fail until it is opened."]
    return Plan(f"Close {named(opened)}", [target_of(index) for index in opened], steps, notes)


def _open(names: list[str], batch: list[Index]) -> Step:
    request = Request("POST", path("/{}/_open?wait_for_active_shards=0", names))
    return Step(f"Open {some(names)}", request, expect(indices.started, names=names), still_the_same(batch))


def _close(names: list[str], batch: list[Index]) -> Step:
    request = Request("POST", path("/{}/_close?wait_for_active_shards=0", names))
    check = expect(indices.closed, names=names)
    impacts = [Impact(Effect.CLOSED, names)]
    return Step(f"Close {some(names)}", request, check, still_the_same(batch), impacts=impacts)


@operation(Risk.MODIFY, example="eskit index set 'logs-*' --setting refresh_interval=30s", agent=True)
def index_set(
    cluster: Reader,
    names: Names,
    *,
    replicas: Replicas = None,
    setting: Assignments = (),
    reset: Resets = (),
    filters: Filters = ALL,
) -> Plan:
    """Change or reset index settings, such as the replica count or a block.

    Going to 0 replicas is destructive. On a lone node, auto_expand_replicas=0-1 cures yellow better.
    """
    at_least(0, replicas=replicas)
    if not (values := _index_settings(setting, reset, replicas=replicas)):
        raise UsageError("No setting is given.", "Add --replicas N, --setting KEY=VALUE or --reset KEY.")
    if not (chosen := select_to_change(cluster, names, filters)):
        return nothing_selected(chosen)
    if REPLICAS in values:
        values[REPLICAS] = _replica_count(cluster, values[REPLICAS])
    states = read_states(cluster, [index.name for index in chosen])
    if REPLICAS in values and EXPAND not in values:
        expanding = [name for name, state in states.items() if state.settings.get(EXPAND, "false") != "false"]
        if expanding:
            message = f"{EXPAND} is set on {some(expanding)}, and would overrule the replica count."
            raise Refused(message, "Add --reset auto_expand_replicas.")
    if not (steps := settings_steps(cluster, chosen, values)):
        return Plan(f"Already so on {named(chosen)}.")
    differing = {name for step in steps for name in step.check.arguments["names"]}
    changed = [index for index in chosen if index.name in differing]
    targets = [target_of(index) for index in changed]
    return Plan(f"{describe_values(values)} on {named(changed)}", targets, steps, chosen.notes)


def _replica_count(cluster: Reader, given: Any) -> str:
    """As a plain number, so that the plan knows when it is 0, and the result can be checked."""
    if given is None:
        return str(read_cluster_settings(cluster).get("cluster.default_number_of_replicas", "1").value)
    if not str(given).isdecimal():
        raise UsageError(f"'{given}' is not a number of replicas.", "Give 0 or more.")
    return str(int(given))
