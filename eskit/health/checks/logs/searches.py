"""Searches that the slow log shows to be costly."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from eskit.base.text import count, one_line, some
from eskit.base.units import show_time
from eskit.cluster.model.indices import Index
from eskit.health.check import check
from eskit.health.finding import Finding, Severity
from eskit.logs.evidence import Period
from eskit.logs.groups import Group, merged
from eskit.logs.shapes import Cost, Shape
from eskit.logs.slow import clients_of

SLOW_MS = 1_000
NOTICEABLE_MS = 5
FEWEST_COSTLY = 5
FEWEST_SLOW = 10
LEAST_SHARE = 0.1
CRITICAL_COUNT = 100
CRITICAL_MS = 10_000
MOST_FINDINGS = 5

# Why each is costly, and what the application must change.
_EXPLANATIONS = {
    Cost.LEADING_WILDCARD: (
        "A leading wildcard walks every term of the field.",
        "Stop putting * or ? in front of the text. To match part of a value, index the field as type wildcard, "
        "or with n-grams.",
    ),
    Cost.REGEXP: (
        "A regexp is tried on every term that shares its prefix.",
        "Extract what it looks for when indexing, or begin it with fixed text.",
    ),
    Cost.SCRIPT: (
        "A script runs for each document, and can use no index.",
        "Work the value out when indexing, and store it in a field.",
    ),
    Cost.DEEP_PAGING: (
        "With deep paging, each shard sorts all the hits before the page, and throws them away.",
        "Page with search_after and a point in time, not with from.",
    ),
    Cost.HUGE_PAGE: (
        "A huge page loads every one of its documents at once.",
        "Ask for a smaller size, and go on with search_after.",
    ),
    Cost.HUGE_TERMS_LIST: (
        "Each value of a huge terms list is looked up in each segment.",
        "Index what the values have in common, and filter on that.",
    ),
    Cost.HUGE_AGGREGATION: (
        "A huge aggregation holds all its buckets in memory.",
        "Ask for fewer buckets, or page through a composite aggregation.",
    ),
    Cost.FUZZY: (
        "Fuzzy matching expands each word to many terms.",
        "Set prefix_length, or lower fuzziness and max_expansions.",
    ),
    Cost.JOIN: (
        "A parent-child join is worked out anew for each search.",
        "Copy the fields that it needs into one document.",
    ),
}


@check(
    "slow log",
    {
        "logs.costly-search": f"With `--logs`: searches with a known cost ({', '.join(Cost)}) have "
        f"{FEWEST_COSTLY} slow log entries that average {NOTICEABLE_MS} ms, or 2 that average {SLOW_MS:,} ms, and "
        f"{LEAST_SHARE:.0%} of their indices' logged time. Critical at {CRITICAL_COUNT} that average "
        f"{CRITICAL_MS // 1000} s.",
        "logs.slow-search": f"With `--logs`: another shape has {FEWEST_SLOW} entries that average {SLOW_MS:,} ms, "
        "and the same share.",
    },
)
def slow_searches(period: Period, indices: Mapping[str, Index]) -> Iterator[Finding]:
    searches = period.slow.searches
    index_ms: dict[str, int] = defaultdict(int)
    alike: dict[object, list[Shape]] = defaultdict(list)
    for shape, group in searches.ranked():
        for index, ms in group.indices.items():
            index_ms[index] += ms
        # An application varies the rest of a costly search, so shapes with the same cost are one cause.
        alike[(shape.costs, frozenset(group.indices)) if shape.costs else shape].append(shape)
    causes = [(shapes, merged(searches[shape] for shape in shapes)) for shapes in alike.values()]
    causes.sort(key=lambda cause: -cause[1].total_ms)
    findings = []
    for shapes, group in causes:
        share = group.total_ms / max(sum(index_ms[index] for index in group.indices), group.total_ms, 1)
        if share >= LEAST_SHARE and _matters(shapes[0], group):
            findings.append(_finding(shapes, group, share))
    yield from findings[:MOST_FINDINGS]


def _matters(shape: Shape, group: Group) -> bool:
    if not shape.costs:
        return group.count >= FEWEST_SLOW and group.mean_ms >= SLOW_MS
    if group.mean_ms >= SLOW_MS:
        return group.count >= 2
    return group.count >= FEWEST_COSTLY and group.mean_ms >= NOTICEABLE_MS


def _finding(shapes: list[Shape], group: Group, share: float) -> Finding:
    shape = shapes[0]
    indices = group.indices.ranked()
    clients = clients_of(group)
    severity: Severity = "warning"
    if group.count >= CRITICAL_COUNT and group.mean_ms >= CRITICAL_MS:
        severity = "critical"
    sender = (
        f"They come from {some(clients)}." if clients else "They carry no X-Opaque-Id to name their client."
    )
    facts = (
        f"The slow log has {count(group.count, 'entry')} of {group.mean_ms:,.0f} ms on average, {share:.0%} of the "
        f"time logged there, the last at {show_time(group.last)}. {sender} Shape: {one_line(shape.text, 300)}"
    )
    evidence: dict[str, Any] = {
        "shapes": [one.text for one in shapes[:3]],
        "costs": list(shape.costs),
        "clients": clients,
        "count": group.count,
        "total_ms": group.total_ms,
        "max_ms": group.max_ms,
        "last_at": group.last,
    }
    where = some(indices) or "the cluster"
    if not shape.costs:
        advice = 'Run one with "profile": true, to see which part takes the time.'
        summary = f"Searches of one shape are slow on {where}"
        return Finding("logs.slow-search", severity, summary, facts, indices, evidence, advice=advice)
    fields = sorted({field for one in shapes for field in one.costly_fields})
    costs = " and ".join(shape.costs) + (f" on {some(fields)}" if fields else "")
    why = " ".join(_EXPLANATIONS[cost][0] for cost in shape.costs)
    change = " ".join(_EXPLANATIONS[cost][1] for cost in shape.costs)
    return Finding(
        "logs.costly-search",
        severity,
        f"Costly searches on {where}: {costs}",
        f"{why} {facts}",
        indices,
        evidence | {"fields": fields},
        advice=f"The application must change. {change}",
    )
