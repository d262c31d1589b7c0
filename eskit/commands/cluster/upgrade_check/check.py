"""`eskit cluster upgrade-check`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from eskit.base.errors import EskitError, UsageError
from eskit.base.text import some
from eskit.changes.plan import Call, Risk
from eskit.cluster.inference.unseen import read_unseen
from eskit.cluster.model.deprecations import Deprecation, read_deprecations
from eskit.cluster.model.identity import read_health, read_identity, version_numbers
from eskit.cluster.model.nodes import read_node_info
from eskit.cluster.readers.reader import Reader
from eskit.commands.cluster.upgrade_check.old_indices import old_indices
from eskit.commands.cluster.upgrade_check.versions import Version, parse_version, path_findings, shown
from eskit.health.finding import UNKNOWN, WORST_FIRST, Finding, Severity
from eskit.health.fixes import set_on_cluster, set_on_indices
from eskit.health.readiness import UpgradeCheck
from eskit.health.report import reported
from eskit.registry.declaration import operation

SEVERITIES: dict[str, Severity] = {"critical": "critical", "warning": "warning"}


@operation(
    "cluster upgrade-check",
    Risk.READ,
    example="eskit cluster upgrade-check --to 9.1",
    agent=True,
    view="upgrade",
)
def cluster_upgrade_check(
    cluster: Reader, *, to: Annotated[str, "The version to upgrade to, such as 9.1."]
) -> UpgradeCheck:
    """Say whether the cluster is ready for a version: the path, old indices, and the server's deprecations.

    Exit 3 means not ready, and exit 1 that something could not be checked.
    """
    target, identity = parse_version(to), read_identity(cluster)
    if identity.serverless:
        raise UsageError("Elasticsearch Serverless has no version to upgrade.", "Elastic upgrades it.")
    topics = {"path": _path, "status": _status}
    if target[0] > identity.numbers[0]:
        topics |= {"old indices": old_indices, "account's reach": _unseen, "deprecations": _deprecations}
    findings: list[Finding] = []
    for topic, look in topics.items():
        try:
            findings += look(cluster, target)
        except EskitError as error:
            summary = f"The {topic} could not be checked"
            findings.append(Finding(UNKNOWN, "unknown", summary, error.message, advice=error.hint))
    findings.sort(key=lambda finding: WORST_FIRST.index(finding.severity))
    severities = {finding.severity for finding in findings}
    ready: bool | None = "critical" not in severities
    if ready and "unknown" in severities:
        ready = None
    rows = [reported(replace(finding, automatic=False), cluster.host.name) for finding in findings]
    return UpgradeCheck(ready, identity.product, identity.version, shown(target), rows)


def _path(cluster: Reader, target: Version) -> Iterator[Finding]:
    identity = read_identity(cluster)
    versions = [version_numbers(node["version"]) for node in read_node_info(cluster).values()] or [
        identity.numbers
    ]
    yield from path_findings(identity.product, min(versions), max(versions), target)


def _status(cluster: Reader, target: Version) -> Iterator[Finding]:
    health = read_health(cluster)
    if health.status != "green":
        yield Finding(
            "upgrade.status",
            "critical" if health.status == "red" else "warning",
            f"The cluster is {health.status}",
            "Shards lack copies, so stopping a node may take data offline.",
            advice="`eskit health report` names the cause.",
        )


def _unseen(cluster: Reader, target: Version) -> Iterator[Finding]:
    unseen = read_unseen(cluster) if cluster.host.logs_in else []
    if unseen:
        summary = f"Indices that the account may not see were not checked: {some(unseen)}"
        yield Finding(UNKNOWN, "unknown", summary, "Its role does not cover them.", unseen)


def _deprecations(cluster: Reader, target: Version) -> Iterator[Finding]:
    if not read_identity(cluster).is_elasticsearch():
        advice = "Read the release's breaking changes, and the nodes' deprecation logs."
        cause = "OpenSearch has no API that lists them."
        yield Finding("upgrade.deprecation", "info", "Deprecations were not checked", cause, advice=advice)
        return
    alike: dict[Deprecation, list[Deprecation]] = defaultdict(list)
    for one in read_deprecations(cluster):
        alike[replace(one, resource=None, details="")].append(one)
    for group in alike.values():
        first = group[0]
        resources = [one.resource for one in group if one.resource]
        advice = (
            "Mend it on each node while that is down for the upgrade. " if first.resolved_by_upgrade else ""
        )
        yield Finding(
            "upgrade.deprecation",
            "warning" if first.resolved_by_upgrade else SEVERITIES.get(first.level, "info"),
            first.message,
            first.details or f"The server lists this under {first.area}.",
            resources,
            {"area": first.area, "level": first.level},
            _removal(first, resources),
            f"{advice}See {first.url}" if first.url else advice,
        )


def _removal(deprecation: Deprecation, resources: list[str]) -> list[Call]:
    resets = dict.fromkeys(deprecation.removable_settings)
    if resets and deprecation.area == "index_settings":
        return [set_on_indices(resources, resets)]
    if resets and deprecation.area in ("cluster_settings", "node_settings"):
        return [set_on_cluster(resets)]
    return []
