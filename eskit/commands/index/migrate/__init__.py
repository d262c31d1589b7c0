"""`eskit index migrate`."""

from eskit.commands.index.migrate.plan import index_migrate

__all__ = ["index_migrate"]
