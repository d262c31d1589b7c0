"""Naming a node."""

from typing import Annotated

from eskit.base.errors import NotFound, Refused, did_you_mean
from eskit.base.text import some
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.readers.reader import Reader

NodeName = Annotated[str, "The node, by its name or id."]
EXCLUDE = "cluster.routing.allocation.exclude."


def one_node(cluster: Reader, name: str) -> Node:
    nodes = read_nodes(cluster)
    node = next((node for node in nodes if name in (node.name, node.id)), None)
    if not node:
        names = [node.name for node in nodes]
        hint = did_you_mean(name, names, f"The nodes are: {some(names, 20)}.")
        raise NotFound(f"No node named '{name}' is in the cluster.", hint)
    if sum(other.name == node.name for other in nodes) > 1:
        message = f"Several nodes are named {node.name}, so their shards cannot be told apart."
        raise Refused(message, "Give each its own node.name.")
    return node
