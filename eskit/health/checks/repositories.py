"""Whether the snapshot repositories can be read and written."""

from collections.abc import Iterator

from eskit.base.errors import EskitError, ServerError
from eskit.base.text import some
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding


def _repair_advice(error: EskitError) -> str:
    if isinstance(error, ServerError) and error.kind == "snapshot_missing_exception":
        return (
            "The files of that snapshot are gone from its location. Put them back, or delete that snapshot."
        )
    return (
        "Make its location reachable from every node (mount, permissions, credentials), or register it again "
        "with the right one. Delete nothing in it."
    )


@check(
    "repositories",
    {
        "backups.repository-unreadable": "A repository's snapshots cannot be listed. A report only reads: "
        "`eskit repo verify` tests writing.",
        "backups.read-only": "Every repository that holds snapshots is read-only.",
    },
)
def repositories(backups: facts.Backups) -> Iterator[Finding]:
    for name, error in backups.unreadable.items():
        repo = backups.repositories[name]
        broken = isinstance(error, ServerError) and error.status not in (403, 429, 503)
        yield Finding(
            "backups.repository-unreadable",
            "critical" if broken else "unknown",
            f"Repository {name} "
            + ("is broken: its snapshots cannot be listed" if broken else "was not read"),
            error.message,
            [name],
            {"type": repo.type, "settings": repo.settings},
            advice=_repair_advice(error) if broken else error.hint,
            read_error=error.message,
        )
    read_only = [name for name, repo in backups.repositories.items() if repo.read_only]
    in_use = {snapshot.repo for snapshot in backups.snapshots} or backups.repositories.keys()
    if read_only and in_use <= set(read_only):
        yield Finding(
            "backups.read-only",
            "warning",
            f"No snapshot can be taken in {some(read_only)}",
            f"Every repository in use is registered as readonly: {some(read_only)}.",
            read_only,
            {name: repo.settings for name, repo in backups.repositories.items()},
            advice="If no other cluster writes to it, register it again without readonly; two writers corrupt a "
            "repository. Otherwise add one of this cluster's own with `eskit repo create`.",
        )
