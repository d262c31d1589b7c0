"""`eskit cluster set`."""

from typing import Annotated, Literal

from eskit.base.errors import Refused, UsageError
from eskit.changes.plan import Plan, Risk
from eskit.cluster.model.settings import CREATE_BLOCK, read_cluster_settings
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.assignments import Assignments, Resets, parse_assignments
from eskit.commands.shared.cluster_settings import cluster_settings_steps, whole_cluster
from eskit.commands.shared.index_settings import as_text, describe_values
from eskit.registry.declaration import operation

# OpenSearch counts a node as full until its disk monitor has done nothing for reroute_interval, and
# setting the block again starts that time anew.
_BLOCK_MAY_RETURN = (
    f"If the disks were past the high watermark a moment ago, the server may set {CREATE_BLOCK} again. It "
    "then lifts it by itself, about a minute later. Lifting it again only makes that wait start anew."
)


@operation(
    "cluster set",
    Risk.MODIFY,
    example="eskit cluster set --reset cluster.routing.allocation.enable",
    agent=True,
)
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
    values = parse_assignments(setting, reset)
    if not values:
        raise UsageError("No setting is given.", "Add --setting KEY=VALUE or --reset KEY.")
    settings = read_cluster_settings(cluster)
    hidden = next((key for key in values if key in settings.transient), None)
    if layer == "persistent" and hidden:
        raise Refused(f"{settings.get(hidden)} would hide the change.", "Leave out --layer to remove it too.")
    from_files = [key for key, value in values.items() if value is None and key in settings.node_file]
    notes = [f"{key} falls back to {settings.node_file[key]}, from the node file." for key in from_files]
    steps = cluster_settings_steps(cluster, values, layer)
    if not steps:
        return Plan("Already so on the cluster.", notes=notes)
    if settings.get(CREATE_BLOCK).value == "true" and as_text(values.get(CREATE_BLOCK, "true")) != "true":
        notes.append(_BLOCK_MAY_RETURN)
    return Plan(f"{describe_values(values)} on the cluster", [whole_cluster(cluster)], steps, notes)
