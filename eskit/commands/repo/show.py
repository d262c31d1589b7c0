"""`eskit repo show`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eskit.base.data import fields_of
from eskit.base.errors import EskitError
from eskit.changes.plan import Risk
from eskit.cluster.model.snapshots import read_snapshots
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.repos import RepoName, RepoRow, repo_row
from eskit.commands.shared.snapshots.names import one_repo
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class RepoDetail(RepoRow):
    uuid: str | None
    snapshots: int | None
    newest_complete: str | None
    newest_complete_at: datetime | None
    problem: str | None  # why its snapshots cannot be listed
    settings: dict[str, Any]


@operation("repo show", Risk.READ, example="eskit repo show backups", agent=True)
def repo_show(cluster: Reader, name: RepoName) -> RepoDetail:
    """Show one repository: its settings, whether it can be read, and its newest complete snapshot."""
    repo = one_repo(cluster, name)
    try:
        snapshots, problem = read_snapshots(cluster, name), None
    except EskitError as error:
        snapshots, problem = [], error.message
    newest = next((found for found in reversed(snapshots) if found.state == "SUCCESS"), None)
    return RepoDetail(
        **fields_of(repo_row(repo)),
        uuid=repo.uuid,
        snapshots=None if problem else len(snapshots),
        newest_complete=newest.name if newest else None,
        newest_complete_at=newest.started_at if newest else None,
        problem=problem,
        settings=dict(sorted(repo.settings.items())),
    )
