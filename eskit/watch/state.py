"""What a watch remembers of a host, so that a restart repeats no alert and loses no message."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter

from eskit.base import files
from eskit.base.data import to_json
from eskit.base.errors import EskitError
from eskit.cluster.model.counters import Sample
from eskit.watch.events import Event
from eskit.watch.tracker import Tracked

FORMAT = 1


class Damaged(EskitError):
    """A file of the watch cannot be read."""


@dataclass
class State:
    version: int = FORMAT
    cluster_uuid: str | None = None
    tracked: list[Tracked] = field(default_factory=list)
    posted: list[str] = field(default_factory=list)  # the keys of the open findings that a webhook got
    outbox: list[Event] = field(default_factory=list)
    counters: Sample | None = None
    watched: list[tuple[datetime, datetime]] = field(default_factory=list)  # from when to when


def folder_of(host: str) -> Path:
    return files.state_dir() / "watch" / host


def load(host: str) -> State:
    path = folder_of(host) / "state.json"
    try:
        with path.open("rb") as file:
            record = files.read_stored(file, path)
        files.check_format(path, record["version"], FORMAT)
        return TypeAdapter(State).validate_python(record)
    except (FileNotFoundError, NotADirectoryError):
        return State()
    except (OSError, ValueError, KeyError, TypeError):
        raise Damaged(f"{path} is damaged or unreadable.") from None


class StateFile:
    """One watch of a host has the file. Any other works from a copy, and takes over when that one ends."""

    def __init__(self, host: str, warn: Callable[[str], None]) -> None:
        from filelock import FileLock

        self._host, self._warn = host, warn
        self._path = folder_of(host) / "state.json"
        self._lock = FileLock(self._path.with_name(".state.json.lock"), timeout=0, thread_local=False)

    @property
    def is_mine(self) -> bool:
        return self._lock.is_locked

    def open(self) -> State:
        try:
            if not self._take():
                self._warn(
                    f"Another watch has host {self._host}. Until it ends, this one stores and records nothing."
                )
        except OSError as error:
            self._warn(f"Cannot write {self._path}: {error.strerror}. A restart will repeat alerts.")
        state = self._load()
        if not self.is_mine:
            state.outbox.clear()  # the other watch delivers those
        return state

    def take_over(self, state: State) -> None:
        try:
            if self.is_mine or not self._take():
                return
        except OSError:
            return  # `open` has said so
        # The record and the other watch's messages speak of its findings, so those are the ones to go on with.
        left = self._load()
        state.tracked, state.posted, state.watched = left.tracked, left.posted, left.watched
        state.outbox[:0] = left.outbox

    def save(self, state: State) -> None:
        if self.is_mine:
            with files.replacing(self._path) as file:
                file.write(to_json(state).encode())

    def close(self) -> None:
        self._lock.release()

    def _take(self) -> bool:
        from filelock import Timeout

        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            return False
        return True

    def _load(self) -> State:
        try:
            return load(self._host)
        except Damaged as error:
            self._warn(f"{error.message} The watch starts afresh, and raises open findings again.")
            return State()
