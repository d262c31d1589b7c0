"""Searches that cost far more than their data calls for, and what shape they have."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from eskit.base.text import count, some
from eskit.cluster.inference.query_costs import PAGING
from eskit.cluster.model.searches import (
    DOCS_PER_MS,
    LEAST_MS,
    SLOW_MS,
    Searches,
    SlowIndex,
    read_searches,
    read_slow_indices,
)
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding

UNSEEN_MS, VAGUE_MS, CRITICAL_MS = 4, 25, 10_000
LEAST_SHARE, MANY_SEARCHES, VAGUE_DOCS = 0.25, 20, 100_000
UNKNOWN_SHAPE = "", "No costly shape was seen."
WINDOW, USUAL_WINDOW = "index.max_result_window", 10_000
# By their names in the usage counters.
COSTLY_TYPES = {
    "wildcard": "wildcard queries, which walk every term if they have a leading *",
    "regexp": "regexp queries",
    "fuzzy": "fuzzy queries",
    "script": "script queries",
    "script_score": "script_score queries",
    "script_fields": "script fields",
    "runtime_mappings": "runtime fields",
    "has_child": "has_child joins",
    "has_parent": "has_parent joins",
}
VAGUE_TYPES = {
    "terms": "terms queries, which are slow if they have a huge terms list",
    "aggs": "aggregations, which are slow if they ask for very many buckets",
    "query_string": "query strings, which are slow if they have a leading wildcard",
}
# By a word in the shape.
REMEDIES = {
    "wildcard": "drop the leading *, or search a field of type wildcard or with n-grams",
    "regexp": "index the part that the regexp looks for as a field of its own",
    "fuzzy": "give fuzzy queries a prefix_length",
    "script": "work out the script's value when the document is written",
    "runtime": "index the runtime field",
    "join": "store the parent's fields in its children",
    "terms list": "mark the documents with a group, and filter on that",
    "clauses": "use one terms query in place of many clauses",
    "aggregation": "page through the buckets with a composite aggregation",
    "paging": "page with search_after",
    "page size": "page with search_after",
}


@check(
    "costly searches",
    {
        "searches.costly": f"An index's present searches take {LEAST_MS} ms a shard, and 1 ms for every "
        f"{DOCS_PER_MS:,} documents, and one with a costly shape was caught running. From {UNSEEN_MS} ms, it will do "
        f"that {LEAST_SHARE:.0%} of all searches use a costly type of query, or that {WINDOW} is raised; from "
        f"{VAGUE_MS} ms, on a shard under {VAGUE_DOCS:,} documents, so do terms, aggregations and query strings. "
        f"Any shape from {SLOW_MS} ms; critical from "
        f"{CRITICAL_MS // 1000} s.",
        "searches.deep-paging": f"{WINDOW} is above {USUAL_WINDOW:,} (info).",
    },
)
def costly_searches(
    slow: Annotated[list[SlowIndex], read_slow_indices],
    settings: facts.IndexSettings,
    usage: facts.Usage,
    searches: Annotated[Searches, read_searches],
) -> Iterator[Finding]:
    windows = {
        name: int(own[WINDOW])
        for name, own in sorted(settings.items())
        if int(own.get(WINDOW, 0)) > USUAL_WINDOW and name not in usage.internal
    }
    by_shape: dict[str, list[Finding]] = {}
    for index in slow:
        shape, proof = _shape(index, searches, windows.get(index.name), is_costliest=index is slow[0])
        is_usual = index.total.search_ms >= SLOW_MS or index.rise.searches >= MANY_SEARCHES
        if shape or (index.rise.search_ms >= SLOW_MS and is_usual):
            by_shape.setdefault(shape, []).append(_finding(index, shape, proof, searches))
            windows.pop(index.name, None)
    for first, *others in by_shape.values():
        names = [name for finding in (first, *others) for name in finding.resources]
        yield replace(first, summary=f"{first.summary}: {some(names)}", resources=names)
    if windows:
        yield Finding(
            "searches.deep-paging",
            "info",
            f"Deep paging is allowed: {some(windows)}",
            f"{WINDOW} = {max(windows.values())} (on the index). Each shard sorts from + size hits for one page.",
            list(windows),
            {WINDOW: max(windows.values())},
            advice="Have the application page with search_after, and then reset the setting.",
            index_settings=[WINDOW],
        )


def _shape(index: SlowIndex, searches: Searches, window: int | None, is_costliest: bool) -> tuple[str, str]:
    """The shape, and how it is known. The usage counters name no index, so they go to the costliest."""
    caught = [search for search in searches.caught if index.name in search.indices]
    costs = sorted({cost for search in caught for cost in search.costs})
    allowed = f" {WINDOW} = {window} (on the index) allows deep paging." if window else ""
    if costs:
        clients = sorted({search.client for search in caught if search.costs and search.client})
        sender = f", sent with X-Opaque-Id {some(clients)}" if clients else ""
        shape = some(map(str, costs))
        is_paging = any(cost.kind in PAGING for cost in costs)
        return shape, f"Running searches have {shape}{sender}.{allowed if is_paging else ''}"
    if index.rise.search_ms < UNSEEN_MS:
        return UNKNOWN_SHAPE
    types = dict(COSTLY_TYPES)
    if (
        not caught
        and index.docs < VAGUE_DOCS
        and min(index.rise.search_ms, index.total.search_ms) >= VAGUE_MS
    ):
        types |= VAGUE_TYPES
    # If every search has a wildcard, then those that were caught show it to be harmless.
    if caught and searches.uses["wildcard"] == searches.counted:
        del types["wildcard"]
    common = [name for name in types if searches.uses[name] >= max(LEAST_SHARE * searches.counted, 1)]
    if common and is_costliest:
        used = f"{searches.uses[common[0]]:,} of {count(searches.counted, 'search')}"
        return types[common[0]], f"Of the cluster's latest, {used} used {types[common[0]]}.{allowed}"
    if window and not caught:
        return "deep paging, it seems", f"None was caught running.{allowed}"
    return UNKNOWN_SHAPE


def _finding(index: SlowIndex, shape: str, proof: str, searches: Searches) -> Finding:
    ms = index.rise.search_ms
    remedies = dict.fromkeys(remedy for word, remedy in REMEDIES.items() if word in shape)
    advice = "Set index.search.slowlog.threshold.query.warn, and the slow log will show the queries."
    return Finding(
        "searches.costly",
        "critical" if ms >= CRITICAL_MS else "warning",
        f"Searches are slowed by {shape.partition(',')[0]}" if shape else "Searches are slow",
        f"A search of {index.name} now takes {ms:,.0f} ms on a shard of {count(index.docs, 'document')}. {proof}",
        [index.name],
        {
            "search_ms": round(ms, 1),
            "shard_searches_in_sample": index.rise.searches,
            "query_types_in_sample": dict(searches.uses.most_common(10)),
        },
        advice=f"The application must {'; '.join(remedies)}." if remedies else advice,
    )
