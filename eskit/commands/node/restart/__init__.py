"""`eskit node restart`."""

from eskit.commands.node.restart.command import node_restart

__all__ = ["node_restart"]
