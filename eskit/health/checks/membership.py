"""The nodes as a group, and what is about to expire."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated

from eskit.base.text import count, some
from eskit.base.units import show_duration, show_time
from eskit.cluster.model.allocation import entries
from eskit.cluster.model.expiry_dates import ExpiryDate, read_certificates, read_licence
from eskit.health import facts
from eskit.health.absent import MISSED_FOR, AbsentNode, absence_advice, describe_absent
from eskit.health.check import check
from eskit.health.finding import Finding

NOTICE, URGENT = timedelta(days=30), timedelta(days=7)


@check(
    "node mix",
    {
        "shape.mixed-versions": "The nodes run different versions.",
        "shape.few-masters": "A cluster of several nodes has fewer than three that may be master, by "
        "their roles or because one has left.",
    },
)
def node_mix(nodes: facts.Nodes, absent: facts.Absent | None = None) -> Iterator[Finding]:
    versions = defaultdict(list)
    for node in nodes:
        if node.version:
            versions[node.version].append(node.name)
    if len(versions) > 1:
        yield Finding(
            "shape.mixed-versions",
            "warning",
            "The nodes run different versions, so shards cannot move from newer ones to older",
            "; ".join(f"{version} on {some(names)}" for version, names in sorted(versions.items())) + ".",
            [node.name for node in nodes],
            dict(versions),
            advice="Finish the upgrade.",
        )
    masters = [node.name for node in nodes if node.may_be_master]
    away = [node for node in absent or () if node.master_eligible]
    if away and 0 < len(masters) < 3:
        yield Finding(
            "shape.few-masters",
            "warning",
            "Losing one more node can leave the cluster without a master",
            f"Master-eligible, and gone from the cluster: {describe_absent(away)}. That leaves {some(masters)}.",
            [*_labels(away), *masters],
            {"master_eligible": masters, "nodes": len(nodes), "absent": _labels(away)},
            advice=f"{absence_advice(away)} If it is gone for good, add another master-eligible node.",
        )
    elif len(nodes) > 1 and 0 < len(masters) < 3:
        yield Finding(
            "shape.few-masters",
            "warning",
            "Losing one node can leave the cluster without a master",
            f"node.roles makes only {count(len(masters), 'node')} of {len(nodes)} master-eligible: {some(masters)}.",
            masters,
            {"master_eligible": masters, "nodes": len(nodes)},
            advice="Make three nodes master-eligible. A small voting-only node can be the third.",
        )


def _labels(nodes: list[AbsentNode]) -> list[str]:
    return [str(node.name or node.id) for node in nodes]


@check(
    "lost nodes",
    {
        "shape.node-gone": "A node that a kept report saw has left, and no shard or vote waits for it. It is "
        f"reported for {show_duration(MISSED_FOR)}, and is only info if the node was drained."
    },
)
def lost_nodes(
    absent: facts.Absent, nodes: facts.Nodes, settings: facts.ClusterSettings | None = None
) -> Iterator[Finding]:
    few_masters = sum(node.may_be_master for node in nodes) < 3
    # Otherwise the findings about shards and masters name it.
    gone = [node for node in absent if not node.left_shards and not (node.master_eligible and few_masters)]
    if not gone:
        return
    drained = entries(settings.get("cluster.routing.allocation.exclude._name")) if settings else []
    yield Finding(
        "shape.node-gone",
        "info" if all(node.name in drained for node in gone) else "warning",
        f"No longer in the cluster: {some(_labels(gone))}",
        f"An earlier report saw {describe_absent(gone)}.",
        _labels(gone),
        {"nodes": [node.name for node in nodes]},
        advice=f"{absence_advice(gone)} If it was removed on purpose, there is nothing to do.",
    )


def _expiring(id: str, what: str, found: list[ExpiryDate], now: datetime, advice: str) -> Iterator[Finding]:
    if soon := sorted((expiry for expiry in found if expiry.at - now < NOTICE), key=lambda expiry: expiry.at):
        left = soon[0].at - now
        when = f"expires in {show_duration(left)}" if left > timedelta() else "has expired"
        yield Finding(
            id,
            "critical" if left < URGENT else "warning",
            f"The {what} {when}",
            f"{soon[0].name} is valid until {show_time(soon[0].at)}.",
            [expiry.name for expiry in soon],
            {expiry.name: expiry.at for expiry in soon},
            advice=advice,
        )


_WHEN = f"expires within {NOTICE.days} days; critical within {URGENT.days}."


@check("licence", {"shape.licence": f"The licence {_WHEN}"})
def licence(found: Annotated[list[ExpiryDate], read_licence], now: facts.Now) -> Iterator[Finding]:
    return _expiring("shape.licence", "licence", found, now, "Renew it, or go back to the basic licence.")


@check("certificates", {"shape.certificate": f"A certificate of the node that answers {_WHEN}"})
def certificates(found: Annotated[list[ExpiryDate], read_certificates], now: facts.Now) -> Iterator[Finding]:
    advice = "Replace it on every node. Nodes with an expired certificate cannot join the cluster."
    return _expiring("shape.certificate", "TLS certificate", found, now, advice)
