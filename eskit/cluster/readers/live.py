"""Reading from a live host."""

import json
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from eskit.base.errors import EskitError, Oversized, ServerError, Unreachable
from eskit.base.parallel import in_parallel
from eskit.base.secrets import mask
from eskit.cluster.model.system_indices import read_system_indices
from eskit.cluster.readers.reader import R, Reader, T
from eskit.cluster.readers.sources import METADATA_BLOCK, SOURCES, Source
from eskit.cluster.transport.replies import Rejected, TimedOut, decode, failure
from eskit.config import Host

if TYPE_CHECKING:
    from eskit.cluster.transport.failover import Connections

RETRY_PAUSES = (0.2, 0.8)
MOST_SKIPPED = 60  # more names may not fit the request line


class LiveReader(Reader):
    live = True

    def __init__(self, host: Host, now: datetime | None = None, first: "LiveReader | None" = None) -> None:
        super().__init__(host, now or datetime.now(UTC))
        self._first = first or self

    @property
    def connection(self) -> "Connections":
        """Made on first use, and shared with every later look."""
        from eskit.cluster.transport.failover import Connections

        return self._first.once("connection", lambda: Connections(self.host))

    def again(self, now: datetime | None = None) -> "LiveReader":
        return LiveReader(self.host, now, self._first)

    def as_first_planned(self, key: object, measure: Callable[[], T]) -> T:
        return self._first.once((self.now, key), measure)

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        return in_parallel(work, items)

    def get(self, source: str, *arguments: str) -> Any:
        reply = self.get_unmasked(source, *arguments)
        return mask(reply) if SOURCES[source].secrets else reply

    def get_unmasked(self, source: str, *arguments: str) -> Any:
        key, spec = (source, *arguments), SOURCES[source]
        self.fetched.setdefault(key, datetime.now(UTC))
        raw = self.once(key, lambda: self._fetch(spec, arguments))
        reply = raw.decode(errors="replace") if spec.shape is str else decode(self.host.name, raw)
        if not isinstance(reply, spec.shape):
            message = f"Host {self.host.name} answered, but not as Elasticsearch or OpenSearch would."
            raise Unreachable(message, "Check its url.")
        return reply

    def _fetch(self, spec: Source, arguments: tuple[str, ...]) -> bytes:
        body = json.dumps(spec.body(*arguments)).encode() if spec.body else None
        parts = [quote(argument, safe=",*") for argument in arguments]
        skipped = self._system_indices() if spec.skips_system else []
        try:
            return self._ask(spec, spec.path.format(*parts, all=_all_but(skipped) if skipped else ""), body)
        except ServerError as error:
            if "{all}" not in spec.path or error.kind != "cluster_block_exception":
                raise
        # One index with a metadata block fails a request for all of them.
        blocks = self.get("blocks").get("blocks", {}).get("indices", {})
        blocked = [name for name in blocks if METADATA_BLOCK in blocks[name]]
        return self._ask(spec, spec.path.format(*parts, all=_all_but([*skipped, *blocked])), body)

    def _system_indices(self) -> list[str]:
        try:
            return read_system_indices(self)[:MOST_SKIPPED]
        except EskitError:
            return []  # then they are read with the rest

    def _ask(self, spec: Source, target: str, body: bytes | None) -> bytes:
        pauses = iter(RETRY_PAUSES)
        while True:
            status = None
            try:
                status, raw = self.connection.read(spec.method, target, body, spec.costly)
                # A health request that names a missing index gets 408, with an ordinary body.
                if 200 <= status < 300 or (status == 408 and b'"timed_out"' in raw):
                    return raw
                raise failure(self.host.name, status, raw)
            except EskitError as error:
                pause = next(pauses, None)
                if pause is None or not _worth_repeating(error, status, spec):
                    raise
                time.sleep(pause)


def _all_but(names: list[str]) -> str:
    return "/*" + "".join(f",-{quote(name, safe='')}" for name in names)


def _worth_repeating(error: EskitError, status: int | None, spec: Source) -> bool:
    # After a tripped breaker or a proxy's timeout, repeating a costly read would add to the overload.
    if spec.costly and status in (429, 504):
        return False
    if isinstance(error, ServerError):
        return error.status == 429
    return isinstance(error, Unreachable) and not isinstance(error, Rejected | TimedOut | Oversized)
