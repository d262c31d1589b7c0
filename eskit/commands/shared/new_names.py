"""Whether a new index can have a name."""

import re

from eskit.base.errors import Refused, UsageError
from eskit.cluster.inference.unseen import GRANT, is_unseen
from eskit.cluster.model.indices import read_aliases, read_indices, read_streams
from eskit.cluster.readers.reader import Reader


def check_new_name(cluster: Reader, name: str, inherited: bool = False) -> None:
    """Refuse a name that an index cannot have, or that something has already.

    The server accepts tabs and line breaks. They are a slip, unless the name is inherited from a snapshot.
    """
    rules = {
        "must not be empty": not name,
        "must be lower case": name != name.lower(),
        "must not start with -, _ or +": name[:1] in ("-", "_", "+"),
        'must not hold a space or any of \\ / * ? " < > | , # :': re.search(r'[ \\/*?"<>|,#:]', name),
        "must not hold a tab or a line break": not inherited and re.search(r"\s", name),
        "must be at most 255 bytes long": len(name.encode(errors="replace")) > 255,
    }
    if broken := next((rule for rule, is_broken in rules.items() if is_broken), None):
        raise UsageError(f"'{name}' cannot be the name of an index: it {broken}.", "Choose another name.")
    if holder := holder_of(cluster, name):
        raise Refused(f"There is already {holder} named {name}.", "Choose another name.")


def holder_of(cluster: Reader, name: str) -> str | None:
    """What has this name. Indices, aliases and data streams share one set of names."""
    if name in read_indices(cluster):
        return "an index"
    if name in read_aliases(cluster):
        return "an alias"
    if is_unseen(cluster, name):
        raise Refused(f"There is already an index named {name}, which the account may not see.", GRANT)
    return "a data stream" if name in read_streams(cluster) else None
