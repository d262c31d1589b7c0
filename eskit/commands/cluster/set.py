"""Cluster-wide settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from eskit.base.data import Listing
from eskit.base.errors import Refused, UsageError
from eskit.base.sealing import seal
from eskit.base.secrets import mask
from eskit.base.text import matcher
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Request, Risk, Step, Target
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.settings import CREATE_BLOCK, Setting, read_cluster_settings
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.commands.shared.assignments import Assignments, Resets, parse_assignments
from eskit.commands.shared.index_settings import as_text, on_cluster
from eskit.commands.shared.index_steps import LOCKS, around_locks, describe_values
from eskit.registry.declaration import operation

Layers = dict[str, dict[str, Any]]
# OpenSearch counts a node as full until its disk monitor has done nothing for reroute_interval, and
# setting the block again starts that time anew.
_BLOCK_MAY_RETURN = (
    f"If the disks were past the high watermark a moment ago, the server may set {CREATE_BLOCK} again. It "
    "then lifts it by itself, about a minute later. Lifting it again only makes that wait start anew."
)


@operation(Risk.READ, example="eskit cluster settings '*watermark*' --defaults", agent=True)
def cluster_settings(
    cluster: Reader,
    names: Annotated[Sequence[str], "Keys, parts of keys, or patterns with *. Default: all."] = (),
    *,
    defaults: Annotated[bool, "Also list what comes from node files and defaults."] = False,
) -> Listing[Setting]:
    """List cluster settings, each with its value in effect and where that is set.

    With no name, it lists those that were set through the API.
    """
    wanted = matcher([name if "*" in name else f"*{name}*" for name in names] or ["*"]).match
    settings = read_cluster_settings(cluster)
    rows = [s for s in settings.under("") if wanted(s.key) and (s.overridden or defaults or names)]
    shadowed = [s.key for s in rows if s.origin == "transient" and s.key in settings.persistent]
    notes = [
        f"The transient {key} hides the persistent value {settings.persistent[key]}." for key in shadowed
    ]
    return Listing(rows, notes if rows else ["No setting matches." if names else "Nothing is overridden."])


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
            if as_text(now := settings.layers[name].get(key)) != as_text(value):
                wanted.setdefault(name, {})[key] = value
                previous.setdefault(name, {})[key] = now
    return replace(_step(wanted, previous), undo=_step(previous, wanted)) if wanted else None


def _steps(cluster: Reader, values: dict[str, Any], layer: str | None) -> list[Step]:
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
        expect(on_cluster, values=seal(values)),
        guard=expect(on_cluster, values=seal(previous)),
        previous=mask(previous),
    )


@operation(Risk.MODIFY, example="eskit cluster set --reset cluster.routing.allocation.enable", agent=True)
def cluster_set(
    cluster: Reader,
    *,
    setting: Assignments = (),
    reset: Resets = (),
    layer: Annotated[Literal["persistent", "transient"] | None, "Touch only this layer."] = None,
) -> Plan:
    """Change or reset settings of the whole cluster.

    A value becomes persistent, and a transient value that would hide it is removed.
    """
    if not (values := parse_assignments(setting, reset)):
        raise UsageError("No setting is given.", "Add --setting KEY=VALUE or --reset KEY.")
    settings = read_cluster_settings(cluster)
    if layer == "persistent" and (hidden := next((key for key in values if key in settings.transient), None)):
        raise Refused(f"{settings.get(hidden)} would hide the change.", "Leave out --layer to remove it too.")
    from_files = [key for key, value in values.items() if value is None and key in settings.node_file]
    notes = [f"{key} falls back to {settings.node_file[key]}, from the node file." for key in from_files]
    if not (steps := _steps(cluster, values, layer)):
        return Plan("Already so on the cluster.", notes=notes)
    if settings.get(CREATE_BLOCK).value == "true" and as_text(values.get(CREATE_BLOCK, "true")) != "true":
        notes.append(_BLOCK_MAY_RETURN)
    return Plan(f"{describe_values(values)} on the cluster", [whole_cluster(cluster)], steps, notes)
