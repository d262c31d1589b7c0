"""Every check. Among findings of one severity, earlier ones come first, so causes stand before symptoms."""

from eskit.health.checks import allocation, backups, disk

CHECKS = (
    disk.disk_space,
    disk.disk_balance,
    allocation.shard_allocation,
    allocation.cluster_status,
    backups.repositories,
    backups.snapshots,
    backups.coverage,
)
