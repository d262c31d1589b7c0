"""Heap, what clients leave open, and work that does not finish."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated

from eskit.base.text import count, some
from eskit.base.units import parse_size, show_duration, show_size
from eskit.changes.plan import Call
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.server_tasks import Job, read_running_jobs
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.fixes import lift, set_on_cluster

Jobs = Annotated[list[Job], read_running_jobs]

HEAP_WARNING, HEAP_CRITICAL = 0.85, 0.95
NEAR_LIMIT = 0.9
MOST_CONNECTIONS = 5000
PENDING_SECONDS, MOST_PENDING = 30, 100
LONG_SEARCH, LONG_TASK = timedelta(minutes=5), timedelta(hours=6)
SLOWEST_RECOVERY = 1024**2
# By the key in the statistics: what it counts, the limit, and its default.
_CONTEXTS = {
    "scroll_current": ("scroll", "search.max_open_scroll_context", 500),
    "point_in_time_current": ("point-in-time", "search.max_open_pit_context", 300),
}


def _old_generation(node: Node) -> float:
    """The share of the heap that has survived collection. The whole heap is often full, and that is normal."""
    old = node.stats.get("jvm", {}).get("mem", {}).get("pools", {}).get("old", {})
    return float(old["used_in_bytes"] / old["max_in_bytes"]) if old.get("max_in_bytes", 0) > 0 else 0.0


@check(
    "heap",
    {
        "pressure.heap": f"A node's old generation is {HEAP_WARNING:.0%} full; critical at {HEAP_CRITICAL:.0%}."
    },
)
def heap(nodes: facts.Nodes) -> Iterator[Finding]:
    shares = [(node.name, _old_generation(node)) for node in nodes]
    full = {name: share for name, share in shares if share >= HEAP_WARNING}
    if full:
        worst = max(nodes, key=_old_generation)
        held = {name: b["estimated_size_in_bytes"] for name, b in worst.stats.get("breakers", {}).items()}
        yield Finding(
            "pressure.heap",
            "critical" if full[worst.name] >= HEAP_CRITICAL else "warning",
            f"The heap is nearly full on {some(full)}",
            f"The old generation of {worst.name} is {full[worst.name]:.0%} full. Field data holds "
            f"{show_size(held.get('fielddata'))} of it, and requests {show_size(held.get('request'))}.",
            list(full),
            {"old_generation_percent": {name: round(100 * share) for name, share in full.items()}},
            advice="Stop aggregating on text fields, keep fewer shards on the node, or give it more heap.",
        )


@check(
    "leaks",
    {
        "pressure.contexts": f"A node's open scrolls or points in time are at {NEAR_LIMIT:.0%} of their limit; "
        "critical at the limit. Or the limit is too low for one search of the widest index.",
        "pressure.connections": f"A node has {MOST_CONNECTIONS:,} HTTP connections open.",
    },
)
def leaks(
    nodes: facts.Nodes, settings: facts.ClusterSettings, indices: facts.Indices | None = None
) -> Iterator[Finding]:
    searches = {node.name: node.stats.get("indices", {}).get("search", {}) for node in nodes}
    widest = max((index.primaries or 0 for index in (indices or {}).values()), default=0) / max(len(nodes), 1)
    for counter, (what, key, default) in _CONTEXTS.items():
        setting = settings.get(key, default)
        limit = int(setting.value)
        near = {name: n[counter] for name, n in searches.items() if n.get(counter, -1) >= NEAR_LIMIT * limit}
        # One scroll takes a context on every shard that it reads.
        if not near and setting.origin != "default" and limit < min(default, widest):
            near = {name: n[counter] for name, n in searches.items() if counter in n}
        if not near:
            continue
        most = max(near.values())
        too_low = setting.origin != "default" and limit < default and most < NEAR_LIMIT * default
        yield Finding(
            "pressure.contexts",
            "critical" if most >= limit else "warning",
            f"New {what} searches {'are' if most >= limit else 'will soon be'} refused on {some(near)}",
            f"{count(most, f'{what} context')} open, and {setting}.",
            [key, *near],
            {key: setting.value, "open": near},
            lift(setting, settings, default) if too_low else [set_on_cluster({key: most + most // 2})],
            "Find the client that does not close them, or that asks for a long keep-alive.",
            automatic=too_low or most >= limit,
            stopgap=not too_low,
        )
    connections = {node.name: node.stats.get("http", {}).get("current_open", 0) for node in nodes}
    if many := {name: number for name, number in connections.items() if number >= MOST_CONNECTIONS}:
        yield Finding(
            "pressure.connections",
            "warning",
            f"Clients hold {count(max(many.values()), 'HTTP connection')} open to {some(many)}",
            "Each takes a file descriptor and memory. A client that is made anew for each request leaks them.",
            list(many),
            {"current_open": many},
            advice="`ss -tn` on the node shows whose they are.",
        )


@check(
    "pending tasks",
    {
        "pressure.pending": f"The master has {MOST_PENDING} tasks queued, or one has waited {PENDING_SECONDS} s."
    },
)
def pending_tasks(health: facts.Health) -> Iterator[Finding]:
    if health.pending_tasks >= MOST_PENDING or health.longest_pending_seconds >= PENDING_SECONDS:
        waited = show_duration(timedelta(seconds=health.longest_pending_seconds))
        yield Finding(
            "pressure.pending",
            "warning",
            "The master is behind, so new indices, mappings and settings are slow to appear",
            f"{count(health.pending_tasks, 'pending task')}; the oldest has waited {waited}.",
            evidence={"pending": health.pending_tasks, "longest_seconds": health.longest_pending_seconds},
            advice="`eskit node threads` shows what the master is busy with. Constant mapping updates and very "
            "many shards are the usual causes.",
        )


@check(
    "long tasks",
    {
        "pressure.long-task": f"A search has run for {show_duration(LONG_SEARCH)}. Any other task on indices that "
        f"has run for {show_duration(LONG_TASK)} is info."
    },
)
def long_tasks(jobs: Jobs) -> Iterator[Finding]:
    # Background work, such as the GeoIP downloader, is a task that never ends; its action ends in [c].
    work = [job for job in jobs if job.action.startswith("indices:") and not job.action.endswith("[c]")]
    searches = [job for job in work if job.action.startswith("indices:data/read")]
    others = [job for job in work if job not in searches]
    for found, least, runaway in ((searches, LONG_SEARCH, True), (others, LONG_TASK, False)):
        slow = [job for job in found if job.running_seconds >= least.total_seconds()]
        slow.sort(key=lambda job: job.id)
        if slow:
            longest = max(slow, key=lambda job: job.running_seconds)
            yield Finding(
                "pressure.long-task",
                "warning" if runaway else "info",
                f"{count(len(slow), 'search' if runaway else 'task')} still running after {show_duration(least)}",
                f"{longest.action} ({longest.id}) has run for "
                f"{show_duration(timedelta(seconds=longest.running_seconds))}.",
                [job.id for job in slow],
                {
                    job.id: {"action": job.action, "running_seconds": round(job.running_seconds)}
                    for job in slow[:10]
                },
                [Call("task cancel", {"id": job.id}) for job in slow[:5] if runaway and job.cancellable],
                "`eskit task show ID` says what it is doing.",
                automatic=False,
            )


@check(
    "recovery speed",
    {"pressure.slow-recovery": f"Recoveries are throttled to under {show_size(SLOWEST_RECOVERY)} a second."},
)
def recovery_speed(settings: facts.ClusterSettings) -> Iterator[Finding]:
    speed = settings.get("indices.recovery.max_bytes_per_sec", "40mb")
    if not str(speed.value).startswith("-") and 0 < parse_size(str(speed.value)) < SLOWEST_RECOVERY:
        summary = "Replicas and moving shards take far too long to copy"
        evidence = {speed.key: speed.value}
        fix = lift(speed, settings, "40mb")
        yield Finding("pressure.slow-recovery", "warning", summary, f"{speed}.", [speed.key], evidence, fix)
