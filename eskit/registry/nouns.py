"""The first words of the command line, and where their code is.

Listing them here lets eskit start without importing any command but the one that was named.
"""

from typing import NamedTuple


class Noun(NamedTuple):
    summary: str
    operations: tuple[str, ...] = ()  # modules of eskit.operations
    commands: tuple[str, ...] = ()  # modules of eskit.cli, for what only a person at a terminal does
    has_verbs: bool = True

    def place(self, function: object) -> int:
        """Where a command comes in lists. The order of imports would depend on what ran before."""
        modules = [
            *(f"eskit.operations.{module}" for module in self.operations),
            *(f"eskit.cli.{module}" for module in self.commands),
            function.__module__,
        ]
        return modules.index(function.__module__)


NOUNS = {
    "ai": Noun("Ask the agent, in plain words.", commands=("ai",), has_verbs=False),
    "health": Noun("Find what is wrong, and why.", ("health", "health_diff"), ("health", "waiting", "fix")),
    "index": Noun(
        "List, inspect and change indices.",
        (
            "index",
            "index_top",
            "index_change",
            "reindex",
            "forcemerge",
            "retire",
            "index_refresh",
            "expiring",
            "rollover",
        ),
    ),
    "alias": Noun("List, move and remove aliases.", ("alias",)),
    "shard": Noun("See where shards are, and get stuck ones assigned.", ("shard", "shard_change")),
    "node": Noun(
        "Inspect nodes, and empty one or check it before a restart.", ("node", "node_check", "drain")
    ),
    "task": Noun("Follow and cancel the server's long work.", ("task",), ("waiting",)),
    "cluster": Noun("Show and change cluster settings.", ("cluster",)),
    "snapshot": Noun(
        "Take, inspect and restore backups.",
        (
            "snapshot",
            "coverage",
            "snapshot_change",
            "snapshot_restore",
            "snapshot_verify",
            "snapshot_prune",
            "lifecycle_snapshots",
        ),
    ),
    "repo": Noun("Manage the repositories that hold snapshots.", ("repo",)),
    "lifecycle": Noun("See and restart the policies that age indices.", ("lifecycle", "lifecycle_change")),
    "stream": Noun("List data streams.", ("stream",)),
    "template": Noun("See the templates that shape new indices.", ("template",)),
    "transcript": Noun("Read past conversations with the agent.", commands=("transcript",)),
    "history": Noun("List the changes made through eskit.", commands=("history",), has_verbs=False),
    "undo": Noun("Reverse a change.", commands=("history",), has_verbs=False),
    "resume": Noun("Finish a change that stopped midway.", commands=("history",), has_verbs=False),
    "cache": Noun("Keep a local copy of a cluster's state.", ("cache",), ("export",)),
    "mcp": Noun("Serve the agent's tools to an MCP client.", commands=("mcp",), has_verbs=False),
    "completion": Noun("Set up shell completion.", commands=("completion_script",), has_verbs=False),
    "host": Noun("Add, check and choose clusters.", commands=("host",)),
}
