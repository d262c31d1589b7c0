"""`index migrate` as the fix of a finding."""

from collections.abc import Mapping
from typing import Any

from eskit.changes.plan import Call

MOST = 5  # each may copy an index


def migrations(arguments: Mapping[str, dict[str, Any]]) -> list[Call]:
    """For the first indices, each with its arguments. A data stream's and the server's own cannot be migrated."""
    names = [name for name in arguments if not name.startswith(".")]
    return [Call("index migrate", {"name": name, **arguments[name]}) for name in names[:MOST]]
