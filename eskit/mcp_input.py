"""An MCP client's messages, a line each, measured before the SDK parses them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from pydantic_core import from_json

from eskit.base import limits
from eskit.base.errors import EskitError

HEAD_BYTES = 150  # room for the id, and too little to nest deeply


@dataclass(frozen=True)
class Oversize:
    error: EskitError
    id: int | str | None  # None unless the message starts with it


def messages(stream: BinaryIO) -> Iterator[str | Oversize]:
    while line := stream.readline(limits.ARGUMENT.size + 1):
        try:
            limits.ARGUMENT.check_json(line, "The message")
        except EskitError as error:
            yield Oversize(error, _id_in(line[:HEAD_BYTES]))
            while line and not line.endswith(b"\n"):
                line = stream.readline(limits.CHUNK_BYTES)
        else:
            yield line.decode(errors="replace")


def _id_in(head: bytes) -> int | str | None:
    try:
        id = from_json(head, allow_partial=True)["id"]
    except (ValueError, KeyError, TypeError):
        return None
    return id if isinstance(id, int | str) else None
