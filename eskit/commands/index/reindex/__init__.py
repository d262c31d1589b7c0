"""`eskit index reindex`."""

from eskit.commands.index.reindex.plan import index_reindex

__all__ = ["index_reindex"]
