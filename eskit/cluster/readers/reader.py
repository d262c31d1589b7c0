"""The one way in which operations see a cluster, whether it is live or captured."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from eskit.base.errors import EskitError, NotAvailable
from eskit.config import Host

Key = tuple[str, ...]  # a source's name, then its arguments
P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
ODD_DATA = (LookupError, TypeError, ValueError, AttributeError, OverflowError)  # from picking a reply apart


class NotCollected(NotAvailable):
    """Bundles do not hold this. That says nothing about whether the server has it."""


class Reader(ABC):
    """One look at a cluster: each thing is read when first needed, and then stays as it was."""

    live = False
    masks = True
    only_explained: tuple[str, int, bool] | None = None  # a bundle explains one shard, of its own choosing

    def __init__(self, host: Host, now: datetime) -> None:
        self.host = host
        self.now = now  # ages count from here: for a capture, the time at which it was taken
        self.notices: list[str] = []  # what a person must know about this data, such as its age
        self.unread: dict[str, str] = {}  # what a result had to do without, by the message of the error
        self.fetched: dict[Key, datetime] = {}  # what was asked for, and when it was read
        self._memo: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}

    @abstractmethod
    def get(self, source: str, *arguments: str) -> Any:
        """The reply for one of `SOURCES`, secrets masked."""

    def get_unmasked(self, source: str, *arguments: str) -> Any:
        """For `unmasked.py` alone."""
        return self.get(source, *arguments)

    @property
    def gaps(self) -> list[str]:
        """A sentence for each thing that could not be read, so that nobody takes it for absent."""
        return sorted(f"Could not read {what}. {why}" for why, what in self.unread.items())

    @property
    def failures(self) -> list[EskitError]:
        """Of all that was read so far."""
        return [result for result in list(self._memo.values()) if isinstance(result, EskitError)]

    def error_of(self, key: Key) -> EskitError | None:
        try:
            self.get(*key)
        except EskitError as error:
            return error
        return None

    def again(self, now: datetime | None = None) -> "Reader":
        """A new look at the same cluster."""
        return self

    def as_first_planned(self, key: object, measure: Callable[[], T]) -> T:
        """Measure a changing value once. The gate plans twice, and both plans must hold the same request."""
        return measure()

    def pause(self, seconds: float) -> None:
        """Wait between two samples. A capture holds both already, so it does not wait."""
        if self.live:
            time.sleep(seconds)

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Do some reading for each item; in parallel, where that helps."""
        return [work(item) for item in items]

    def once(self, key: object, make: Callable[[], T]) -> T:
        """What `make` returned or raised the first time."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._memo:
                try:
                    self._memo[key] = make()
                except EskitError as error:
                    self._memo[key] = error
        result: T = self._memo[key]
        if isinstance(result, EskitError):
            raise result
        return result


@contextmanager
def parsing(reader: Reader, what: str) -> Iterator[None]:
    """Around code that picks a reply apart."""
    try:
        yield
    except ODD_DATA as error:
        message = f"The reply of host {reader.host.name} about {what} has an unexpected form"
        origin = "the url, with its path, is that of" if reader.live else "the files are from"
        hint = f"Check that {origin} Elasticsearch 7.17 to 9, or OpenSearch 2 or 3."
        raise EskitError(f"{message} ({type(error).__name__}: {error}).", hint) from error


def _topic(read: Callable[..., Any]) -> str:
    name: str = getattr(read, "__name__", "a detail")
    return name.lstrip("_").removeprefix("read_").replace("_", " ")


def parser(parse: Callable[Concatenate[Reader, P], T]) -> Callable[Concatenate[Reader, P], T]:
    """Mark a function that turns replies into types: it runs once per reader, and fails in plain words."""

    @wraps(parse)
    def read(reader: Reader, /, *args: P.args, **kwargs: P.kwargs) -> T:
        def attempt() -> T:
            with parsing(reader, _topic(parse)):
                return parse(reader, *args, **kwargs)

        return reader.once((parse, args, *kwargs.items()), attempt)

    return read


def optional(
    read: Callable[Concatenate[Reader, P], T], reader: Reader, *a: P.args, **k: P.kwargs
) -> T | None:
    """What a parser gives, or None if that cannot be read. For details that a result can do without.

    The failure goes into the reader's `gaps`, which are shown beside every result and in every plan.
    """
    try:
        return read(reader, *a, **k)
    except NotAvailable:
        return None
    except EskitError as error:
        reader.unread.setdefault(error.message, _topic(read))
        return None


def number(value: str | int | None) -> int | None:
    """The `_cat` APIs write numbers as text, and unknown ones as null or nothing."""
    return None if value is None or value == "" else int(value)
