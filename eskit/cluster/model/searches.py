"""The searches that run on slow indices: some caught as tasks, and all counted by their type of query."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from eskit.base.errors import EskitError
from eskit.base.text import matcher, one_line
from eskit.cluster.inference.query_costs import Cost, costs_of
from eskit.cluster.model import counters
from eskit.cluster.model.allocation import MOST_EXPLANATIONS, read_unassigned
from eskit.cluster.model.indices import read_groups, read_indices
from eskit.cluster.model.load import read_load
from eskit.cluster.model.shard_counts import Counts
from eskit.cluster.readers.reader import ODD_DATA, Reader, optional, parser

LEAST_MS, DOCS_PER_MS, SLOW_MS, LEAST_SEARCHES = 1.5, 20_000, 500, 5
_DESCRIPTION = re.compile(r"indices\[(.*?)\], .*?source\[(\{.*\})\]", re.DOTALL)
_SAMPLES = ("searches_first", "searches_second", "searches_third")


@dataclass(frozen=True)
class SlowIndex:
    name: str
    docs: int  # in a shard
    rise: Counts
    total: Counts


@dataclass(frozen=True)
class RunningSearch:
    indices: set[str]  # of the slow ones
    costs: set[Cost]
    client: str | None  # its X-Opaque-Id
    seconds: float


@dataclass(frozen=True)
class Searches:
    caught: list[RunningSearch]
    counted: int  # in the whole cluster, while it was watched. 0 if the server does not count them.
    uses: Counter[str]  # how many of those had each type of query, or section such as aggs


@parser
def read_slow_indices(reader: Reader) -> list[SlowIndex]:
    """Those that are being searched, and slowly for their size. The one that takes most time comes first."""
    slow = []
    for name, load in read_load(reader).indices.items():
        if not load.rise:
            continue
        index = read_indices(reader)[name]
        docs = (index.docs or 0) // (index.primaries or 1)
        rise, total = load.rise.on_all, load.total.on_all
        is_slow = rise.search_ms >= min(SLOW_MS, max(LEAST_MS, docs / DOCS_PER_MS))
        if is_slow and rise.searches and total.searches + rise.searches >= LEAST_SEARCHES:
            slow.append(SlowIndex(name, docs, rise, total))
    return sorted(slow, key=lambda index: -index.rise.query_ms - index.rise.fetch_ms)


@parser
def read_searches(reader: Reader) -> Searches:
    """It sends no request unless some index is slow."""
    slow = [index.name for index in read_slow_indices(reader)]
    if not slow:
        return Searches([], 0, Counter())
    if len(optional(read_unassigned, reader) or ()) > MOST_EXPLANATIONS // 2:
        reader.notices.append(
            "Slow searches were not watched: this report's requests went to unassigned shards."
        )
        return Searches([], 0, Counter())
    before = optional(_read_query_usage, reader, "search_usage")
    tasks: dict[str, Any] = {}
    with suppress(EskitError):  # the check of long tasks says so
        tasks |= _read_search_tasks(reader, "tasks_doing", "*")
    for source in _SAMPLES:
        reader.pause(counters.SAMPLE_SECONDS / len(_SAMPLES))
        tasks |= optional(_read_search_tasks, reader, source) or {}
    after = optional(_read_query_usage, reader, "search_usage_again") if before else None
    uses = after - before if before and after else Counter()
    caught = [_running(reader, task, slow) for task in tasks.values()]
    return Searches([search for search in caught if search], uses.pop("", 0), uses)


@parser
def _read_query_usage(reader: Reader, source: str) -> Counter[str]:
    """The number of all searches is under ''."""
    usage = reader.get(source).get("indices", {}).get("search", {})
    counts = {"": usage.get("total", 0)} | usage.get("queries", {}) | usage.get("sections", {})
    return +Counter({name: int(count) for name, count in counts.items()})


@parser
def _read_search_tasks(reader: Reader, source: str, *arguments: str) -> dict[str, Any]:
    return {
        id: task
        for node in reader.get(source, *arguments).get("nodes", {}).values()
        for id, task in node["tasks"].items()
        if task["action"] == "indices:data/read/search"
    }


def _running(reader: Reader, task: dict[str, Any], slow: list[str]) -> RunningSearch | None:
    found = _DESCRIPTION.match(task.get("description", ""))
    if not found:
        return None
    try:
        costs = costs_of(json.loads(found[2]))
    except (*ODD_DATA, RecursionError):
        return None  # cut short, or changed by masking
    client = task.get("headers", {}).get("X-Opaque-Id")
    return RunningSearch(
        indices=_read_searched(reader, found[1]).intersection(slow),
        costs=costs,
        client=one_line(client, 80) if client else None,
        seconds=task.get("running_time_in_nanos", 0) / 1e9,
    )


@parser
def _read_searched(reader: Reader, target: str) -> set[str]:
    """The indices behind a search's names, patterns, aliases and data streams."""
    matches = matcher(["*"] if target in ("", "_all") else target.split(",")).match
    searched = set(filter(matches, read_load(reader).indices))
    for name, members in read_groups(reader).items():
        if matches(name):
            searched.update(members)
    return searched
