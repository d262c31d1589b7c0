"""Counters that run since a node started. Only two samples can tell whether one is still rising."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eskit.base.errors import EskitError
from eskit.cluster.model.nodes import read_nodes
from eskit.cluster.readers.reader import Reader, parser

SAMPLE_SECONDS = 1.0


@dataclass(frozen=True)
class Counter:
    node: str
    kind: str  # breaker, or pool
    name: str
    total: int
    rise: int | None  # between the two samples; None if there is no second one


def _counts(stats: dict[str, Any]) -> Iterator[tuple[tuple[str, str], int]]:
    for name, breaker in stats.get("breakers", {}).items():
        yield ("breaker", name), breaker.get("tripped", 0)
    for name, pool in stats.get("thread_pool", {}).items():
        yield ("pool", name), pool.get("rejected", 0)
    pressure = stats.get("indexing_pressure", {}).get("memory", {}).get("total", {})
    yield ("pool", "indexing_pressure"), sum(n for key, n in pressure.items() if key.endswith("_rejections"))


@parser
def read_counters(reader: Reader) -> list[Counter]:
    """The breaker trips and rejections that are not zero."""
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
