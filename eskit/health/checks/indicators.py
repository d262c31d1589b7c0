"""Elasticsearch's own health report, as a second opinion."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from eskit.cluster.model.indicators import Indicator, read_indicators
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding

ID = "server.indicator"
# The findings that speak of the same thing as each indicator, by the start of their ids.
_COVERED_BY = {
    "shards_availability": ("allocation.", "disk.watermark"),
    "disk": ("disk.watermark",),
    "shards_capacity": ("limits.shards",),
    "ilm": ("lifecycle.",),
    "data_stream_lifecycle": ("lifecycle.",),
    "slm": ("backups.policy-",),
    "repository_integrity": ("backups.repository-",),
}


@check(
    "server health report",
    {
        ID: "An indicator of _health_report (Elasticsearch 8.7 and later) is yellow or red, and no finding covers it. "
        "The disk indicator lags, and is only info once every node has room."
    },
)
def server_health_report(
    indicators: Annotated[list[Indicator], read_indicators],
    disks: facts.Disks | None = None,
    nodes: facts.Nodes | None = None,
) -> Iterator[Finding]:
    roomy = {disk.node for disk in disks or () if not disk.passed}
    all_have_room = nodes and all(node.name in roomy for node in nodes)
    for found in indicators:
        if found.status not in ("yellow", "red"):
            continue
        if found.name == "disk" and all_have_room:
            yield Finding(
                ID,
                "info",
                f"The server's disk indicator is still {found.status}",
                "No node's disk is past a watermark now. The server looks again every 30 s by default.",
                [found.name],
                {"health_report": {found.name: f"{found.status}: {found.symptom}"}},
            )
        else:
            yield Finding(
                ID,
                "critical" if found.status == "red" else "warning",
                f"The server's {found.name} indicator is {found.status}",
                found.symptom,
                [found.name],
                {"health_report": {found.name: f"{found.status}: {found.symptom}"}},
                advice=f"GET /_health_report/{found.name} has the server's own diagnosis.",
            )


def fold_in(findings: list[Finding]) -> list[Finding]:
    """An indicator becomes evidence for the first finding that covers it, and is not reported twice."""
    folded = [finding for finding in findings if finding.id != ID]
    for indicator in (finding for finding in findings if finding.id == ID):
        ids = _COVERED_BY.get(indicator.resources[0], ())
        place = next((n for n, f in enumerate(folded) if f.id.startswith(ids) and f.severity != "info"), None)
        if place is None:
            folded.append(indicator)
        else:
            folded[place] = replace(folded[place], evidence=folded[place].evidence | indicator.evidence)
    return folded
