"""The nodes as a group, and what is about to expire."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated

from eskit.cluster.elastic import Expiry, read_certificates, read_licence
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.text import count, some
from eskit.units import show_duration, show_time

NOTICE, URGENT = timedelta(days=30), timedelta(days=7)


@check(
    {
        "shape.mixed-versions": "The nodes run different versions.",
        "shape.few-masters": "A cluster of several nodes has fewer than three that may be master.",
    }
)
def node_mix(nodes: facts.Nodes) -> Iterator[Finding]:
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
    if len(nodes) > 1 and 0 < len(masters) < 3:
        yield Finding(
            "shape.few-masters",
            "warning",
            "Losing one node can leave the cluster without a master",
            f"node.roles makes only {count(len(masters), 'node')} of {len(nodes)} master-eligible: {some(masters)}.",
            masters,
            {"master_eligible": masters, "nodes": len(nodes)},
            advice="Make three nodes master-eligible. A small voting-only node can be the third.",
        )


def _expiring(id: str, what: str, found: list[Expiry], now: datetime, advice: str) -> Iterator[Finding]:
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


@check({"shape.licence": f"The licence {_WHEN}"})
def licence(found: Annotated[list[Expiry], read_licence], now: facts.Now) -> Iterator[Finding]:
    return _expiring("shape.licence", "licence", found, now, "Renew it, or go back to the basic licence.")


@check({"shape.certificate": f"A certificate of the node that answers {_WHEN}"})
def certificates(found: Annotated[list[Expiry], read_certificates], now: facts.Now) -> Iterator[Finding]:
    advice = "Replace it on every node. Nodes with an expired certificate cannot join the cluster."
    return _expiring("shape.certificate", "TLS certificate", found, now, advice)
