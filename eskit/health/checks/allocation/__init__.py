"""Why shards are unassigned."""

from eskit.health.checks.allocation.unassigned import cluster_status, shard_allocation, template_filters

__all__ = ["cluster_status", "shard_allocation", "template_filters"]
