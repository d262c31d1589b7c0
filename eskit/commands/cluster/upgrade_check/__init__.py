"""`eskit cluster upgrade-check`."""

from eskit.commands.cluster.upgrade_check.check import cluster_upgrade_check

__all__ = ["cluster_upgrade_check"]
