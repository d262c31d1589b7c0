"""The first words of the command line. Listing them here lets eskit start without importing any command."""

from typing import NamedTuple


class Noun(NamedTuple):
    summary: str
    order: str = ""  # the verbs that come first in lists; any others follow by the alphabet
    has_verbs: bool = True
    at_terminal: bool = False  # its commands are for a person at the command line, and are no operations


NOUNS = {
    "ai": Noun("Ask the agent, in plain words.", has_verbs=False, at_terminal=True),
    "health": Noun("Find what is wrong, and why.", "report diff watch events checks wait fix"),
    "index": Noun(
        "List, inspect and change indices.",
        "list show top create delete open close set migrate merge reindex forcemerge retire refresh expiring "
        "rollover",
    ),
    "alias": Noun("List, move and remove aliases.", "list set remove"),
    "shard": Noun("See where shards are, and get stuck ones assigned.", "list explain retry accept-loss"),
    "node": Noun(
        "Inspect nodes, and empty one or check it before a restart.", "list threads check drain undrain"
    ),
    "disk": Noun("See what fills the disks, and free space without losing data.", "usage free"),
    "task": Noun("Follow and cancel the server's long work.", "list show cancel wait"),
    "cluster": Noun(
        "Show and change settings, and keep definitions in git.", "settings set export diff apply"
    ),
    "snapshot": Noun(
        "Take, inspect and restore backups.",
        "list show coverage create delete restore verify prune policies run-policy",
    ),
    "repo": Noun("Manage the repositories that hold snapshots.", "list show create verify delete"),
    "lifecycle": Noun("See and restart the policies that age indices.", "list show explain start retry"),
    "stream": Noun("List data streams."),
    "template": Noun("See the templates that shape new indices."),
    "curator": Noun("Run the action files of Elastic's Curator."),
    "log": Noun("Sum up the servers' log files, and put their events in order.", "digest timeline"),
    "transcript": Noun("Read past conversations with the agent.", at_terminal=True),
    "history": Noun("List the changes made through eskit.", has_verbs=False),
    "undo": Noun("Reverse a change.", has_verbs=False),
    "resume": Noun("Finish a change that stopped midway.", has_verbs=False),
    "cache": Noun("Keep a local copy of a cluster's state.", "refresh status clear export"),
    "mcp": Noun("Serve the agent's tools to an MCP client.", has_verbs=False, at_terminal=True),
    "completion": Noun("Set up shell completion.", has_verbs=False, at_terminal=True),
    "host": Noun("Add, check and choose clusters.", "add list show use remove check trust", at_terminal=True),
}
