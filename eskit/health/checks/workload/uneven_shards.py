"""One shard that is far larger or busier than its siblings."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eskit.base.text import some
from eskit.base.units import show_size
from eskit.cluster.model.load import Activity, IndexLoad
from eskit.cluster.model.shards import Shard
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.shape import GB, LARGEST_SHARD, MB
from eskit.health.checks.workload.presence import WHEN, Sighting, present_then_past, sight
from eskit.health.finding import Finding, Severity

RATIO = 3
LEAST_DOCS, LEAST_OPERATIONS, LEAST_BYTES = 500, 100, 5 * MB
_SPREAD = (
    "The application must spread its largest routing values: give such a tenant an index of its own, or "
    "reindex with index.routing_partition_size, or without routing."
)


@dataclass(frozen=True)
class Skew:
    unit: str
    shard: int
    amount: int
    amounts: dict[int, int]

    def __str__(self) -> str:
        share = self.amount / sum(self.amounts.values())
        amount = show_size(self.amount) if self.unit == "bytes" else f"{self.amount:,}"
        return f"{share:.0%} of the {self.unit} ({amount}), among {len(self.amounts)} shards"


def _skew(unit: str, amounts: dict[int, int], least: int) -> Skew | None:
    """Against the median of the others, so that two large shards do not hide each other."""
    if len(amounts) < 2:
        return None
    *others, top = sorted(amounts, key=amounts.__getitem__)
    if amounts[top] < max(least, RATIO * amounts[others[len(others) // 2]]):
        return None
    return Skew(unit, top, amounts[top], amounts)


def _size_skew(primaries: list[Shard]) -> Skew | None:
    docs = {shard.shard: shard.docs for shard in primaries if shard.docs is not None}
    sizes = {shard.shard: shard.size_bytes for shard in primaries if shard.size_bytes is not None}
    return _skew("documents", docs, LEAST_DOCS) or _skew("bytes", sizes, LEAST_BYTES)


def write_skew(activity: Activity, least: int) -> Skew | None:
    writes = {copy.shard: copy.counts.writes for copy in activity.copies if copy.primary}
    return _skew("writes", writes, least)


def _load_skew(activity: Activity, least: int) -> Skew | None:
    shards = activity.by_shard.items()
    if len(shards) < 2:
        return None
    searches = {shard: sum(copy.counts.searches for copy in copies) for shard, copies in shards}
    gets = {shard: sum(copy.counts.gets for copy in copies) for shard, copies in shards}
    return write_skew(activity, least) or _skew("searches", searches, least) or _skew("gets", gets, least)


def _routing(name: str, mapping: dict[str, Any], aliases: facts.Aliases) -> str:
    """What shows that the index is routed, if anything does."""
    joins = [field for field, one in mapping.get("properties", {}).items() if one.get("type") == "join"]
    if joins:
        return f"The join field {joins[0]} has every child routed to its parent's shard."
    if mapping.get("_routing", {}).get("required"):
        return "The mapping has _routing.required, so custom routing puts all of one routing value there."
    for alias in aliases.values():
        if "index_routing" in alias.members.get(name, {}):
            return f"Alias {alias.name} gives all its writes the same routing value."
    return ""


@check(
    "uneven shards",
    {
        "load.large-shard": f"A primary has {RATIO} times the documents or bytes of its median sibling, from "
        f"{LEAST_DOCS} documents or {show_size(LEAST_BYTES)}. Critical over {show_size(LARGEST_SHARD)}; info "
        "under 1 GB if the index is no longer written.",
        "load.hot-shard": f"A shard has {RATIO} times the writes, searches or gets of its median sibling, from "
        f"{LEAST_OPERATIONS}. {WHEN}",
    },
)
def uneven_shards(
    shards: facts.Shards,
    usage: facts.Usage,
    aliases: facts.Aliases,
    load: facts.Load,
    mappings: facts.Mappings | None = None,
) -> Iterator[Finding]:
    primaries = defaultdict(list)
    for shard in shards:
        if shard.primary and shard.active and shard.index not in usage.internal:
            primaries[shard.index].append(shard)
    large = {}
    for name, own in primaries.items():
        if skew := _size_skew(own):
            large[name] = skew
    if large:
        sizes = {name: max(shard.size_bytes or 0 for shard in primaries[name]) for name in large}
        names = sorted(large, key=lambda name: (name in usage.retired and sizes[name] < GB, -sizes[name]))
        worst = names[0]
        severity: Severity = "critical" if sizes[worst] > LARGEST_SHARD else "warning"
        if worst in usage.retired:
            severity = "warning" if sizes[worst] >= GB else "info"
        routing = _routing(worst, (mappings or {}).get(worst, {}), aliases)
        yield _large_shard(names, large[worst], severity, routing, load.indices.get(worst))
    hot = {}
    for name, one in load.indices.items():
        sighting = sight(one, _load_skew, LEAST_OPERATIONS)
        if sighting and name not in large:
            hot[name] = sighting
    for names, sighting in present_then_past(hot):
        docs = {shard.shard: shard.docs or 0 for shard in primaries[names[0]]}
        routing = _routing(names[0], (mappings or {}).get(names[0], {}), aliases)
        yield _hot_shard(names, sighting, docs.get(sighting.what.shard, 0), routing)


def _large_shard(
    names: list[str], skew: Skew, severity: Severity, routing: str, load: IndexLoad | None
) -> Finding:
    why = routing or "Ids spread evenly by their hash, so the writer must be giving a custom routing value."
    advice = _SPREAD
    if skew.unit == "bytes":
        why = "The documents are spread evenly, so it has a few very large documents, or many deleted ones."
        advice = "Have the application split its largest documents, and stop rewriting the same ones."
    writes = write_skew(load.rise, LEAST_OPERATIONS // 10) if load and load.rise else None
    now = " It takes most of the present writes too." if writes and writes.shard == skew.shard else ""
    return Finding(
        "load.large-shard",
        severity,
        f"One shard is far larger than its siblings: {some(names)}",
        f"Shard {skew.shard} of {names[0]} holds {skew}. {why}{now}",
        names,
        {f"{skew.unit}_by_shard": _leaders(skew)},
        advice=advice,
    )


def _hot_shard(names: list[str], sighting: Sighting[Skew], docs: int, routing: str) -> Finding:
    skew = sighting.what
    advice = _SPREAD
    if skew.unit == "searches":
        why = "Searches with a custom routing value visit one shard, and most give the same routing value."
        advice = "Cache that tenant's results, add replicas, or give it an index of its own."
    elif skew.unit == "gets":
        why = "Gets go to the shard of their id, so the same document, one hot id, is read again and again."
        advice = "The application must cache that document."
    else:
        why = (
            f"It holds {docs:,} documents, much as its siblings do, so the same document is updated again and "
            f"again (one hot id), or new ones share a routing value. {routing}"
        )
        advice = "The application must gather its updates to one id, or spread them over several documents."
    return Finding(
        "load.hot-shard",
        sighting.severity,
        f"One shard is far busier than its siblings: {some(names)}",
        f"Shard {skew.shard} of {names[0]} took {skew}. {why.strip()} {sighting.when}",
        names,
        {f"{skew.unit}_by_shard": _leaders(skew)},
        advice=advice,
    )


def _leaders(skew: Skew) -> dict[str, int]:
    ranked = sorted(skew.amounts.items(), key=lambda pair: (-pair[1], pair[0]))
    return {str(shard): amount for shard, amount in ranked[:10]}
