"""Doing several slow things at once."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Iterable[T], at_once: int = 8) -> list[R]:
    """The results in order."""
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    # Unlike those of concurrent.futures, these threads do not hold up the exit after Ctrl-C.
    from multiprocessing.pool import ThreadPool

    with ThreadPool(min(at_once, len(items))) as pool:
        return pool.map(work, items, chunksize=1)
