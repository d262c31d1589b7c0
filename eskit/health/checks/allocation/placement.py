"""Causes that lie in the rules on where shards may go."""

from collections import Counter
from dataclasses import replace

from eskit.base.text import count, one_line, some
from eskit.cluster.model.allocation import UnassignedGroup, entries, entries_matching, filters_against
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.settings import Setting
from eskit.cluster.model.shards import Objection
from eskit.health.checks.allocation.cause import AllocationState, Cause, cause, caused_by
from eskit.health.fixes import lift, set_on_cluster

_AWARENESS = "cluster.routing.allocation.awareness."


def too_few_nodes(group: UnassignedGroup, state: AllocationState) -> Cause:
    replicas = group.settings.get("index.number_of_replicas", "1")
    expansion = group.settings.get("index.auto_expand_replicas", "false")
    nodes = len(state.nodes)
    if expansion == "false":
        asks = f"index.number_of_replicas = {replicas}"
        ceiling = replicas
    else:
        asks = f"index.auto_expand_replicas = {expansion}"
        ceiling = expansion.partition("-")[2]
    return cause(
        "allocation.too-few-nodes",
        "too few data nodes",
        f"{asks} (on the index), but the cluster has {count(nodes, 'data node')}, and two copies of a shard "
        "may not share one (same_shard).",
        {"index.auto_expand_replicas": f"{min(nodes - 1, 1)}-{ceiling}"},
        evidence={"index.number_of_replicas": replicas, "data_nodes": nodes},
        advice="Only another data node gives these indices the redundancy that they ask for. With the fix, "
        "the replicas come back when one joins.",
        index_settings=["index.number_of_replicas", "index.auto_expand_replicas"],
    )


def switched_off(setting: Setting, state: AllocationState) -> Cause:
    summary = "shard allocation is switched off" + ("" if setting.value == "none" else " for some shards")
    why = "It is usually set for a restart, and has to be reset afterwards."
    found = caused_by(setting, state, "allocation.disabled", summary, why, otherwise="all")
    if not state.node_away:
        return found
    advice = "A node is away, and someone may be restarting it. Switch allocation on once it is back."
    return replace(found, finding=replace(found.finding, automatic=False, advice=advice))


def filtered(filters: list[Setting], node: Node, state: AllocationState) -> list[Cause]:
    return [_filter(setting, node, state) for setting in filters_against(filters, node)]


def _filter(setting: Setting, node: Node, state: AllocationState) -> Cause:
    summary = "an allocation filter leaves no node for the shards"
    matching = [other.name for other in state.nodes if entries_matching(setting, other)]
    if ".exclude." not in setting.key:
        why = f"Only {some(matching)} matches it." if matching else "No data node matches it."
        return caused_by(setting, state, "allocation.filter", summary, why, otherwise="")
    found = caused_by(setting, state, "allocation.filter", summary, f"It excludes {some(matching)}.", "")
    # The other entries were put there for reasons of their own.
    rest = ",".join(item for item in entries(setting) if item not in entries_matching(setting, node))
    if not rest:
        return found
    if setting.origin == "index":
        return replace(found, index_fix={setting.key: rest})
    fix = set_on_cluster({setting.key: rest}, "transient" if setting.origin == "transient" else None)
    return replace(found, finding=replace(found.finding, fix=[fix]))


def shards_per_node(setting: Setting, state: AllocationState) -> Cause:
    why = f"The {count(len(state.nodes), 'data node')} cannot hold every shard under that limit."
    return caused_by(setting, state, "allocation.shards-per-node", "the nodes are at a shard limit", why, -1)


def awareness(state: AllocationState) -> Cause:
    id, summary = "allocation.awareness", "zone awareness leaves no node for the shards"
    attributes = state.settings.get(f"{_AWARENESS}attributes")
    zones = {name: Counter(node.attributes.get(name) for node in state.nodes) for name in entries(attributes)}
    for name, found in zones.items():
        if without_attribute := [node.name for node in state.nodes if name not in node.attributes]:
            why = (
                f"node.attr.{name} is not set on {some(without_attribute)}, which therefore takes no shards."
            )
            advice = f"Set node.attr.{name} on every data node, if awareness is meant."
            # Where some nodes have the attribute, awareness works, and the others are what is wrong.
            unused = len(without_attribute) == len(state.nodes)
            return caused_by(attributes, state, id, summary, why, advice=advice, automatic=unused)
        forced = state.settings.get(f"{_AWARENESS}force.{name}.values")
        if empty := [zone for zone in entries(forced) if zone not in found]:
            why = f"No node has {name} {some(empty)}, and the copies meant for there are put nowhere else."
            return caused_by(forced, state, id, summary, why, advice=f"Start a node with that {name}.")
    spread = "; ".join(f"{name} {zone}: {n}" for name, found in zones.items() for zone, n in found.items())
    why = f"Copies must be spread evenly over zones that are uneven in nodes ({spread})."
    advice = "Add nodes to the smaller zone, or ask for fewer replicas. The fix gives up zone awareness."
    return caused_by(attributes, state, id, summary, why, advice=advice, automatic=False)


def no_such_tier(group: UnassignedGroup, state: AllocationState) -> Cause:
    key = "index.routing.allocation.include._tier_preference"
    wanted = Setting(key, group.settings.get(key), "index")
    tiers = sorted({role for node in state.nodes for role in node.roles if role.startswith("data_")})
    coldest_first = [tier for tier in ("data_cold", "data_warm", "data_hot", "data_content") if tier in tiers]
    fallback = [tier for tier in coldest_first if tier not in entries(wanted)][:1]
    usable = fallback and "data_frozen" not in entries(wanted) and not set(entries(wanted)) & set(tiers)
    return cause(
        "allocation.tier",
        "too few nodes are of the right data tier",
        f"{wanted}. The data nodes are of these tiers: {', '.join(tiers) or 'none'}.",
        {key: ",".join([*entries(wanted), *fallback])} if usable else None,
        evidence={key: wanted.value, "tiers": tiers},
        advice="Add a node of that tier. With a second preference, the shards move to it when it joins.",
    )


def refused(objection: Objection, group: UnassignedGroup, state: AllocationState) -> Cause:
    """Any decider that has no rule of its own here."""
    settings = state.named_in(objection.explanation, group)
    why = " ".join(
        [*(f"{setting}." for setting in settings), f"The server says: {one_line(objection.explanation)}"]
    )
    same_host = [setting for setting in settings if setting.key.endswith("same_shard.host")]
    return cause(
        "allocation.refused",
        f"the {objection.decider} decider refuses them",
        why,
        fix=lift(same_host[0], state.settings, "false") if same_host else [],
        advice="Copies on one machine fail together: add a machine if you can."
        if same_host
        else "`eskit shard explain INDEX` shows what each node says.",
    )
