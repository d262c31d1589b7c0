"""A request that changes a cluster, with names that can stand for nothing but themselves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from eskit.base.errors import Refused

# Servers take request lines of 4,096 bytes. The rest is left for a path prefix and the query.
BATCH_BYTES = 3000
NO_INDEX = ["-*"]  # in a snapshot's or a restore's body, where an empty list would mean all


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: dict[str, Any] | None = None


def exact(names: str | Iterable[str]) -> list[str]:
    """The names, provided that a server can read them as nothing but themselves."""
    names = [names] if isinstance(names, str) else list(names)
    for name in names or [""]:
        ambiguous = name in ("", ".", "..", "_all") or name != name.strip() or name.startswith("<")
        if ambiguous or "*" in name or "," in name or (name[0] == "-" and len(names) > 1):
            message = f"'{name}' is not an exact name: the server could take it for others, or for all."
            raise Refused(message, "Give a name with no * or comma in it.")
    return names


def path(template: str, *names: str | Iterable[str]) -> str:
    """Fill each `{}` of a write's path with one exact name, or a list of them."""
    return template.format(*(",".join(quote(name, safe="") for name in exact(part)) for part in names))


def batches(names: Iterable[str]) -> Iterator[list[str]]:
    """The names in lists that each fit a request line."""
    batch: list[str] = []
    size = 0
    for name in names:
        length = len(quote(name, safe="")) + 1
        if batch and size + length > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(name)
        size += length
    if batch:
        yield batch
