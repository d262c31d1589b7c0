"""Changing cluster settings."""

from dataclasses import replace
from typing import Any

from eskit.base.sealing import seal, unseal
from eskit.base.secrets import mask
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Step, Target
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.settings import read_cluster_settings
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.cluster.requests import Request
from eskit.commands.shared.index_settings import LOCKS, around_locks, as_text, describe_values, shown_value

Layers = dict[str, dict[str, Any]]


@condition("settings.on_cluster")
def cluster_has_settings(reader: Reader, reply: Reply, values: dict[str, dict[str, Any]]) -> Verdict:
    """`values` has the form of the request: persistent and transient, each with its keys."""
    layers = read_cluster_settings(unmasked(reader)).layers
    for layer, wanted in unseal(values).items():
        for key, value in wanted.items():
            found = as_text(layers[layer].get(key))
            if found != as_text(value):
                return Verdict("absent", f"The {layer} {key} is {shown_value(key, found)}.")
    return Verdict("done")


def whole_cluster(cluster: Reader) -> Target:
    identity = read_identity(cluster)
    return Target("cluster", identity.name, identity.uuid, "the whole cluster")


def cluster_settings_step(cluster: Reader, values: dict[str, Any], layer: str | None) -> Step | None:
    """With no layer, a value goes into the persistent one, and no transient value is left to hide it."""
    settings = read_cluster_settings(unmasked(cluster))
    layers = {layer: values} if layer else {"persistent": values, "transient": dict.fromkeys(values)}
    wanted: Layers = {}
    previous: Layers = {}
    for name, given in layers.items():
        for key, value in given.items():
            now = settings.layers[name].get(key)
            if as_text(now) != as_text(value):
                wanted.setdefault(name, {})[key] = value
                previous.setdefault(name, {})[key] = now
    return replace(_step(wanted, previous), undo=_step(previous, wanted)) if wanted else None


def cluster_settings_steps(cluster: Reader, values: dict[str, Any], layer: str | None) -> list[Step]:
    steps = []
    for part in around_locks(values):
        if layer or not any(key.endswith(LOCKS) for key in part):
            steps.append(cluster_settings_step(cluster, part, layer))
        else:  # each layer of a block counts as a change of its own
            steps.append(cluster_settings_step(cluster, part, "persistent"))
            steps.append(cluster_settings_step(cluster, dict.fromkeys(part), "transient"))
    return [step for step in steps if step]


def _step(values: Layers, previous: Layers) -> Step:
    return Step(
        "; ".join(f"{describe_values(given)} ({layer})" for layer, given in values.items()),
        Request("PUT", "/_cluster/settings", seal(values)),
        expect(cluster_has_settings, values=seal(values)),
        guard=expect(cluster_has_settings, values=seal(previous)),
        previous=mask(previous),
    )
