"""Copies of a shard, or masters, that share a zone, a rack or a machine."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from eskit.base.text import count, some
from eskit.cluster.inference.placement import AWARENESS, Placement
from eskit.cluster.model.allocation import entries
from eskit.cluster.model.nodes import Node
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.fixes import set_on_cluster

SAME_HOST = "cluster.routing.allocation.same_shard.host"
_FAILS_TOGETHER = re.compile(
    r"(?:^|[._-])(?:zone|az|rack|dc|data_?cent(?:er|re)|site|room|region|location|(?:fault|failure)_?domain"
    r"|host|hostname|machine|server|chassis|hypervisor|k8s_node)(?:[._-]?(?:id|name))?$",
    re.IGNORECASE,
)


def _domains(nodes: list[Node], awareness: list[str]) -> dict[str, dict[str, str]]:
    """For each attribute that tells places apart, its value by node. The widest comes first."""
    keys = {
        key for node in nodes for key in node.attributes if key in awareness or _FAILS_TOGETHER.search(key)
    }
    domains = {key: {one.name: one.attributes[key] for one in nodes if key in one.attributes} for key in keys}
    widths = {key: len(set(places.values())) for key, places in domains.items()}
    return {key: domains[key] for key in sorted(keys, key=lambda key: (widths[key], key)) if widths[key] > 1}


def _together(placement: Placement, places: dict[str, str]) -> dict[tuple[str, int], str]:
    """The shards with several copies, all in one place."""
    found = {}
    for shard, holders in placement.holders.items():
        place = places.get(holders[0])
        if place and len(holders) > 1 and all(places.get(node) == place for node in holders):
            found[shard] = place
    return found


@check(
    "zones",
    {
        "topology.same-zone": "All copies of a shard are on nodes with one value of an attribute such as zone or "
        "rack, and other data nodes have another. Info if no node elsewhere may hold the index.",
        "topology.same-machine": "All copies of a shard are on nodes with one address. Info if all nodes have it.",
    },
)
def zones(
    placement: facts.Placement, indices: facts.Indices, cluster: facts.ClusterSettings
) -> Iterator[Finding]:
    named: set[tuple[str, int]] = set()
    for key, places in _domains(list(placement.nodes.values()), placement.awareness).items():
        shared = {shard: place for shard, place in _together(placement, places).items() if shard not in named}
        if shared:
            named.update(shared)
            forced = entries(cluster.get(f"cluster.routing.allocation.awareness.force.{key}.values"))
            obstacle = _obstacle(key, places, forced, placement, indices)
            yield _same_zone(key, places, shared, placement, obstacle)
    machines = {name: node.ip or node.host or name for name, node in placement.nodes.items()}
    shared = {shard: place for shard, place in _together(placement, machines).items() if shard not in named}
    if shared and len(set(machines.values())) > 1:
        yield _same_machine(shared, machines)
    elif shared:
        yield Finding(
            "topology.same-machine",
            "info",
            "All data nodes are on one machine",
            f"{some(machines)} have the same address, so replicas do not guard against its loss.",
            list(machines),
        )


def _obstacle(
    key: str, places: dict[str, str], forced: list[str], placement: Placement, indices: facts.Indices
) -> str:
    """Why awareness of this attribute could leave shards unassigned."""
    lacking = [name for name in placement.nodes if name not in places]
    if lacking:
        return (
            f"First give {some(lacking)} node.attr.{key}: under awareness, a node without it gets no shard."
        )
    if placement.awareness and key not in placement.awareness:
        return f"Add {key} to {AWARENESS}, if every zone has the nodes for both attributes."
    zones = len({*places.values(), *forced})
    for name, index in indices.items():
        allowed = placement.allowed(name)
        copies = min(1 + (index.replicas or 0), len(allowed))
        room = Counter(places[node.name] for node in allowed)
        if sum(min(nodes, math.ceil(copies / zones)) for nodes in room.values()) < copies:
            return f"First let {name} use nodes in each {key}, or awareness leaves some of its copies unassigned."
    return ""


def _same_zone(
    key: str, places: dict[str, str], shared: dict[tuple[str, int], str], placement: Placement, obstacle: str
) -> Finding:
    names = sorted({index for index, _ in shared})
    (index, shard), place = min(shared.items())
    why = f"The nodes have node.attr.{key}, but {AWARENESS} does not name it."
    if key in placement.awareness:
        why = f"{AWARENESS} names {key}, but the copies have not moved apart yet."
    could_spread = any(len({places.get(node.name) for node in placement.allowed(name)}) > 1 for name in names)
    if not could_spread:
        why = f"Its tier or its allocation filters allow no node in another {key}."
    finding = Finding(
        "topology.same-zone",
        "warning" if could_spread else "info",
        f"Losing one {key} would lose every copy of {count(len(shared), 'shard')}: {some(names)}",
        f"Shard {shard} of {index} has its primary and replicas in the same {key}, {place}. {why}",
        names,
        {"attribute": key, "shards": dict(Counter(shared.values())), "nodes": dict(Counter(places.values()))},
        advice=obstacle,
        automatic=False,
    )
    if obstacle:
        return finding
    return replace(
        finding,
        fix=[set_on_cluster({AWARENESS: ",".join(placement.awareness) or key})],
        advice=f"The fix moves shards. Check that each {key} has the disk for its share of the copies.",
    )


def _same_machine(shared: dict[tuple[str, int], str], machines: dict[str, str]) -> Finding:
    names = sorted({index for index, _ in shared})
    (index, shard), machine = min(shared.items())
    nodes = [name for name in machines if machines[name] == machine]
    return Finding(
        "topology.same-machine",
        "warning",
        f"Losing one machine would lose every copy of {count(len(shared), 'shard')}: {some(names)}",
        f"Shard {shard} of {index} has its primary and replicas on the same host, {machine}, which runs {some(nodes)}.",
        names,
        {"shards": dict(Counter(shared.values()))},
        advice=f"{SAME_HOST} = true keeps new copies apart, and moves none. To move these, give each node its "
        f"machine as node.attr.host, and name that in {AWARENESS}.",
    )


@check(
    "master zones",
    {
        "topology.masters": "One zone, rack or machine has half or more of three or more master-eligible nodes "
        "(info). A warning if it has them all, while data nodes are elsewhere too."
    },
)
def master_zones(nodes: facts.Nodes) -> Iterator[Finding]:
    masters = [node.name for node in nodes if node.may_be_master]
    if len(masters) < 3:
        return  # that is shape.few-masters
    domains = _domains(nodes, [])
    machines = {node.name: node.ip for node in nodes if node.ip}
    if len(set(machines.values())) > 1:
        domains.setdefault("machine", machines)
    for key, places in domains.items():
        for place, votes in Counter(places[name] for name in masters if name in places).most_common(1):
            if 2 * votes < len(masters):
                continue
            yield Finding(
                "topology.masters",
                "warning" if votes == len(masters) else "info",
                f"Losing {key} {place} would leave no quorum to elect a master",
                f"{votes} of {len(masters)} master-eligible nodes are in the same {key}, {place}.",
                [name for name in masters if places.get(name) == place],
                {key: {name: places.get(name) for name in masters}},
                advice=f"Put one master-eligible node in each of three {key}s. A small voting-only node will do.",
            )
            return
