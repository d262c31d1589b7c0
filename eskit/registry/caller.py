"""The front end that runs an operation: the hosts that it reaches, and how it asks and tells a person."""

from collections.abc import Callable, Container
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from eskit.cluster.readers.opening import open_reader
from eskit.cluster.readers.reader import Reader
from eskit.config import Host

if TYPE_CHECKING:  # a read starts faster without the gate
    from eskit.changes.gate import Approver
    from eskit.changes.waiting import WaitOptions


@dataclass(frozen=True)
class Caller:
    front_end: str  # cli, ai, mcp or python, as the history stores it
    host: str | None  # as it was named; None is the default host
    find_host: Callable[[str | None], Host]
    approve: "Approver"
    waiting: "Callable[[], AbstractContextManager[WaitOptions]]"
    warn: Callable[[str], None]
    announce: Callable[[Any], None] = lambda event: None  # told of each part of a job of several changes
    known_hosts: Container[str] | None = None  # those of which it may learn; None is all
    cached: bool = False
    dry_run: bool = False
    unattended: bool = False  # `approve` agrees without anybody reading the plan
    direct: bool = False  # a person or their program calls, and no model; only then may a local command run
    find_hosts: Callable[[], list[Host]] | None = None  # where several were named

    def hosts(self) -> list[Host]:
        return self.find_hosts() if self.find_hosts else [self.find_host(self.host)]

    def open_reader(self) -> Reader:
        return open_reader(self.find_host(self.host), self.cached)

    def may_know_of(self, host: str) -> bool:
        return self.known_hosts is None or host in self.known_hosts

    def pass_on_notices(self, reader: Reader) -> None:
        for notice in (*reader.notices, *reader.gaps):
            self.warn(notice)
