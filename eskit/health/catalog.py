"""Every check. Among findings of one severity, earlier ones come first, so causes stand before symptoms."""

from dataclasses import dataclass

from eskit.health.checks import (
    access,
    allocation,
    backups,
    blocks,
    breakers,
    disk,
    indicators,
    jobs,
    lifecycle,
    lifecycle_delays,
    limits,
    membership,
    pipelines,
    policies,
    pressure,
    request_limits,
    routes,
    shape,
    writes,
)
from eskit.health.checks.coverage import coverage
from eskit.health.checks.definitions import aliases, conflicts, dropped, growth, stopped, templates, volume
from eskit.health.checks.logs import nodes as node_logs
from eskit.health.checks.logs import searches as search_logs
from eskit.health.checks.logs import writes as write_logs
from eskit.health.checks.repositories import repositories
from eskit.health.checks.topology import replicas, zones
from eskit.health.checks.workload import (
    churn,
    costly_searches,
    hot_nodes,
    oversharding,
    search_memory,
    slow_nodes,
    uneven_shards,
)
from eskit.health.finding import UNKNOWN

CHECKS = (
    blocks.cluster_blocks,  # these forbid every other fix
    access.account_reach,
    jobs.unfinished_jobs,
    breakers.breaker_limits,
    disk.disk_space,
    blocks.index_blocks,
    disk.disk_balance,
    allocation.shard_allocation,
    allocation.cluster_status,
    allocation.template_filters,
    blocks.automatic_creation,
    routes.closed_indices,
    routes.write_aliases,
    routes.alias_names,
    pipelines.pipelines,
    writes.active_copies,
    writes.refresh,
    limits.shard_budget,
    limits.mapping_limits,
    limits.shard_documents,
    limits.file_descriptors,
    request_limits.request_limits,
    uneven_shards.uneven_shards,
    hot_nodes.hot_nodes,
    costly_searches.costly_searches,
    search_memory.field_memory,
    search_memory.open_scrolls,
    churn.refreshes_and_merges,
    churn.rewrites,
    slow_nodes.node_processors,
    slow_nodes.node_latency,
    pressure.heap,
    breakers.rejected_work,
    pressure.leaks,
    pressure.pending_tasks,
    pressure.long_tasks,
    pressure.recovery_speed,
    repositories,
    policies.snapshot_schedule,
    policies.snapshot_policies,
    backups.snapshots,
    coverage,
    lifecycle.lifecycle_running,
    lifecycle.lifecycle_errors,
    lifecycle.stream_lifecycle_errors,
    lifecycle_delays.lifecycle_progress,
    lifecycle.rollover,
    zones.zones,
    zones.master_zones,
    replicas.replicas,
    oversharding.oversharding,
    shape.shard_sizes,
    templates.templates,
    conflicts.field_definitions,
    dropped.closed_mappings,
    dropped.ignored_values,
    growth.mapping_growth,
    aliases.alias_overlap,
    aliases.stale_aliases,
    shape.dated_series,
    volume.series_volume,
    stopped.stopped_series,
    membership.node_mix,
    membership.lost_nodes,
    membership.licence,
    membership.certificates,
    indicators.server_health_report,
)
# These send no costly request, so a watch runs them in every round.
LIGHT_CHECKS = (
    blocks.cluster_blocks,
    breakers.breaker_limits,
    limits.file_descriptors,
    slow_nodes.node_processors,
    pressure.heap,
    breakers.rejected_work,
    pressure.pending_tasks,
    pressure.recovery_speed,
)
# These run only with `--logs`.
LOG_CHECKS = (
    search_logs.slow_searches,
    write_logs.rejected_documents,
    write_logs.slow_indexing,
    node_logs.memory,
    node_logs.departures,
    node_logs.refusals,
)


@dataclass(frozen=True)
class FindingKind:
    id: str
    check: str
    when: str


def finding_kinds() -> list[FindingKind]:
    checks = (*CHECKS, *LOG_CHECKS)
    kinds = [FindingKind(id, check.name, when) for check in checks for id, when in check.kinds.items()]
    kinds.sort(key=lambda kind: kind.id.partition(".")[0])
    return [*kinds, FindingKind(UNKNOWN, "any", "A check could not read its data. The cause says why.")]
