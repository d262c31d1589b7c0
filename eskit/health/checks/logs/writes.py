"""Documents that the logs show to be rejected, or slow to index."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from eskit.base.text import count, some
from eskit.base.units import show_time
from eskit.cluster.model.indices import Index
from eskit.health.check import check
from eskit.health.checks.logs.searches import FEWEST_SLOW, SLOW_MS
from eskit.health.finding import Finding
from eskit.logs.episodes import Episode, latest, total
from eskit.logs.evidence import Period
from eskit.logs.groups import merged
from eskit.logs.notable import Kind
from eskit.logs.wording import shown

FEWEST_REJECTED = 5
MANY_REJECTED = 1_000
LEAST_SHARE = 0.01
MOST_FIELDS = 5


@check(
    "rejected documents",
    {
        "logs.mapping-rejections": "With `--logs`: a mapping rejected documents because of one field. A warning at "
        f"{MANY_REJECTED:,}, or at {FEWEST_REJECTED} that are {LEAST_SHARE:.0%} of what the indices hold."
    },
)
def rejected_documents(period: Period, indices: Mapping[str, Index]) -> Iterator[Finding]:
    by_field: dict[str, list[Episode]] = defaultdict(list)
    for episode in period.of_kind(Kind.MAPPING_REJECTION):
        by_field[episode.first.detail].append(episode)
    for field, episodes in sorted(by_field.items(), key=lambda pair: -total(pair[1]))[:MOST_FIELDS]:
        names = sorted({episode.first.subject for episode in episodes})
        rejected = total(episodes)
        held = sum(indices[name].docs or 0 for name in names if name in indices)
        matters = rejected >= MANY_REJECTED or rejected >= max(FEWEST_REJECTED, LEAST_SHARE * held)
        because = f", because of the field {field}" if field else ""
        yield Finding(
            "logs.mapping-rejections",
            "warning" if matters else "info",
            f"The mapping of {some(names)} rejected {count(rejected, 'document')}{because}",
            f"The last was at {show_time(latest(episodes))}. {shown(episodes[-1].first.summary)}",
            names,
            {"field": field or None, "count": rejected, "last_at": latest(episodes)},
            advice="The application must send what the mapping takes, or the next index needs another mapping. "
            "A bulk request answers 200 all the same, so the sender must read each item's error.",
        )


@check(
    "slow indexing",
    {
        "logs.slow-indexing": f"With `--logs`: an index has {FEWEST_SLOW} entries in the indexing slow log that "
        f"average {SLOW_MS:,} ms."
    },
)
def slow_indexing(period: Period, indices: Mapping[str, Index]) -> Iterator[Finding]:
    ranked = period.slow.indexing.ranked()
    slow = {name: group for name, group in ranked if group.count >= FEWEST_SLOW and group.mean_ms >= SLOW_MS}
    if slow:
        whole = merged(slow.values())
        yield Finding(
            "logs.slow-indexing",
            "warning",
            f"Single documents are slow to index in {some(slow)}",
            f"The slow log has {count(whole.count, 'entry')} of {whole.mean_ms:,.0f} ms on average, the last at "
            f"{show_time(whole.last)}.",
            list(slow),
            {"count": whole.count, "max_ms": whole.max_ms, "last_at": whole.last},
            advice="Look for very large documents, many nested objects, n-grams, or a slow disk.",
        )
