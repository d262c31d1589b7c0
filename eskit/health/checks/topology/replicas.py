"""Live data that has no second copy."""

from collections.abc import Iterator

from eskit.base.text import count, some
from eskit.base.units import show_size
from eskit.cluster.model.settings import Settings
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.fixes import set_on_indices

REPLICAS = "index.number_of_replicas"
LEAST_DOCS, LEAST_READS = 100, 10


def _may_have_replica(settings: Settings) -> bool:
    """Not if it takes no writes, or if the server decides on its copies."""
    expands = settings.get("index.auto_expand_replicas", "false") != "false"
    return not expands and settings.get("index.blocks.write") != "true"


@check(
    "replicas",
    {
        "topology.no-replica": "An index in use has no replica, and a second node could hold one. It is being "
        f"written, or is the head of an alias, stream or series, or has {LEAST_DOCS} documents "
        f"or has had {LEAST_READS} reads."
    },
)
def replicas(
    indices: facts.Indices,
    settings: facts.IndexSettings,
    usage: facts.Usage,
    placement: facts.Placement,
    load: facts.Load,
) -> Iterator[Finding]:
    used = {name: one.total.on_all for name, one in load.indices.items()}
    written = {name for name, one in load.indices.items() if one.rise and one.rise.on_primaries.writes}
    alone = []
    for name, index in indices.items():
        if index.replicas != 0 or not index.docs or not _may_have_replica(settings.get(name, {})):
            continue
        reads = used[name].searches + used[name].gets if name in used else 0
        is_written = name in written or name in usage.written
        is_needed = usage.in_use(index) and (index.docs >= LEAST_DOCS or reads >= LEAST_READS)
        if (is_written or is_needed) and len(placement.allowed(name)) > 1:
            alone.append(name)
    if not alone:
        return
    size = sum(indices[name].size_bytes or 0 for name in alone)
    docs = sum(indices[name].docs or 0 for name in alone)
    yield Finding(
        "topology.no-replica",
        "warning",
        f"Live data has no replica, so losing one node loses part of it: {some(alone)}",
        f"{REPLICAS} = 0 (on the index) leaves a single copy of {count(docs, 'document')}, though "
        f"{count(len(placement.allowed(alone[0])), 'node')} could hold them.",
        alone,
        {REPLICAS: 0, "size_bytes": size},
        [set_on_indices(alone, {REPLICAS: 1})],
        f"The fix copies {show_size(size)}. If a bulk load is still running, let it finish first.",
        automatic=False,
        index_settings=[REPLICAS],
    )
