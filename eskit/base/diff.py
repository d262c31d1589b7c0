"""What differs between before and after, as rows that a plan can carry."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from eskit.base.secrets import mask

Entries = Mapping[tuple[str, str], Any]  # values by kind and name, such as ("field", "user.id")


@dataclass(frozen=True)
class Difference:
    kind: str
    name: str
    change: Literal["removed", "changed", "added"]
    before: Any
    after: Any


def compare(before: Entries, after: Entries) -> list[Difference]:
    """Removals first, then changes, then additions. Values are compared whole, and returned masked."""
    removed, changed, added = [], [], []
    for key in sorted(before.keys() | after.keys()):
        kind, name = key
        old = mask({name: before.get(key)})[name]
        new = mask({name: after.get(key)})[name]
        if key not in after:
            removed.append(Difference(kind, name, "removed", old, None))
        elif key not in before:
            added.append(Difference(kind, name, "added", None, new))
        elif before[key] != after[key]:
            changed.append(Difference(kind, name, "changed", old, new))
    return [*removed, *changed, *added]
