"""Memory that searches hold: field data, global ordinals and scrolls."""

from collections.abc import Iterator
from typing import Any

from eskit.base.text import count, some
from eskit.base.units import show_size
from eskit.cluster.model.load import IndexLoad
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding

LEAST_BYTES, INDEX_SHARE, HEAP_SHARE, CRITICAL_HEAP_SHARE = 10 * 1024, 0.05, 0.1, 0.3
LEAST_BUILD_MS, BUILD_SHARE = 100, 0.3
MANY_SCROLLS, TOO_MANY_SCROLLS = 20, 100


def _definition(mapping: dict[str, Any], field: str) -> dict[str, Any]:
    for part in field.split("."):
        mapping = (mapping.get("properties", {}) | mapping.get("fields", {})).get(part, {})
    return mapping


def _heap_share(load: IndexLoad, size: int, heaps: dict[str, int]) -> float:
    heap = sum(heaps.get(node, 0) for node in {copy.node for copy in load.total.copies})
    return size / heap if heap else 0


@check(
    "field memory",
    {
        "searches.fielddata": f"The field data of a text field or of _id is {INDEX_SHARE:.0%} of its index's size, "
        f"from {show_size(LEAST_BYTES)}. Or any field's, over all indices, is {HEAP_SHARE:.0%} of their nodes' heap; "
        f"critical at {CRITICAL_HEAP_SHARE:.0%}.",
        "searches.global-ordinals": f"Building a field's global ordinals has taken {BUILD_SHARE:.0%} of an index's "
        f"query time, from {LEAST_BUILD_MS} ms, and it is being refreshed and searched.",
    },
)
def field_memory(
    load: facts.Load, indices: facts.Indices, nodes: facts.Nodes, mappings: facts.Mappings | None = None
) -> Iterator[Finding]:
    heaps = {
        node.name: node.stats.get("jvm", {}).get("mem", {}).get("heap_max_in_bytes", 0) for node in nodes
    }
    sizes: dict[str, dict[str, int]] = {}
    for name, one in load.indices.items():
        for field, memory in sorted(one.fields.items()):
            sizes.setdefault(field, {})[name] = memory.size_bytes
    for field, held in sizes.items():
        names = sorted(held, key=lambda name: -held[name])
        share = sum(_heap_share(load.indices[name], held[name], heaps) for name in names)
        is_text = any(_definition((mappings or {}).get(name, {}), field).get("fielddata") for name in names)
        stored = sum(indices[name].primary_size_bytes or 0 for name in names)
        is_large = sum(held.values()) >= max(LEAST_BYTES, INDEX_SHARE * stored)
        if share >= HEAP_SHARE or (is_large and (is_text or field == "_id")):
            yield _fielddata(field, names, sum(held.values()), share, is_text)
    for name, one in load.indices.items():
        yield from _global_ordinals(name, one, (mappings or {}).get(name, {}))


def _fielddata(field: str, names: list[str], size: int, share: float, is_text: bool) -> Finding:
    why = "Aggregations build global ordinals over its many distinct values."
    advice = "Aggregate on a field with fewer values, or with execution_hint: map."
    if is_text:
        why = "It is a text field with fielddata: true, so sorting or aggregating loads every term."
        advice = "The application must use a keyword field for that. Then set fielddata to false."
    elif field == "_id":
        why = "Sorting or aggregating on _id loads every id."
        advice = "The application must sort on _shard_doc, or on a keyword copy of the id."
    return Finding(
        "searches.fielddata",
        "critical" if share >= CRITICAL_HEAP_SHARE else "warning",
        f"Searches hold field {field} in the heap: {some(names)}",
        f"The fielddata of {field} takes {show_size(size)}, {share:.1%} of the heap, and grows with the data. {why}",
        names,
        {"field": field, "fielddata_bytes": size},
        advice=advice,
    )


def _global_ordinals(name: str, load: IndexLoad, mapping: dict[str, Any]) -> Iterator[Finding]:
    if not (load.rise and load.rise.on_all.searches and load.rise.on_all.refreshes):
        return
    query_ms = load.total.on_all.query_ms
    for field, memory in sorted(load.fields.items()):
        is_eager = _definition(mapping, field).get("eager_global_ordinals")
        if memory.build_ms >= max(LEAST_BUILD_MS, BUILD_SHARE * query_ms) and not is_eager:
            yield Finding(
                "searches.global-ordinals",
                "warning",
                f"Aggregations on {field} wait for its global ordinals: {name}",
                f"They are built again after each refresh, which has taken {memory.build_ms:,} ms, against "
                f"{query_ms:,} ms for all queries. The field has a high cardinality.",
                [name],
                {"field": field, "build_ms": memory.build_ms, "query_ms": query_ms},
                advice="Refresh less often, or set eager_global_ordinals on the field.",
            )


@check(
    "open scrolls",
    {
        "searches.open-scrolls": f"A shard has {MANY_SCROLLS} scrolls open, and more than it has ever closed; or "
        f"{TOO_MANY_SCROLLS} in any case."
    },
)
def open_scrolls(load: facts.Load) -> Iterator[Finding]:
    leaking = {}
    for name, one in load.indices.items():
        shards = len(one.total.by_shard)
        held = sum(copy.open_scrolls for copy in one.total.copies)
        is_unclosed = held >= MANY_SCROLLS * shards and held > one.total.on_all.scrolls_closed
        if is_unclosed or held >= TOO_MANY_SCROLLS * shards:
            leaking[name] = held
    if leaking:
        names = sorted(leaking, key=lambda name: -leaking[name])
        closed = load.indices[names[0]].total.on_all.scrolls_closed
        yield Finding(
            "searches.open-scrolls",
            "warning",
            f"Scrolls are left open: {some(names)}",
            f"{names[0]} has {count(leaking[names[0]], 'scroll context')} open, and {closed:,} were closed. Each "
            "holds heap, and keeps merged segments on disk, until its keep-alive ends.",
            names,
            {"open": {name: leaking[name] for name in names[:10]}},
            advice="The application must clear each scroll or point in time, and open none for a single page.",
        )
