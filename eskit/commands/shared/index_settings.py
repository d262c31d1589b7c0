"""Changing the settings of indices."""

from typing import Annotated, Any

from eskit.base.sealing import unseal
from eskit.base.secrets import mask
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.settings import read_states
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.commands.shared.assignments import Assignments, Resets, parse_assignments

# Elasticsearch writes this back with a default of its own choosing when it is reset.
_KEPT_WHEN_RESET = "index.routing.allocation.include._tier_preference"
REPLICAS, EXPAND = "index.number_of_replicas", "index.auto_expand_replicas"
LOCKS = (".blocks.metadata", ".blocks.read_only", ".blocks.read_only_allow_delete")
Replicas = Annotated[int | None, "The number of replicas of each shard."]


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
