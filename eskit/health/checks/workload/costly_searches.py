"""Searches that cost far more than their data calls for, and what shape they have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated

from eskit.base.text import count, some
from eskit.cluster.model.searches import LEAST_MS, Searches, read_searches
from eskit.cluster.model.shard_counts import Counts
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding

SLOW_MS, CRITICAL_MS, DOCS_PER_MS, LEAST_SEARCHES = 500, 10_000, 20_000, 5
LEAST_SHARE = 0.25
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


@dataclass(frozen=True)
class SlowIndex:
    name: str
    counts: Counts  # what the latency rests on
    docs: int  # in a shard
    present_ms: int  # spent on searches between the samples

    @property
    def is_slow_for_size(self) -> bool:
        return self.counts.search_ms >= min(SLOW_MS, max(LEAST_MS, self.docs / DOCS_PER_MS))


def _searched(load: facts.Load, indices: facts.Indices) -> list[SlowIndex]:
    """Those that are being searched, the costliest first."""
    found = []
    for name, one in load.indices.items():
        if not (one.rise and one.rise.on_all.searches) or one.total.on_all.searches < LEAST_SEARCHES:
            continue
        rise = one.rise.on_all
        docs = (indices[name].docs or 0) // (indices[name].primaries or 1)
        found.append(SlowIndex(name, rise, docs, rise.query_ms + rise.fetch_ms))
    return sorted(found, key=lambda index: -index.present_ms)


@check(
    "costly searches",
    {
        "searches.costly": f"An index's present searches take {LEAST_MS} ms a shard, and 1 ms for every "
        f"{DOCS_PER_MS:,} documents, and have a costly shape: one was caught running, {LEAST_SHARE:.0%} of all "
        f"searches use a costly type of query, or none was caught and {WINDOW} is raised. Any "
        f"shape from {SLOW_MS} ms; critical from {CRITICAL_MS // 1000} s.",
        "searches.deep-paging": f"{WINDOW} is above {USUAL_WINDOW:,} (info).",
    },
)
def costly_searches(
    load: facts.Load,
    indices: facts.Indices,
    settings: facts.IndexSettings,
    usage: facts.Usage,
    searches: Annotated[Searches, read_searches],
) -> Iterator[Finding]:
    windows = {
        name: int(own[WINDOW])
        for name, own in sorted(settings.items())
        if int(own.get(WINDOW, 0)) > USUAL_WINDOW and name not in usage.internal
    }
    searched = _searched(load, indices)
    by_shape: dict[str, list[Finding]] = {}
    for index in searched:
        shape, proof = _shape(index, searches, windows.get(index.name), is_costliest=index is searched[0])
        is_always_slow = load.indices[index.name].total.on_all.search_ms >= SLOW_MS
        is_slow = index.counts.search_ms >= SLOW_MS and (is_always_slow or index.counts.searches >= 20)
        if is_slow or (shape and index.is_slow_for_size):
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
        return some(map(str, costs)), f"Running searches have {some(map(str, costs))}{sender}.{allowed}"
    common = [name for name in COSTLY_TYPES if searches.uses[name] >= max(LEAST_SHARE * searches.counted, 1)]
    # Those that were caught show that the wildcards are harmless, if every search has one.
    if caught and searches.uses["wildcard"] == searches.counted:
        common = [name for name in common if name != "wildcard"]
    if common and is_costliest:
        used = f"{searches.uses[common[0]]:,} of {count(searches.counted, 'search')}"
        return COSTLY_TYPES[common[0]], f"Of the cluster's latest, {used} used {COSTLY_TYPES[common[0]]}."
    if window and not caught:
        return "deep paging, it seems", f"None was caught running.{allowed}"
    return "", "No costly shape was seen."


def _finding(index: SlowIndex, shape: str, proof: str, searches: Searches) -> Finding:
    ms = index.counts.search_ms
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
            "shard_searches_in_sample": index.counts.searches,
            "query_types_in_sample": dict(searches.uses.most_common(10)),
        },
        advice=f"The application must {'; '.join(remedies)}." if remedies else advice,
    )
