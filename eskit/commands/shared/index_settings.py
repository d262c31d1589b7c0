"""Changing the settings of indices."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from eskit.base.data import to_json
from eskit.base.sealing import seal, unseal
from eskit.base.secrets import mask
from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Effect, Impact, Step
from eskit.cluster.model.indices import Index
from eskit.cluster.model.settings import read_states
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.cluster.requests import Request, path
from eskit.commands.shared.assignments import Assignments, Resets, parse_assignments
from eskit.commands.shared.index_steps import in_batches, still_the_same

# Elasticsearch writes this back with a default of its own choosing when it is reset.
_KEPT_WHEN_RESET = "index.routing.allocation.include._tier_preference"
REPLICAS, EXPAND = "index.number_of_replicas", "index.auto_expand_replicas"
LOCKS = (".blocks.metadata", ".blocks.read_only", ".blocks.read_only_allow_delete")
Replicas = Annotated[int | None, "The number of replicas of each shard."]
_BLOCKS = {
    "index.blocks.read": Effect.UNREADABLE,
    "index.blocks.write": Effect.UNWRITABLE,
    "index.blocks.read_only": Effect.UNWRITABLE,
    "index.blocks.read_only_allow_delete": Effect.UNWRITABLE,
}


def as_text(value: Any) -> str | None:
    """A setting's value in the one form that can be compared."""
    return ",".join(value) if isinstance(value, list) else value


def shown_value(key: str, value: Any) -> str:
    return "not set" if value is None else str(as_text(mask({key: value})[key]))


@condition("settings.on_indices")
def indices_have_settings(reader: Reader, reply: Reply, names: list[str], values: dict[str, Any]) -> Verdict:
    states = read_states(unmasked(reader), names)
    values = unseal(values)
    for name in names:
        if name not in states:
            return Verdict("failed", f"{name} no longer exists.")
        for key, value in values.items():
            found = as_text(states[name].settings.get(key))
            by_default = value is None and key == _KEPT_WHEN_RESET and (reply or {}).get("acknowledged")
            if found != as_text(value) and not by_default:
                return Verdict("absent", f"{key} of {name} is {shown_value(key, found)}.")
    return Verdict("done")


def around_locks(values: dict[str, Any]) -> list[dict[str, Any]]:
    """The values in the requests that a server accepts, in order.

    Under one of these blocks, it takes only a request that changes one block and nothing else.
    """
    locks = [key for key in values if key.endswith(LOCKS)]
    rest = {key: value for key, value in values.items() if key not in locks}
    lifted = [{key: values[key]} for key in locks if values[key] != "true"]
    placed = [{key: values[key]} for key in locks if values[key] == "true"]
    return [*lifted, *([rest] if rest else []), *placed]


def describe_values(values: dict[str, Any]) -> str:
    parts = (f"reset {k}" if v is None else f"set {k} to {shown_value(k, v)}" for k, v in values.items())
    text = ", ".join(parts)
    return text[0].upper() + text[1:]


def given_settings(setting: Assignments, reset: Resets = (), **counts: int | None) -> dict[str, Any]:
    named = [f"number_of_{what}={number}" for what, number in counts.items() if number is not None]
    return parse_assignments([*setting, *named], reset, prefix="index.")


def settings_steps(cluster: Reader, chosen: Sequence[Index], values: dict[str, Any]) -> list[Step]:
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
