"""Budgets of shards, fields, documents and file descriptors."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from eskit.base.text import count, some
from eskit.cluster.model.mappings import DEPTH, FIELDS, MOST_MAPPINGS, NAME_LENGTH, NESTED
from eskit.cluster.model.settings import ClusterSettings, Setting, Settings
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.fixes import lift, set_on_cluster, set_on_indices

NEAR = 0.9
MOST_DOCS = 2**31 - 129  # Lucene's
PER_NODE, IN_ALL = "cluster.max_shards_per_node", "cluster.routing.allocation.total_shards_limit"
# What is counted, the default limit, and the room that a lowered limit must leave for ordinary documents.
_MAPPING_LIMITS = {
    FIELDS: ("fields", 1000, 20),
    DEPTH: ("levels of objects", 20, 3),
    NESTED: ("nested fields", 50, 2),
    NAME_LENGTH: ("characters in a field name", 50_000, 20),
}


_STOP_GROWTH = "Stop the growth: map objects with free-form keys as flattened, or set dynamic to false."


def _shards_needed(settings: Settings) -> int:
    expands = settings.get("index.auto_expand_replicas", "false") != "false"
    replicas = int(settings.get("index.number_of_replicas") or (0 if expands else 1))
    return int(settings.get("index.number_of_shards") or 1) * (1 + replicas)


@check(
    "shard budget",
    {
        "limits.shards": f"Open shards take {NEAR:.0%} of {PER_NODE} (or its frozen twin, or OpenSearch's "
        "total_shards_limit), or leave no room for the next index of a template or series."
    },
)
def shard_budget(
    cluster: facts.ClusterSettings,
    indices: facts.Indices,
    settings: facts.IndexSettings,
    nodes: facts.Nodes,
    usage: facts.Usage | None = None,
    templates: facts.Templates | None = None,
) -> Iterator[Finding]:
    used = {"normal": 0, "frozen": 0}
    for name, index in indices.items():
        if index.status != "close":
            group = settings.get(name, {}).get("index.shard_limit.group", "normal")
            used[group] += (index.primaries or 0) * (1 + (index.replicas or 0))
    coming = [settings.get(name, {}) for name in (usage.written if usage else ())]
    coming += [template.settings for template in templates or ()]
    need = max(map(_shards_needed, [{}, *coming]))
    normal = sum(any(r.startswith("data") and r != "data_frozen" for r in node.roles) for node in nodes)
    frozen = sum("data_frozen" in node.roles for node in nodes)
    # The total comes first: OpenSearch refuses a limit per node that is above it.
    yield from _check_shard_limit(cluster, IN_ALL, -1, 1, used["normal"], need)
    yield from _check_shard_limit(cluster, PER_NODE, 1000, normal, used["normal"], need)
    yield from _check_shard_limit(cluster, f"{PER_NODE}.frozen", 3000, frozen, used["frozen"], 1)


def _check_shard_limit(
    cluster: ClusterSettings, key: str, default: int, nodes: int, used: int, need: int
) -> Iterator[Finding]:
    def tight(value: int) -> bool:
        return value >= 0 and (used + need > value * nodes or used >= NEAR * value * nodes)

    setting = cluster.get(key, default)
    if not nodes or not tight(int(setting.value)):
        return
    limit = int(setting.value) * nodes
    exhausted = used + need > limit
    without_override = replace(cluster, transient={}, persistent={}, defaults={}).get(key, default)
    capped = key == PER_NODE and 0 <= int(cluster.get(IN_ALL, -1).value) < int(without_override.value)
    resets = setting.overridden and not capped and not tight(int(without_override.value))
    raised = [set_on_cluster({key: ceil(1.2 * (used + need) / nodes)})]
    times = "" if key == IN_ALL else f" on {count(nodes, 'data node')}"
    yield Finding(
        "limits.shards",
        "critical" if exhausted else "warning",
        f"{used:,} of {limit:,} allowed shards are open"
        + (": the next index cannot be created" if exhausted else ""),
        f"{setting}{times} sets the shard limit, and the next index may need {need}. Replicas count, even unassigned.",
        [key],
        {key: setting.value, "open_shards": used, "limit": limit, "next_index_shards": need},
        lift(setting, cluster) if resets else raised,
        "" if resets else "Delete, close or shrink old indices, or add data nodes.",
        automatic=exhausted,
        stopgap=not resets,
    )


@check(
    "mapping limits",
    {
        "limits.mapping": f"A mapping that can grow takes {NEAR:.0%} of its limit on fields, depth, nested fields "
        "or name length, or a lowered limit leaves it little room.",
        "limits.mappings-unread": f"At most {MOST_MAPPINGS} mappings are read, of indices in use: first those with "
        "a limit of their own, then write indices, then the newest. This says how many were not.",
    },
)
def mapping_limits(sizes: facts.MappingSizes, settings: facts.IndexSettings) -> Iterator[Finding]:
    groups: dict[tuple[str, int, bool], dict[str, int]] = defaultdict(dict)
    for name, size in sizes.by_index.items():
        own = settings.get(name, {})
        for key, (_, default, room) in _MAPPING_LIMITS.items():
            used, limit = size.used[key], int(own.get(key, default))
            cramped = limit < default and limit - used < room
            if used > limit or (size.grows and (cramped or used >= NEAR * limit)):
                groups[key, limit, cramped or used >= 0.95 * limit][name] = used
    for (key, limit, at_limit), found in groups.items():
        what, default, _ = _MAPPING_LIMITS[key]
        most = max(found.values())
        resets = limit < default and most < NEAR * default
        origin = "index" if key in settings.get(next(iter(found)), {}) else "default"
        yield Finding(
            "limits.mapping",
            "critical" if most >= limit else "warning",
            f"{most:,} of {limit:,} {what} are used, and a document that needs more is refused: {some(found)}",
            f"{Setting(key, limit, origin)}.",
            list(found),
            {key: limit, "used": dict(list(found.items())[:10])},
            [set_on_indices(found, {key: None if resets else ceil(1.5 * max(most, limit))})],
            "" if resets else _STOP_GROWTH,
            automatic=at_limit,
            stopgap=not resets,
            index_settings=[key],
        )
    if sizes.unread:
        yield Finding(
            "limits.mappings-unread",
            "info",
            f"The mappings of {count(sizes.unread, 'index')} were not checked against their limits",
            f"A report reads one request's worth of mappings, and this one read {len(sizes.by_index)}.",
        )


@check(
    "shard documents",
    {"limits.documents": f"A shard holds {NEAR:.0%} of the {MOST_DOCS:,} documents that Lucene allows."},
)
def shard_documents(shards: facts.Shards, usage: facts.Usage | None = None) -> Iterator[Finding]:
    full = [
        s for s in shards if (s.docs or 0) >= NEAR * MOST_DOCS and not (usage and s.index in usage.retired)
    ]
    if full:
        names, most = sorted({shard.index for shard in full}), max(shard.docs or 0 for shard in full)
        yield Finding(
            "limits.documents",
            "critical" if most >= 0.99 * MOST_DOCS else "warning",
            f"Shards are running out of room for documents: {some(names)}",
            f"One holds {most:,}, and Lucene allows {MOST_DOCS:,}, nested and deleted ones included.",
            names,
            {"docs": most, "limit": MOST_DOCS},
            advice="Roll over to a new index, or split this one into more shards.",
        )


@check(
    "file descriptors", {"limits.file-descriptors": f"A node has {NEAR:.0%} of its file descriptors open."}
)
def file_descriptors(nodes: facts.Nodes) -> Iterator[Finding]:
    short = {}
    for node in nodes:
        process = node.stats.get("process", {})
        used, limit = process.get("open_file_descriptors", 0), process.get("max_file_descriptors", -1)
        if limit > 0 and used >= NEAR * limit:
            short[node.name] = {"open": used, "limit": limit}
    if short:
        name, worst = max(short.items(), key=lambda pair: pair[1]["open"] / pair[1]["limit"])
        yield Finding(
            "limits.file-descriptors",
            "critical" if worst["open"] >= 0.98 * worst["limit"] else "warning",
            f"Nodes are running out of file descriptors: {some(short)}",
            f"{name} has {worst['open']:,} open, and its max_file_descriptors is {worst['limit']:,}.",
            list(short),
            short,
            advice="Raise the service's limit (LimitNOFILE, or ulimit -n) and restart the node, or keep fewer shards.",
        )
