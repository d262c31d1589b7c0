"""The command, and which nodes it means."""

from collections.abc import Sequence
from typing import Annotated

from eskit.base.errors import Refused
from eskit.changes.plan import Plan, Risk
from eskit.cluster.model.nodes import read_nodes, read_silence
from eskit.cluster.readers.reader import Reader
from eskit.commands.node.restart.plan import plan_restart
from eskit.commands.shared.nodes import one_node
from eskit.registry.declaration import operation
from eskit.registry.parameters import ONE_OR_MORE, PRIVATE


@operation(
    "node restart",
    Risk.MODIFY,
    example="eskit node restart --exec 'ssh {name} sudo systemctl restart elasticsearch'",
    is_tool=False,
)
def node_restart(
    cluster: Reader,
    nodes: Annotated[Sequence[str], "The nodes, by name or id. Default: all.", ONE_OR_MORE] = (),
    *,
    exec: Annotated[str, "The shell command that restarts one node. {name} stands for its name.", PRIVATE],
    allow_downtime: Annotated[
        bool, "Go on where a node has the only copy of a shard, or no master can be elected without it."
    ] = False,
) -> Plan:
    """Restart nodes one at a time with a command of your own, the elected master last.

    Before each node it checks that the node is safe to stop, and limits allocation. Then it proves the restart by
    the JVM's start time, puts the setting back, and waits for recovery. It stops at the first failure.
    """
    if not nodes and (silence := read_silence(cluster)):
        raise Refused(f"Not every node is known. {silence}", "Try again, or name the nodes to restart.")
    chosen = [one_node(cluster, name) for name in nodes or [node.id for node in read_nodes(cluster)]]
    return plan_restart(cluster, list({node.id: node for node in chosen}.values()), exec, allow_downtime)
