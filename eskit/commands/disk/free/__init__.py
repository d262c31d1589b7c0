"""`eskit disk free`."""

from eskit.commands.disk.free.plan import disk_free

__all__ = ["disk_free"]
