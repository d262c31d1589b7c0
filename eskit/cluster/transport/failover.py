"""Choosing among a host's urls. One is used only after it has answered as the same cluster."""

import json
from contextlib import suppress

from eskit.base.errors import Unreachable
from eskit.cluster.transport.connection import Connection, HostAccess, NoReplyInTime
from eskit.cluster.transport.replies import LoginRejected, NotConnected, decode, failure
from eskit.cluster.transport.route import SharedAttempt
from eskit.config import Host


class Connections:
    def __init__(self, host: Host) -> None:
        self.host, access = host, HostAccess(host)
        self._all: list[Connection] = [Connection(access, url) for url in host.url]
        self._choosing = SharedAttempt[Connection]()
        self._place: int = 0  # of the url in use
        self._answers = False  # whether it has answered since it last failed
        self._uuid: str | None = None

    def read(self, method: str, target: str, body: bytes | None, costly: bool) -> tuple[int, bytes]:
        """Moves on from a url that is down, or silent. After any other failure, the next read does."""
        for _ in self._all[1:]:
            connection = self._choose()
            try:
                return self._through(connection, method, target, body, self.host.timeout)
            except NotConnected:
                continue
            except NoReplyInTime:
                if costly:
                    raise
        return self._through(self._choose(), method, target, body, self.host.timeout)

    def send(self, method: str, target: str, body: bytes | None, timeout: float) -> tuple[int, bytes]:
        """A write: once, to one url."""
        return self._through(self._choose(for_write=True), method, target, body, timeout)

    def _through(
        self, connection: Connection, method: str, target: str, body: bytes | None, timeout: float
    ) -> tuple[int, bytes]:
        status = None
        try:
            status, raw = connection.send(method, target, body, timeout)
            return status, raw
        finally:
            if status in (None, 502, 503, 504) and connection is self._all[self._place]:
                self._place = (self._place + 1) % len(self._all)
                self._answers = False

    def _choose(self, for_write: bool = False) -> Connection:
        if len(self._all) == 1:
            return self._all[0]
        return self._choosing(lambda: self._find(for_write))

    def _find(self, for_write: bool) -> Connection:
        start = self._place
        errors: dict[int, Unreachable] = {}
        if self._answers and not for_write:
            return self._all[start]
        for place in [*range(start, len(self._all)), *range(start)]:
            connection: Connection = self._all[place]
            try:
                self._require_same(connection, for_write)
            except LoginRejected:
                raise  # the same at every url, and more tries could lock the account
            except Unreachable as error:
                errors[place] = error
            else:
                self._place, self._answers = place, True
                return connection
        first = errors[0]
        if all(error.message == first.message for error in errors.values()):
            said = first.message
        else:
            said = " ".join(f"({place + 1}) {errors[place].message}" for place in sorted(errors))
        stage = first.stage if isinstance(first, NotConnected) else "connection"
        raise NotConnected(stage, f"None of the {len(errors)} urls can be used. {said}", first.hint)

    def _require_same(self, connection: Connection, for_write: bool) -> None:
        name = self.host.name
        status, raw = connection.send("GET", "/", None, self.host.timeout)
        if status == 200:
            decode(name, raw)
        else:
            error = failure(name, status, raw)
            if isinstance(error, Unreachable):
                raise error
        uuid = _uuid_in(raw)
        self._uuid = self._uuid or uuid
        # An account that may not read `/` still gets its reads.
        if uuid != self._uuid and (uuid or for_write):
            message = f"A url of host {name} does not answer as the same cluster as the others."
            raise NotConnected("connection", message, f"Run `eskit host check {name}`.")


def _uuid_in(raw: bytes) -> str | None:
    with suppress(ValueError, LookupError, TypeError):
        uuid = json.loads(raw)["cluster_uuid"]
        if uuid != "_na_":  # the cluster has not formed yet
            return str(uuid)
    return None
