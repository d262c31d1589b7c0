"""`eskit snapshot restore`."""

from eskit.commands.snapshot.restore.plan import snapshot_restore

__all__ = ["snapshot_restore"]
