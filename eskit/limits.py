"""How large and how deep each input may be, and reading one within that. docs/limits.md has the table.

JSON is measured before it is parsed, since `{},` takes 3 bytes as text and 72 in memory.
"""

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol

from eskit.errors import EskitError, Oversized, UsageError

MB = 1024**2
CHUNK_BYTES = 256 * 1024
_NOT_PUNCTUATION = bytes(set(range(256)) - set(b'"[]{},'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # as signed bytes, 1 and -1


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(frozen=True)
class Limit:
    """In each method, `name` is the subject of the error: a path, or "The reply of host prod"."""

    size: int  # in bytes, unpacked
    depth: int
    error: type[EskitError]
    hint: str
    values: int = 15_000_000
    containers: int = 5_000_000  # those of the values that are objects or lists

    def exceeded(self, name: str, what: str) -> EskitError:
        return self.error(f"{name} is over the limit of {what}.", self.hint)

    def check_size(self, size: int, name: str) -> None:
        if size > self.size:
            raise self.exceeded(name, f"{self.size / MB:g} MB")

    def check_depth(self, depth: int, name: str) -> None:
        if depth > self.depth:
            raise self.exceeded(name, f"{self.depth} levels of nesting")

    def check_values(self, values: int, name: str) -> None:
        if values > self.values:
            raise self.exceeded(name, f"{self.values:,} values")

    def sized(self, chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
        """The chunks, until they add up to too much."""
        size = 0
        for chunk in chunks:
            size += len(chunk)
            self.check_size(size, name)
            yield chunk

    def measured(self, chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
        """As `sized`, for chunks of JSON, whose nesting and values count too."""
        shape = _Shape()
        for chunk in self.sized(chunks, name):
            shape.add(chunk)
            self.check_depth(shape.deepest, name)
            self.check_values(shape.commas + shape.containers, name)
            if shape.containers > self.containers:
                raise self.exceeded(name, f"{self.containers:,} objects and lists")
            yield chunk

    def read(self, stream: Readable, name: str) -> bytes:
        return joined(self.sized(chunks_of(stream), name))

    def read_json(self, stream: Readable, name: str) -> bytes:
        """Bytes that are safe to hand to a JSON parser."""
        return joined(self.measured(chunks_of(stream), name))

    def parse_json(self, text: str | bytes, name: str, **options: Any) -> Any:
        """`json.loads`, which raises ValueError for what is not JSON."""
        raw = text.encode(errors="replace") if isinstance(text, str) else text
        for _ in self.measured(chunks_of(io.BytesIO(raw)), name):
            pass
        return json.loads(text, **options)


def chunks_of(stream: Readable) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk


def joined(chunks: Iterable[bytes]) -> bytes:
    """Unlike `b"".join`, this holds the bytes once, and lets go of them after an error."""
    with io.BytesIO() as whole:
        whole.writelines(chunks)
        return whole.getvalue()


class _Shape:
    """Counts JSON's punctuation outside strings, a chunk at a time, with no loop over its bytes in Python."""

    def __init__(self) -> None:
        self.commas = 0
        self.containers = 0
        self.deepest = 0
        self._depth = 0
        self._in_string = False
        self._open_escape = b""

    def add(self, chunk: bytes) -> None:
        marks = self._outside_strings(self._without_escapes(chunk))
        self.commas += marks.count(b",")
        steps = marks.translate(_STEPS, b",")
        opened = steps.count(1)
        self.containers += opened
        depths = accumulate(memoryview(steps).cast("b"), initial=self._depth)
        self.deepest = max(self.deepest, max(depths))
        self._depth += opened - (len(steps) - opened)

    def _without_escapes(self, chunk: bytes) -> bytes:
        chunk = self._open_escape + chunk
        if b"\\" in chunk:
            chunk = chunk.replace(b"\\\\", b"").replace(b'\\"', b"")
        self._open_escape = b"\\" if chunk.endswith(b"\\") else b""
        return chunk

    def _outside_strings(self, chunk: bytes) -> bytes:
        # Most strings hold no punctuation. Dropping their quotes in pairs leaves few parts.
        parts = chunk.translate(None, _NOT_PUNCTUATION).replace(b'""', b"").split(b'"')
        outside = parts[1::2] if self._in_string else parts[::2]
        if len(parts) % 2 == 0:
            self._in_string = not self._in_string
        return b"".join(outside)


CONFIG = Limit(1 * MB, 16, UsageError, "Check that this is eskit's config; config.example.toml shows one.")
USER_FILE = Limit(16 * MB, 100, UsageError, "Check that this is the file that you meant.", 1_000_000)
ARGUMENT = Limit(1 * MB, 100, UsageError, "Give a shorter or flatter value.")
REPLY = Limit(
    512 * MB,
    200,
    Oversized,
    "Check that the url leads to Elasticsearch or OpenSearch, or name fewer indices.",
)
# Deeper than any of the above, so that what eskit has accepted can be stored and read again.
STORED = Limit(512 * MB, 250, EskitError, "Move it out of its folder.")
MEMBER = Limit(512 * MB, 200, EskitError, "Ask for another copy, or read from the live host.")
