"""Limits on a single request, set so low that ordinary ones fail."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from eskit.base.text import some
from eskit.base.units import parse_duration
from eskit.cluster.model.settings import ClusterSettings, Setting
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.fixes import lift, node_file_advice, set_on_indices

# The lowest value that passes for a deliberate guard, and what fails below it.
INDEX_FLOORS = {
    "index.max_result_window": (200, "Searches for a page of hits"),
    "index.max_inner_result_window": (10, "Searches with inner or top hits"),
    "index.max_rescore_window": (100, "Searches that rescore"),
    "index.max_terms_count": (1000, "Terms queries"),
    "index.max_docvalue_fields_search": (20, "Searches for doc value fields"),
    "index.max_script_fields": (4, "Searches with script fields"),
    "index.max_regex_length": (50, "Regexp queries"),
    "index.query.max_nested_depth": (2, "Nested queries"),
    "index.highlight.max_analyzed_offset": (10_000, "Searches that highlight"),
    "index.mapping.nested_objects.limit": (100, "Writes of nested objects"),
}
CLUSTER_FLOORS = {
    "search.max_buckets": (1000, "Aggregations"),
    "indices.query.bool.max_clause_count": (100, "Queries with many clauses"),
    "search.query.max_query_string_length": (500, "Query strings"),
    "script.max_size_in_bytes": (1000, "Scripts"),
}
SHARD_COUNT, EXPENSIVE = "action.search.shard_count.limit", "search.allow_expensive_queries"
FEWEST_SHARDS, FEWEST_COMPILATIONS, SHORTEST_TIMEOUT_MS = 100, 25, 100
SHORTEST_KEEP_ALIVE, LEAST_ADMITTED_PERCENT = timedelta(minutes=5), 50


def _too_low(cluster: ClusterSettings, shards: int) -> Iterator[tuple[Setting, str]]:
    for key, (floor, what) in (CLUSTER_FLOORS | {SHARD_COUNT: (shards, "Searches over many shards")}).items():
        setting = cluster.get(key, floor)
        if 0 <= int(setting.value) < floor:
            yield setting, what
    setting = cluster.get(EXPENSIVE)
    if setting.value == "false":
        yield setting, "Wildcard, prefix, regexp, fuzzy, script and joining queries"
    for key in ("search.default_search_timeout", "search.cancel_after_time_interval"):
        setting = cluster.get(key, "-1")
        value = setting.value.lower()
        shortest = timedelta(milliseconds=SHORTEST_TIMEOUT_MS)
        if value[0] != "-" and timedelta() < parse_duration(value) < shortest:
            yield setting, "Searches that take a moment"
    for key in ("search.max_keep_alive", "point_in_time.max_keep_alive"):
        setting = cluster.get(key, "24h")
        if parse_duration(setting.value.lower()) < SHORTEST_KEEP_ALIVE:
            yield setting, "Scrolls and points in time"
    if cluster.get("admission_control.transport.mode").value == "enforced":
        for setting in cluster.under("admission_control."):
            if setting.key.endswith("_usage.limit") and int(setting.value) < LEAST_ADMITTED_PERCENT:
                yield setting, "Requests under an ordinary load"
    for setting in cluster.under("script."):
        if setting.key.endswith("max_compilations_rate") and "/" in setting.value:
            number, period = setting.value.lower().split("/")
            if int(number) * timedelta(minutes=5) < FEWEST_COMPILATIONS * parse_duration(period):
                yield setting, "Requests with a new script"


_FLOORS = ", ".join(f"{key} {floor:,}" for key, (floor, _) in (INDEX_FLOORS | CLUSTER_FLOORS).items())


@check(
    "request limits",
    {
        "limits.requests": f"{EXPENSIVE} is off (info); {SHARD_COUNT} is below the shards of one index or alias, or of "
        f"all indices up to {FEWEST_SHARDS}; searches time out in under {SHORTEST_TIMEOUT_MS} ms; fewer than "
        f"{FEWEST_COMPILATIONS} scripts may compile in 5 minutes; a scroll may live under 5 minutes; "
        f"admission control rejects below {LEAST_ADMITTED_PERCENT}% load; or a limit is below its floor: {_FLOORS}."
    },
)
def request_limits(
    cluster: facts.ClusterSettings,
    indices: facts.Indices,
    settings: facts.IndexSettings,
    aliases: facts.Aliases | None = None,
) -> Iterator[Finding]:
    shards = {name: index.primaries or 0 for name, index in indices.items() if index.status != "close"}
    widths = [sum(shards.get(name, 0) for name in alias.members) for alias in (aliases or {}).values()]
    widest_search = max([min(sum(shards.values()), FEWEST_SHARDS), *shards.values(), *widths])
    for setting, what in _too_low(cluster, widest_search):
        if setting.origin != "default":
            yield Finding(
                "limits.requests",
                "info" if setting.key == EXPENSIVE else "warning",  # nobody switches that off by accident
                f"{what} fail on every index",
                f"{setting}.",
                [setting.key],
                {setting.key: setting.value, "origin": setting.origin},
                lift(setting, cluster),
                node_file_advice(setting),
            )
    low: dict[str, dict[str, str]] = defaultdict(dict)
    for name in shards:
        own = settings.get(name, {})
        for key in sorted(INDEX_FLOORS.keys() & own.keys()):
            if 0 <= int(own[key]) < INDEX_FLOORS[key][0]:
                low[key][name] = own[key]
    for key, found in low.items():
        values = sorted(set(found.values()), key=int)
        yield Finding(
            "limits.requests",
            "warning",
            f"{INDEX_FLOORS[key][1]} fail: {some(found)}",
            f"{key} = {some(values)} (on the index).",
            list(found),
            {key: values},
            [set_on_indices(found, {key: None})],
            index_settings=[key],
        )
