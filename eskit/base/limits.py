"""How large and how deep each input may be, and reading one within that. docs/limits.md has the table.

JSON is measured before it is parsed, since `{},` takes 3 bytes as text and 72 in memory.
"""

import io
import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol

from eskit.base.errors import EskitError, Oversized, UsageError

MB = 1024**2
CHUNK_BYTES = 256 * 1024
MOST_LINES = 1_000_000  # of a log or a text table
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

    def check_containers(self, containers: int, name: str) -> None:
        if containers > self.containers:
            raise self.exceeded(name, f"{self.containers:,} objects and lists")

    def check_lines(self, raw: bytes, name: str) -> None:
        if raw.count(b"\n") > MOST_LINES:
            raise self.exceeded(name, f"{MOST_LINES:,} lines")

    def check_json(self, raw: bytes, name: str) -> None:
        Meter(self, name).add_document(raw)

    def sized(self, chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
        """The chunks, until they add up to too much."""
        size = 0
        for chunk in chunks:
            size += len(chunk)
            self.check_size(size, name)
            yield chunk

    def measured(self, chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
        """As `sized`, for chunks of JSON, whose nesting and values count too."""
        meter = Meter(self, name)
        for chunk in chunks:
            meter.add(chunk)
            yield chunk

    def read(self, stream: Readable, name: str) -> bytes:
        return joined(self.sized(chunks_of(stream), name))

    def read_json(self, stream: Readable, name: str) -> bytes:
        """Bytes that are safe to hand to a JSON parser."""
        return joined(self.measured(chunks_of(stream), name))

    def parse_json(self, text: str | bytes, name: str, **options: Any) -> Any:
        """`json.loads`, which raises ValueError for what is not JSON."""
        self.check_json(text.encode(errors="replace") if isinstance(text, str) else text, name)
        return json.loads(text, **options)


def timed(chunks: Iterable[bytes], seconds: float, late: EskitError) -> Iterator[bytes]:
    """The chunks, until one comes after the time is up."""
    deadline = time.monotonic() + seconds
    for chunk in chunks:
        if time.monotonic() > deadline:
            raise late
        yield chunk


def chunks_of(stream: Readable) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk


def joined(chunks: Iterable[bytes]) -> bytes:
    """Unlike `b"".join`, this holds the bytes once, and lets go of them after an error."""
    with io.BytesIO() as whole:
        whole.writelines(chunks)
        return whole.getvalue()


class Meter:
    """Holds JSON to a limit by counting its punctuation outside strings, a chunk at a time."""

    def __init__(self, limit: Limit, name: str) -> None:
        self._limit = limit
        self._name = name
        self._size = 0
        self._commas = 0
        self._containers = 0
        self._start_document()

    def _start_document(self) -> None:
        self._depth = 0
        self._in_string = False
        self._open_escape = b""

    def add_document(self, raw: bytes) -> None:
        """Add a document to the totals. Its nesting starts afresh, even if the last one was cut short."""
        self._start_document()
        for start in range(0, len(raw), CHUNK_BYTES):
            self.add(raw[start : start + CHUNK_BYTES])

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._limit.check_size(self._size, self._name)
        marks = self._outside_strings(self._without_escapes(chunk))
        steps = marks.translate(_STEPS, b",")
        opened = steps.count(1)
        self._commas += len(marks) - len(steps)
        self._containers += opened
        depths = accumulate(memoryview(steps).cast("b"), initial=self._depth)
        self._limit.check_depth(max(depths), self._name)
        self._limit.check_values(self._commas + self._containers, self._name)
        self._limit.check_containers(self._containers, self._name)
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


CONFIG = Limit(1 * MB, 32, UsageError, "Check that this is eskit's config; config.example.toml shows one.")
SECRET = Limit(1 * MB, 0, UsageError, "Pipe the secret in alone, on one line.")
USER_FILE = Limit(16 * MB, 100, UsageError, "Check that this is the file that you meant.", 1_000_000)
ACTION_FILE = Limit(1 * MB, 40, UsageError, "Check that this is an action file of Curator.", 100_000)
ARGUMENT = Limit(4 * MB, 100, UsageError, "Give a shorter or flatter value.", 200_000)
REPLY = Limit(512 * MB, 200, Oversized, "Check that the url leads to Elasticsearch, or name fewer indices.")
MEMBER = Limit(512 * MB, 200, EskitError, "Ask for another copy, or read from the live host.")
MODEL_REPLY = Limit(
    16 * MB, 200, Oversized, "Check base_url under [ai], and any proxy in between.", 1_000_000
)
# Deeper than any of the above, so that what eskit has accepted can be stored and read again.
STORED = Limit(256 * MB, 250, EskitError, "Move it out of its folder.")
