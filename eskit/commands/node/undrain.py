"""`eskit node undrain`."""

from typing import Any

from eskit.base.errors import Refused
from eskit.base.text import some
from eskit.changes.plan import Plan, Risk, Target
from eskit.cluster.model.allocation import entries, entries_matching
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.model.settings import ClusterSettings, Setting, read_cluster_settings
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.commands.shared.cluster_settings import cluster_settings_step
from eskit.commands.shared.index_settings import shown_value
from eskit.commands.shared.nodes import EXCLUDE, NodeName, one_node
from eskit.registry.declaration import operation


@operation("node undrain", Risk.MODIFY, example="eskit node undrain node-2", agent=True)
def node_undrain(cluster: Reader, node: NodeName) -> Plan:
    """Take a node off the exclude lists, so that it gets shards again.

    The others on those lists stay. It also works for a node that has left.
    """
    settings = read_cluster_settings(unmasked(cluster))
    nodes = read_nodes(cluster)
    keys = [setting.key for setting in settings.under(EXCLUDE)]
    listed = any(
        node in entries(Setting(key, layer.get(key), ""))
        for layer in settings.layers.values()
        for key in (f"{EXCLUDE}_name", f"{EXCLUDE}_id")
    )
    gone = listed and not any(node in (other.name, other.id) for other in nodes)
    found = _absent_node(node) if gone else one_node(cluster, node)
    others = [other for other in nodes if other.id != found.id]
    changes = {key: _list_without(settings, key, found, others) for key in keys}
    steps = []
    for layer in ("persistent", "transient"):
        values = {key: layers[layer] for key, layers in changes.items() if layer in layers}
        if step := cluster_settings_step(cluster, values, layer):
            steps.append(step)
    if not steps:
        return Plan(f"{found.name} is not excluded.")
    target = Target("node", found.name, None if gone else found.id, "not in the cluster" if gone else "")
    return Plan(f"Let node {found.name} take shards again", [target], steps)


def _list_without(settings: ClusterSettings, key: str, node: Node, others: list[Node]) -> dict[str, Any]:
    """One list's new value, for each layer that needs one. A hidden layer is cleaned too."""
    changes: dict[str, Any] = {}
    below = Setting(key, settings.node_file.get(key), "node file")
    for layer in ("persistent", "transient"):
        now = Setting(key, settings.layers[layer][key], layer) if key in settings.layers[layer] else below
        own = entries_matching(now, node)
        if sharing := [other.name for other in others if set(own) & set(entries_matching(now, other))]:
            masked = Setting(key, shown_value(key, now.value), now.origin)
            message = f"{masked} excludes {some(sharing)} by the same entry as {node.name}."
            raise Refused(message, "Write the list that you want with `eskit cluster set`.")
        if own:
            rest = ",".join(entry for entry in entries(now) if entry not in own)
            # Resetting an emptied list would bring the one beneath it into effect.
            changes[layer] = rest or ("" if entries(below) else None)
            now = Setting(key, rest, layer)
        below = now
    return changes


def _absent_node(name: str) -> Node:
    """Stands in for a node that has left, of which only the entry on the list is known."""
    return Node(name, name, None, None, [], {}, None, {}, None, None, {})
