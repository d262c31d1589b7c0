"""Whether an alias points where it should."""

from typing import Any

from eskit.cluster.indices import read_aliases
from eskit.cluster.reader import Reader
from eskit.outcomes import Reply, Verdict
from eskit.text import some


def has_members(reader: Reader, reply: Reply, alias: str, members: dict[str, dict[str, Any]]) -> Verdict:
    """These indices and no others, each with its filter, routing and write flag."""
    found = read_aliases(reader).get(alias)
    now = found.members if found else {}
    if differing := sorted(name for name in now | members if now.get(name) != members.get(name)):
        return Verdict("absent", f"Alias {alias} is not as expected on {some(differing)}.")
    return Verdict("done")
