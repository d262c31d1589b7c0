"""`eskit index set`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from eskit.base.data import to_json
from eskit.base.errors import Refused, UsageError
from eskit.base.sealing import seal
from eskit.base.secrets import mask
from eskit.base.text import some
from eskit.changes.conditions import expect
from eskit.changes.plan import Effect, Impact, Plan, Risk, Step
from eskit.cluster.model.indices import Index
from eskit.cluster.model.settings import read_cluster_settings, read_states
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.cluster.requests import Request, path
from eskit.commands.shared.assignments import Assignments, Resets
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.index_settings import (
    EXPAND,
    REPLICAS,
    Replicas,
    around_locks,
    as_text,
    describe_values,
    given_settings,
    indices_have_settings,
)
from eskit.commands.shared.index_steps import in_batches, still_the_same
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.selection import Names, named, nothing_selected, select_to_change, target_of
from eskit.registry.declaration import operation

_BLOCKS = {
    "index.blocks.read": Effect.UNREADABLE,
    "index.blocks.write": Effect.UNWRITABLE,
    "index.blocks.read_only": Effect.UNWRITABLE,
    "index.blocks.read_only_allow_delete": Effect.UNWRITABLE,
}


@operation(
    "index set", Risk.MODIFY, example="eskit index set 'logs-*' --setting refresh_interval=30s", agent=True
)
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
    values = given_settings(setting, reset, replicas=replicas)
    if not values:
        raise UsageError("No setting is given.", "Add --replicas N, --setting KEY=VALUE or --reset KEY.")
    chosen = select_to_change(cluster, names, filters)
    if not chosen:
        return nothing_selected(chosen)
    if REPLICAS in values:
        values[REPLICAS] = _replica_count(cluster, values[REPLICAS])
    states = read_states(cluster, [index.name for index in chosen])
    if REPLICAS in values and EXPAND not in values:
        expanding = [name for name, state in states.items() if state.settings.get(EXPAND, "false") != "false"]
        if expanding:
            message = f"{EXPAND} is set on {some(expanding)}, and would overrule the replica count."
            raise Refused(message, "Add --reset auto_expand_replicas.")
    steps = _settings_steps(cluster, chosen, values)
    if not steps:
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


def _settings_steps(cluster: Reader, chosen: Sequence[Index], values: dict[str, Any]) -> list[Step]:
    """Set the values (None resets one) where they differ. Indices that had the same values share a step."""
    groups = [[index for index in chosen if index.system is system] for system in (False, True)]
    parts = around_locks(values)
    return [
        step for group in groups for part in parts for step in _steps_by_previous_values(cluster, group, part)
    ]


def _steps_by_previous_values(cluster: Reader, chosen: Sequence[Index], values: dict[str, Any]) -> list[Step]:
    states = read_states(unmasked(cluster), [index.name for index in chosen])
    previous_of: dict[str, dict[str, Any]] = {}
    groups: dict[str, list[Index]] = defaultdict(list)
    for index in chosen:
        now = states[index.name].settings if index.name in states else {}
        previous = {
            key: now.get(key) for key, value in values.items() if as_text(now.get(key)) != as_text(value)
        }
        if EXPAND in previous and now.get(EXPAND, "false") == "false":
            # Expanding rewrites the replica count, so undoing it must put that back too.
            previous.setdefault(REPLICAS, now.get(REPLICAS))
        if previous:
            key = to_json(previous)
            previous_of[key] = previous
            groups[key].append(index)
    steps = []
    for key, group in groups.items():
        previous = previous_of[key]
        wanted = {key: values[key] for key in previous if key in values}
        for names, batch in in_batches(group):
            undo = _settings_step(names, batch, previous, wanted)
            steps.append(replace(_settings_step(names, batch, wanted, previous), undo=undo))
    return steps


def _settings_step(
    names: list[str], batch: list[Index], values: dict[str, Any], previous: dict[str, Any]
) -> Step:
    sealed = seal(values)
    blocked = [effect for key, effect in _BLOCKS.items() if values.get(key) == "true"]
    drops_replicas = values.get(REPLICAS) == "0" or re.fullmatch("0+-0+", str(values.get(EXPAND)))
    return Step(
        f"{describe_values(values)} on {some(names)}",
        Request("PUT", path("/{}/_settings", names), sealed),
        expect(indices_have_settings, names=names, values=sealed),
        guard=still_the_same(batch),
        previous=mask(previous),
        loses=f"Every replica of {some(names)}: one failed disk then loses data." if drops_replicas else "",
        impacts=[Impact(effect, names) for effect in blocked],
    )
