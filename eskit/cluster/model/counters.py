"""Counters that run since a node started. Only two samples can tell whether one is still rising."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eskit.base.errors import EskitError
from eskit.cluster.model.nodes import read_member_ids, read_nodes
from eskit.cluster.readers.reader import Reader, parser

SAMPLE_SECONDS = 1.0


@dataclass(frozen=True)
class Counter:
    node: str
    kind: str  # breaker, or pool
    name: str
    total: int
    rise: int | None  # between the two samples; None if there is no second one
    seconds: float | None = None  # between them, if the first is from an earlier look


@dataclass(frozen=True)
class Sample:
    at: float  # seconds since 1970
    counts: dict[str, dict[str, int]]  # those that are not zero: by node id, then by `kind name`


def compare_with(reader: Reader, earlier: Sample) -> None:
    """Have this reader count rises from an earlier look, and not between two samples of its own."""
    reader.once(Sample, lambda: earlier)


def _earlier(reader: Reader) -> Sample | None:
    return reader.once(Sample, lambda: None)


def _counts(stats: dict[str, Any]) -> Iterator[tuple[tuple[str, str], int]]:
    for name, breaker in stats.get("breakers", {}).items():
        yield ("breaker", name), breaker.get("tripped", 0)
    for name, pool in stats.get("thread_pool", {}).items():
        yield ("pool", name), pool.get("rejected", 0)
    pressure = stats.get("indexing_pressure", {}).get("memory", {}).get("total", {})
    yield ("pool", "indexing_pressure"), sum(n for key, n in pressure.items() if key.endswith("_rejections"))


@parser
def read_sample(reader: Reader) -> Sample:
    """A node that did not answer keeps its earlier counts."""
    earlier = _earlier(reader)
    counts = (
        {id: own for id, own in earlier.counts.items() if id in read_member_ids(reader)} if earlier else {}
    )
    for node in read_nodes(reader):
        if node.stats:
            counts[node.id] = {" ".join(key): total for key, total in _counts(node.stats) if total}
    return Sample(time.time(), counts)


def _risen_since(earlier: Sample, reader: Reader) -> Iterator[Counter]:
    seconds = read_sample(reader).at - earlier.at
    for node in read_nodes(reader):
        for key, total in _counts(node.stats):
            rise = None
            if node.id in earlier.counts:
                before = earlier.counts[node.id].get(" ".join(key), 0)
                rise = total - before if total >= before else total  # less, after a restart
            if total:
                yield Counter(node.name, *key, total, rise, seconds)


@parser
def read_counters(reader: Reader) -> list[Counter]:
    """The breaker trips and rejections that are not zero."""
    if earlier := _earlier(reader):
        return list(_risen_since(earlier, reader))
    first = {node.id: dict(_counts(node.stats)) for node in read_nodes(reader)}
    if not any(total for counts in first.values() for total in counts.values()):
        return []
    reader.pause(SAMPLE_SECONDS)
    try:
        second = {id: dict(_counts(stats)) for id, stats in reader.get("node_stats_again")["nodes"].items()}
    except EskitError:
        second = {}
    counters = []
    for node in read_nodes(reader):
        for key, before in first[node.id].items():
            after = second.get(node.id, {}).get(key)
            if before or after:
                rise = None if after is None else max(after - before, 0)
                counters.append(Counter(node.name, *key, after or before, rise))
    return counters
