"""Circuit breakers and rejected work."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated

from eskit.base.text import count, some
from eskit.base.units import parse_size, show_duration, show_size
from eskit.cluster.model.counters import Counter, read_counters
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.settings import ClusterSettings, Setting
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding, Severity
from eskit.health.fixes import lift, node_file_advice

Counters = Annotated[list[Counter], read_counters]

ASSUMED_HEAP = 1024**3
# By the name in the statistics: the settings' prefix, then the default and the least workable share of the heap.
_BREAKERS = {
    "parent": ("indices.breaker.total", 0.95, 0.5),
    "fielddata": ("indices.breaker.fielddata", 0.4, 0.02),
    "request": ("indices.breaker.request", 0.6, 0.02),
    "inflight_requests": ("network.breaker.inflight_requests", 1.0, 0.02),
    "accounting": ("indices.breaker.accounting", 1.0, 0.02),
}
_FAILS = {
    "parent": "Any request can fail",
    "fielddata": "Sorts and aggregations on text fields fail",
    "request": "Aggregations fail",
}


def _breaker_name(name: str) -> str:
    return name.replace("in_flight", "inflight")


def _too_tight(name: str, settings: ClusterSettings, heap: int, has_tripped: bool) -> Setting | None:
    """The override that leaves a breaker too little room for ordinary work."""
    prefix, usual, least = _BREAKERS[name]
    limit = settings.get(f"{prefix}.limit")
    overhead = settings.get(f"{prefix}.overhead")
    share = usual
    text = str(limit.value)
    if limit.origin != "default" and not text.startswith("-"):
        share = float(text[:-1]) / 100 if text.endswith("%") else parse_size(text) / heap
    if has_tripped:
        least = max(least, usual / 4)
    if share < least:
        return limit
    return overhead if overhead.origin != "default" and share < least * float(overhead.value) else None


def _smallest_heap(nodes: list[Node] | None) -> int:
    heaps = [node.stats.get("jvm", {}).get("mem", {}).get("heap_max_in_bytes") for node in nodes or ()]
    return min(filter(None, heaps), default=ASSUMED_HEAP)


@check(
    "breaker limits",
    {
        "pressure.breaker-limit": "A circuit breaker's limit or overhead is overridden so that it allows under 2% of "
        "the heap (50% for the parent); or under a quarter of its default, and it has tripped."
    },
)
def breaker_limits(
    settings: facts.ClusterSettings, nodes: facts.Nodes | None = None, counters: Counters | None = None
) -> Iterator[Finding]:
    heap = _smallest_heap(nodes)
    for name, (_, usual, _) in _BREAKERS.items():
        trips = sum(c.total for c in counters or () if c.kind == "breaker" and _breaker_name(c.name) == name)
        if setting := _too_tight(name, settings, heap, bool(trips)):
            default = f"{usual:.0%}" if setting.key.endswith("limit") else "1.0"
            yield Finding(
                "pressure.breaker-limit",
                "critical" if trips else "warning",
                f'{_FAILS.get(name, "Requests fail")} with "Data too large"',
                f"{setting}, on a heap of {show_size(heap)}. The {name} breaker has tripped {count(trips, 'time')}.",
                [setting.key],
                {setting.key: setting.value, "heap_bytes": heap, "tripped": trips},
                lift(setting, settings, default),
                node_file_advice(setting),
            )


@check(
    "rejected work",
    {
        "pressure.breaker": "A breaker trips between two samples a second apart. One that has only tripped since "
        "the node started is info.",
        "pressure.rejections": "The same, for work that a thread pool or the indexing memory limit rejects.",
    },
)
def rejected_work(
    counters: Counters, settings: facts.ClusterSettings | None = None, nodes: facts.Nodes | None = None
) -> Iterator[Finding]:
    alike: dict[tuple[str, str], list[Counter]] = defaultdict(list)
    for counter in counters:
        alike[counter.kind, _breaker_name(counter.name)].append(counter)
    for (kind, name), group in alike.items():
        if (
            kind == "breaker"
            and settings
            and name in _BREAKERS
            and _too_tight(name, settings, _smallest_heap(nodes), True)
        ):
            continue  # the limit is the cause, and has its own finding
        rising = [counter for counter in group if counter.rise]
        names = [counter.node for counter in rising or group]
        what, prefix = _label_and_setting_prefix(kind, name)
        total = count(sum(counter.total for counter in group), "request")
        severity: Severity = "warning" if rising else "info"
        if rising:
            summary = f"{what} is rejecting requests on {some(names)}"
            cause = f"{_rise(rising)}; {total} since start-up."
        else:
            summary = f"{what} has rejected {total} since start-up"
            one_sample = any(counter.rise is None for counter in group)
            cause = (
                "One sample cannot tell whether it still does." if one_sample else "It is not doing so now."
            )
        limits = [str(one) for one in (settings.under(prefix) if settings else ()) if one.origin != "default"]
        yield Finding(
            "pressure.breaker" if kind == "breaker" else "pressure.rejections",
            severity,
            summary,
            " ".join([cause, *(f"{limit}." for limit in limits)]),
            names,
            {counter.node: {"total": counter.total, "rise": counter.rise} for counter in group},
            advice="`eskit index top`, `eskit task list` and `eskit node threads` show where the load comes from. "
            "Slow the clients down, or add nodes."
            if rising
            else "",
        )


def _rise(rising: list[Counter]) -> str:
    more, seconds = sum(counter.rise or 0 for counter in rising), rising[0].seconds
    if not seconds:
        return f"{more:,} more within a second"
    return f"{more:,} more in {show_duration(timedelta(seconds=max(seconds, 1)))} ({more / seconds:,.2f} a second)"


def _label_and_setting_prefix(kind: str, name: str) -> tuple[str, str]:
    if name == "indexing_pressure":
        return "The indexing memory limit", "indexing_pressure."
    label = f"The {name} breaker" if kind == "breaker" else f"The {name} thread pool"
    if kind == "breaker" and name in _BREAKERS:
        return label, _BREAKERS[name][0]
    return label, f"thread_pool.{name}."
