"""`eskit curator run`."""

from eskit.commands.curator.run.command import curator_run

__all__ = ["curator_run"]
