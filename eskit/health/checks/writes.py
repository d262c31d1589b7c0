"""Settings that hold writes up, or keep them out of sight."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from eskit.base.text import some
from eskit.base.units import parse_duration
from eskit.changes.plan import Call
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.fixes import lift, node_file_advice, set_on_indices

SLOWEST_REFRESH_MINUTES = 5
REFRESH, CLUSTER_REFRESH = "index.refresh_interval", "cluster.default.index.refresh_interval"
ACTIVE = "index.write.wait_for_active_shards"


def _too_slow(interval: str) -> bool:
    return interval.startswith("-") or parse_duration(interval.lower()) > timedelta(
        minutes=SLOWEST_REFRESH_MINUTES
    )


@check(
    "refresh",
    {"writes.refresh": f"An index in use goes without a refresh for over {SLOWEST_REFRESH_MINUTES} minutes."},
)
def refresh(
    indices: facts.Indices,
    settings: facts.IndexSettings,
    usage: facts.Usage,
    cluster: facts.ClusterSettings | None = None,
) -> Iterator[Finding]:
    slow = {
        name: own[REFRESH]
        for name, own in sorted(settings.items())
        if REFRESH in own and name in indices and usage.in_use(indices[name])
        if own.get("index.blocks.write") != "true" and _too_slow(own[REFRESH])
    }
    if slow:
        values = sorted(set(slow.values()))
        yield Finding(
            "writes.refresh",
            "warning",
            f"New documents do not show in searches: {some(slow)}",
            f"{REFRESH} = {some(values)} (on the index).",
            list(slow),
            {REFRESH: values},
            [set_on_indices(slow, {REFRESH: None}), Call("index refresh", {"names": list(slow)})],
            "If a bulk load is still running, let it finish first.",
            index_settings=[REFRESH],
        )
    if not cluster:
        return
    setting = cluster.get(CLUSTER_REFRESH, "1s")
    if _too_slow(setting.value):
        names = [
            name for name, i in indices.items() if usage.in_use(i) and REFRESH not in settings.get(name, {})
        ]
        yield Finding(
            "writes.refresh",
            "warning",
            f"New documents do not show in searches: {some(names) or 'any new index'}",
            f"{setting}.",
            [CLUSTER_REFRESH, *names],
            {CLUSTER_REFRESH: setting.value},
            [*lift(setting, cluster, "1s"), *([Call("index refresh", {"names": names})] if names else [])],
            node_file_advice(setting),
        )


@check(
    "active copies", {"writes.active-shards": f"{ACTIVE} asks for more copies of a shard than are active."}
)
def active_copies(
    indices: facts.Indices, settings: facts.IndexSettings, usage: facts.Usage, shards: facts.Shards
) -> Iterator[Finding]:
    wanted = {}
    for name, index in indices.items():
        value = settings.get(name, {}).get(ACTIVE)
        if value and usage.in_use(index):
            wanted[name] = 1 + (index.replicas or 0) if value == "all" else int(value)
    # A copy that is starting ends the wait by itself, and a shard with no copy is a matter of allocation.
    copies = Counter((s.index, s.shard) for s in shards if s.index in wanted and s.state != "UNASSIGNED")
    short = {name: have for (name, _), have in sorted(copies.items()) if have < wanted[name]}
    if short:
        first = next(iter(short))
        yield Finding(
            "writes.active-shards",
            "critical",
            f"Writes wait for copies that are not there, and time out: {some(short)}",
            f"{ACTIVE} = {settings[first][ACTIVE]} (on the index) needs {wanted[first]} copies of each shard, "
            f"and {first} has {short[first]}.",
            list(short),
            {ACTIVE: settings[first][ACTIVE], "active_copies": short[first]},
            [set_on_indices(short, {ACTIVE: None})],
            "Writes are then accepted with the primary alone. To keep the demand, add nodes or replicas.",
            index_settings=[ACTIVE],
        )
