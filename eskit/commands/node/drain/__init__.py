"""`eskit node drain`."""

from eskit.commands.node.drain.plan import node_drain

__all__ = ["node_drain"]
