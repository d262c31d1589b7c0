"""Running the checks of logs, so that what is over does not pass for the present."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from eskit.base.text import some
from eskit.base.units import show_time
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.readers.reader import Reader, optional
from eskit.health.catalog import LOG_CHECKS
from eskit.health.finding import UNKNOWN, Finding
from eskit.logs.evidence import Period, split_at
from eskit.logs.reading import Logs

PRESENT = timedelta(days=1)
_ABOUT_INDICES = {"logs.costly-search", "logs.slow-search", "logs.mapping-rejections", "logs.slow-indexing"}


def log_findings(reader: Reader, paths: Sequence[str]) -> list[Finding]:
    logs = Logs(paths)
    past, present = split_at(logs.events(), reader.now - PRESENT)
    indices = optional(read_indices, reader)
    findings = _run_checks(present, indices or {})
    if indices is not None and _are_of_cluster(logs, reader):
        findings = [_unless_indices_are_gone(finding, indices) for finding in findings]
    current = {(finding.id, *finding.resources) for finding in findings}
    for finding in _run_checks(past, indices or {}):
        if finding.severity != "info" and (finding.id, *finding.resources) not in current:
            findings.append(_as_past(finding, f"last seen at {show_time(finding.evidence['last_at'])}"))
    reader.notices += _notices(logs, reader)
    return findings + _unread(logs)


def _run_checks(period: Period, indices: Mapping[str, Index]) -> list[Finding]:
    return [finding for check in LOG_CHECKS for finding in check.function(period, indices)]


def _are_of_cluster(logs: Logs, reader: Reader) -> bool:
    identity = optional(read_identity, reader)
    return identity is not None and identity.uuid in logs.cluster_uuids


def _unless_indices_are_gone(finding: Finding, indices: Mapping[str, Index]) -> Finding:
    if finding.id not in _ABOUT_INDICES or not finding.resources:
        return finding
    for name in finding.resources:
        index = indices.get(name)
        if index and (index.created_at is None or index.created_at <= finding.evidence["last_at"]):
            return finding
    return _as_past(finding, "on indices that have been deleted since")


def _as_past(finding: Finding, when: str) -> Finding:
    return replace(finding, severity="info", summary=f"In the past, {when}: {finding.summary}")


def _notices(logs: Logs, reader: Reader) -> list[str]:
    notices = logs.notes + [f"{one.file}: {one.problem}" for one in logs.problems if not one.is_loss]
    if logs.cluster_uuids and not _are_of_cluster(logs, reader):
        notices.append(
            f"The logs name the cluster {some(sorted(logs.cluster_uuids))}, which may not be this one."
        )
    if logs.last and logs.last < reader.now - PRESENT:
        notices.append(f"The logs end at {show_time(logs.last)}, so they say nothing of the present.")
    return notices


def _unread(logs: Logs) -> list[Finding]:
    lost = [problem for problem in logs.problems if problem.is_loss]
    if not lost:
        return []
    files = [problem.file for problem in lost]
    cause = some(f"{problem.file}: {problem.problem}" for problem in lost)
    return [Finding(UNKNOWN, "unknown", f"Could not check all of the logs: {some(files)}", cause, files)]
