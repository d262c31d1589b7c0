"""Why shards are unassigned, or are about to be."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from eskit.base.text import count, some
from eskit.cluster.model.allocation import filters_against
from eskit.cluster.model.settings import Setting
from eskit.cluster.model.shards import Shard
from eskit.cluster.model.templates import templates_for
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.allocation.cause import AllocationState, Cause
from eskit.health.checks.allocation.deciders import causes_of, standing_causes
from eskit.health.finding import Finding
from eskit.health.fixes import set_on_indices


@check(
    "shard allocation",
    {
        "allocation.disabled": "Allocation is switched off, for the cluster or for an index.",
        "allocation.filter": "A require, include or exclude filter leaves a shard, or any new one, no node.",
        "allocation.shards-per-node": "A total_shards_per_node limit leaves a shard, or any new one, no node.",
        "allocation.awareness": "Zone awareness leaves a copy no node.",
        "allocation.tier": "No node is of the data tier that an index prefers.",
        "allocation.too-few-nodes": "An index wants more copies than there are data nodes.",
        "allocation.throttled": "A recovery limit is 0, so no shard can start.",
        "allocation.retries-used-up": "A shard failed as often as index.allocation.max_retries allows.",
        "allocation.restore-failed": "A restore left a shard unassigned.",
        "allocation.node-lost": "A node that held shards has left.",
        "allocation.copy-lost": "No node has an up-to-date copy of a primary shard.",
        "allocation.refused": "Any other allocation decider says no.",
        "allocation.under-way": "Shards wait for their turn, and nothing stops them.",
        "allocation.unexplained": "Shards are unassigned, and the server's explanation could not be read.",
    },
)
def shard_allocation(
    groups: facts.Unassigned,
    settings: facts.ClusterSettings,
    nodes: facts.Nodes,
    disks: facts.Disks | None = None,
    backups: facts.Backups | None = None,
    shards: facts.Shards | None = None,
    absent: facts.Absent | None = None,
) -> Iterator[Finding]:
    present = {node.id for node in nodes}
    away = any(group.left_with is not None and group.left_with not in present for group in groups)
    data_nodes = [node for node in nodes if node.holds_data]
    state = AllocationState(settings, data_nodes, present, away, disks or [], backups, absent or [], groups)
    causes: dict[tuple[str, str], Cause] = {}
    stuck: dict[tuple[str, str], list[Shard]] = defaultdict(list)
    for group in groups:
        for cause in causes_of(group, state):
            causes.setdefault(cause.identity, cause)
            stuck[cause.identity] += group.shards
    for cause in standing_causes(state, shards or []):
        causes.setdefault(cause.identity, cause)
    # A retry comes last: it is wasted while anything else still stands in the way.
    for cause in sorted(causes.values(), key=lambda one: one.finding.id == "allocation.retries-used-up"):
        yield _finding(cause, stuck[cause.identity])


def _finding(cause: Cause, shards: list[Shard]) -> Finding:
    if not shards:
        return replace(cause.finding, summary=f"New shards are at risk: {cause.finding.summary}")
    indices = sorted({shard.index for shard in shards})
    red = sorted({shard.index for shard in shards if shard.primary})
    unassigned = f"{count(len(shards), 'shard' if red else 'replica')} unassigned"
    state = f"{count(len(red or indices), 'index')} {'red' if red else 'yellow'}, {unassigned}"
    fix = [set_on_indices(indices, cause.index_fix)] if cause.index_fix else []
    return replace(
        cause.finding,
        severity="critical" if red else "warning",
        summary=f"{state}: {cause.finding.summary}",
        resources=indices,
        evidence={**cause.finding.evidence, "unassigned_shards": len(shards)},
        fix=[*fix, *cause.finding.fix],
        index_settings=cause.finding.index_settings or list(cause.index_fix),
    )


@check(
    "template filters",
    {"allocation.template": "A template has an allocation filter that no data node passes."},
)
def template_filters(
    templates: facts.Templates, nodes: facts.Nodes, indices: facts.Indices
) -> Iterator[Finding]:
    data_nodes = [node for node in nodes if node.holds_data]
    red = [index.name for index in indices.values() if index.health == "red"]
    for template in templates:
        own = [Setting(key, value, "index") for key, value in template.settings.items()]
        against = [filters_against(own, node) for node in data_nodes]
        # Once it has made an index red, the finding about that index names it.
        if against and all(against) and not any(template in templates_for(templates, name) for name in red):
            key, value = against[0][0].key, against[0][0].value
            yield Finding(
                "allocation.template",
                "warning",
                f"The next index made from {template.kind} template {template.name} will be red",
                f"It sets {key} = {value}, and no data node passes that.",
                [template.name],
                {key: value, "patterns": template.patterns},
                advice="Take that setting out of the template, or add such a node.",
            )


@check(
    "cluster status", {"allocation.status": "The cluster is red or yellow, and no other finding can say why."}
)
def cluster_status(
    health: facts.Health,
    groups: facts.Unassigned | None = None,
    settings: facts.ClusterSettings | None = None,
    nodes: facts.Nodes | None = None,
    indices: facts.Indices | None = None,
) -> Iterator[Finding]:
    if health.status == "green" or (groups and settings and nodes is not None):
        return
    affected = [index.name for index in (indices or {}).values() if index.health in ("red", "yellow")]
    if health.initializing_shards and not groups:
        why = f"{count(health.initializing_shards, 'shard')} still starting."
    else:
        why = f"{count(health.unassigned_shards, 'shard')} unassigned; what would tell why could not be read."
    yield Finding(
        "allocation.status",
        "critical" if health.status == "red" else "warning",
        f"The cluster is {health.status}" + (f": {some(affected)}" if affected else ""),
        why,
        affected,
        {"unassigned_shards": health.unassigned_shards, "initializing_shards": health.initializing_shards},
        advice="`eskit shard list` shows the shards, and the recoveries under way.",
    )
