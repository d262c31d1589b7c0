"""`eskit health report`."""

from collections.abc import Sequence
from typing import Annotated

from eskit.base.errors import EskitError
from eskit.changes.plan import Risk
from eskit.cluster.model.identity import read_health
from eskit.cluster.readers.reader import Reader, optional
from eskit.health import archive
from eskit.health.diagnosis import diagnose, with_findings
from eskit.health.overview import overview_of
from eskit.health.report import IgnoredFinding, Report, reported
from eskit.registry.declaration import operation
from eskit.registry.parameters import GIVEN_PATH, LOCAL_FILE, ONE_OR_MORE


@operation("health report", Risk.READ, example="eskit health report --host demo", agent=True, view="report")
def health_report(
    cluster: Reader,
    *,
    logs: Annotated[
        Sequence[str],
        "Add what these logs show: a file, a folder or a bundle. Repeatable.",
        LOCAL_FILE,
        GIVEN_PATH,
        ONE_OR_MORE,
    ] = (),
) -> Report:
    """Diagnose the cluster: an overview, then each problem with its root cause and its fix.

    Start here for any question about health, red or yellow indices, failing writes, disk or backups.
    """
    diagnosis = diagnose(cluster)
    if cluster.live:
        try:
            archive.keep(cluster.host.name, archive.summarize(cluster, diagnosis))
        except EskitError as error:
            cluster.notices.append(f"This report was not kept for `health diff`. {error.message}")
    if logs:  # after the report is kept, or the next one without logs would show these as cleared
        from eskit.health.from_logs import log_findings

        diagnosis = with_findings(diagnosis, log_findings(cluster, logs), cluster)
    health = optional(read_health, cluster)
    overview = overview_of(cluster)
    for finding in (*diagnosis.findings, *diagnosis.ignored):
        cluster.unread.pop(finding.read_error, None)  # no notice for what a finding reports
    return Report(
        host=cluster.host.name,
        status=next((found.severity for found in diagnosis.findings if found.severity != "info"), "ok"),
        cluster_status=health.status if health else None,
        captured_at=cluster.now,
        overview=overview,
        findings=[reported(finding, cluster.host.name) for finding in diagnosis.findings],
        ignored=[IgnoredFinding(finding.id, finding.resources) for finding in diagnosis.ignored],
        not_available=diagnosis.not_available,
    )
