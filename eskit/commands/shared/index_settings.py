"""Whether settings have the values that were sent."""

from typing import Any

from eskit.base.sealing import unseal
from eskit.base.secrets import mask
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.settings import read_cluster_settings, read_states
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked

# Elasticsearch writes this back with a default of its own choosing when it is reset.
_KEPT_WHEN_RESET = "index.routing.allocation.include._tier_preference"


def as_text(value: Any) -> str | None:
    """A setting's value in the one form that can be compared."""
    return ",".join(value) if isinstance(value, list) else value


def shown(key: str, value: Any) -> str:
    return "not set" if value is None else str(as_text(mask({key: value})[key]))


@condition("settings.on_indices")
def on_indices(reader: Reader, reply: Reply, names: list[str], values: dict[str, Any]) -> Verdict:
    states = read_states(unmasked(reader), names)
    values = unseal(values)
    for name in names:
        if name not in states:
            return Verdict("failed", f"{name} no longer exists.")
        for key, value in values.items():
            found = as_text(states[name].settings.get(key))
            by_default = value is None and key == _KEPT_WHEN_RESET and (reply or {}).get("acknowledged")
            if found != as_text(value) and not by_default:
                return Verdict("absent", f"{key} of {name} is {shown(key, found)}.")
    return Verdict("done")


@condition("settings.on_cluster")
def on_cluster(reader: Reader, reply: Reply, values: dict[str, dict[str, Any]]) -> Verdict:
    """`values` has the form of the request: persistent and transient, each with its keys."""
    layers = read_cluster_settings(unmasked(reader)).layers
    for layer, wanted in unseal(values).items():
        for key, value in wanted.items():
            if (found := as_text(layers[layer].get(key))) != as_text(value):
                return Verdict("absent", f"The {layer} {key} is {shown(key, found)}.")
    return Verdict("done")
