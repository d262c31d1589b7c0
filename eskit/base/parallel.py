"""Doing several slow things at once.

The threads are daemons: unlike those of concurrent.futures, they do not hold up the exit after Ctrl-C.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, as_completed, wait
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def _start(work: Callable[[T], R], items: Iterable[T], at_once: int) -> list[Future[R]]:
    jobs: SimpleQueue[tuple[T, Future[R]]] = SimpleQueue()
    futures: list[Future[R]] = []
    for item in items:
        futures.append(Future())
        jobs.put((item, futures[-1]))

    def serve() -> None:
        while True:
            try:
                item, future = jobs.get_nowait()
            except Empty:
                return
            try:
                future.set_result(work(item))
            except BaseException as error:
                future.set_exception(error)

    for _ in futures[:at_once]:
        Thread(target=serve, daemon=True).start()
    return futures


def in_parallel(work: Callable[[T], R], items: Iterable[T], at_once: int = 8) -> list[R]:
    """The results in order."""
    return [future.result() for future in _start(work, items, at_once)]


def as_they_finish(
    work: Callable[[T], R], items: Iterable[T], at_once: int, in_order_seconds: float
) -> Iterator[R]:
    """The results in order at first. After `in_order_seconds`, slow ones no longer hold up the rest."""
    deadline = time.monotonic() + in_order_seconds
    late = []
    for future in _start(work, items, at_once):
        if wait([future], max(deadline - time.monotonic(), 0)).done:
            yield future.result()
        else:
            late.append(future)
    yield from (future.result() for future in as_completed(late))
