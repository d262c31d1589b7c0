"""`eskit cluster apply`."""

from eskit.commands.cluster.apply.plan import cluster_apply

__all__ = ["cluster_apply"]
