"""`eskit repo delete`."""

from dataclasses import replace

from eskit.base.errors import Refused
from eskit.base.text import count, some
from eskit.changes.plan import Plan, Risk
from eskit.cluster.model.mounts import mounted_from
from eskit.cluster.model.snapshots import read_snapshots
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.repos import RepoName, repo_target, unregister_step
from eskit.commands.shared.snapshots.names import one_repo
from eskit.registry.declaration import operation


@operation("repo delete", Risk.DESTROY, example="eskit repo delete old-backups")
def repo_delete(cluster: Reader, name: RepoName) -> Plan:
    """Unregister a repository. Its files stay in the storage, out of this cluster's reach."""
    repo = one_repo(cluster, name)
    if mounted := mounted_from(cluster, repo):
        message = f"Will not delete repository {name}: it backs the searchable snapshot {some(mounted)}."
        raise Refused(message, "Delete the mounted indices first.")
    snapshots = optional(read_snapshots, cluster, name)
    if running := [found.ref for found in snapshots or () if found.state == "IN_PROGRESS"]:
        raise Refused(f"Snapshot {some(running)} is still being taken.", "Wait for it, or delete it first.")
    held = "its snapshots, which cannot be listed" if snapshots is None else count(len(snapshots), "snapshot")
    step = replace(unregister_step(repo), loses=f"Access to {held}, in {name}.")
    note = "No file is deleted: registering the same place again brings the snapshots back."
    return Plan(f"Delete repository {name}", [repo_target(repo)], [step], [note])
