"""Deleting snapshots, and what is lost with them."""

from collections import defaultdict
from collections.abc import Sequence

from eskit.base.errors import Refused
from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Step
from eskit.cluster.inference.coverage import SavedIndex, saved_in
from eskit.cluster.inference.freshness import Backup, freshness_of
from eskit.cluster.inference.provenance import why_date_is_unreliable
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.snapshots import Snapshot, read_backups, read_deletions, read_snapshot
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.requests import Request, path
from eskit.commands.shared.snapshots.names import NAMED


def delete_snapshot_steps(
    cluster: Reader, chosen: Sequence[Snapshot], elsewhere: dict[SavedIndex, Snapshot]
) -> list[Step]:
    """One step for each snapshot, guarded by its successors in `elsewhere`. Refuses one that backs a mounted index."""
    steps = []
    for snapshot in chosen:
        if mounted := [mount.index for mount in read_mounts(cluster) if mount.snapshot_uuid == snapshot.uuid]:
            message = f"Will not delete {snapshot.ref}: it backs the searchable snapshot {some(mounted)}."
            raise Refused(message, "That index has no other copy of its data. Delete it first.")
        which = {"repo": snapshot.repo, "name": snapshot.name, "uuid": snapshot.uuid}
        saved = [index for index in saved_in(cluster, snapshot) if index in elsewhere]
        successors = {elsewhere[index].ref: elsewhere[index].uuid for index in saved}
        step = Step(
            f"Delete {snapshot.ref}",
            Request("DELETE", path("/_snapshot/{}/{}", snapshot.repo, snapshot.name)),
            expect(snapshot_deleted, **which),
            guard=expect(snapshot_prunable, **which, successors=successors),
            saved=sorted(map(str, saved)),
            loses=f"The backup of {some(sorted(snapshot.indices)) or 'no index'}, in {snapshot.ref}.",
            long=True,
        )
        steps.append(step)
    return steps


@condition("snapshots.deletable")
def snapshot_deletable(reader: Reader, reply: Reply, repo: str, name: str, uuid: str) -> Verdict:
    """It is still the same snapshot, and no index is mounted from it."""
    found = read_snapshot(reader, repo, name)
    if not found or found.uuid != uuid:
        return Verdict("failed", f"Deleted or made anew since the plan: {repo}/{name}.")
    if mounted := [mount.index for mount in read_mounts(reader) if mount.snapshot_uuid == uuid]:
        return Verdict("failed", f"Mounted from {found.ref}: {some(mounted)}.")
    return Verdict("done")


@condition("snapshots.prunable")
def snapshot_prunable(
    reader: Reader, reply: Reply, repo: str, name: str, uuid: str, successors: dict[str, str]
) -> Verdict:
    """It can be deleted, and the other snapshots of its indices, by name or REPO/NAME and UUID, are still there."""
    for other, its_uuid in successors.items():
        its_repo, its_name = other.split("/", 1) if "/" in other else (repo, other)
        found = read_snapshot(reader, its_repo, its_name)
        if not found or found.uuid != its_uuid or its_name in read_deletions(reader, its_repo):
            return Verdict("failed", f"{its_repo}/{its_name} is gone, so {name} may now be a last backup.")
    return snapshot_deletable(reader, reply, repo, name, uuid)


@condition("snapshots.deleted")
def snapshot_deleted(reader: Reader, reply: Reply, repo: str, name: str, uuid: str) -> Verdict:
    if name in (optional(read_deletions, reader, repo) or ()):
        return Verdict("working", "The server is deleting it, after any snapshot that is running there.")
    found = read_snapshot(reader, repo, name)
    if found and found.uuid == uuid:
        return Verdict("absent", f"Still there: {found.ref}.")
    return Verdict("done")


def saved_elsewhere(cluster: Reader, to_delete: Sequence[Snapshot]) -> dict[SavedIndex, Snapshot]:
    """Each index's newest complete snapshot among the others."""
    uuids = {snapshot.uuid for snapshot in to_delete}
    others = [snapshot for snapshot in read_backups(cluster).snapshots if snapshot.uuid not in uuids]
    others.sort(key=lambda snapshot: why_date_is_unreliable(cluster, snapshot) is None)
    return {index: snapshot for snapshot in others for index in saved_in(cluster, snapshot)}


def last_backed_up(cluster: Reader, to_delete: Sequence[Snapshot]) -> list[str]:
    """The indices that have a complete backup in these snapshots, and in no other."""
    kept = saved_elsewhere(cluster, to_delete)
    return sorted(
        {str(index) for snapshot in to_delete for index in saved_in(cluster, snapshot) if index not in kept}
    )


def later_writes_notes(cluster: Reader, to_delete: Sequence[Snapshot]) -> list[str]:
    """What is lost where these snapshots are an index's newest, and an older one stays."""
    newest, kept = saved_elsewhere(cluster, []), saved_elsewhere(cluster, to_delete)
    older = {index: snapshot for index, snapshot in kept.items() if snapshot.uuid != newest[index].uuid}
    indices = read_indices(cluster)
    present = [index for index in older if index.name in indices and not index.earlier and not index.foreign]
    dated = {indices[index.name]: older[index] for index in present if older[index].started_at}
    freshness = freshness_of(cluster, dated)
    groups: dict[tuple[str, Backup], list[str]] = defaultdict(list)
    for index, snapshot in older.items():
        is_known = index.name in freshness and not index.earlier and not index.foreign
        groups[snapshot.ref, freshness[index.name].backup if is_known else Backup.UNKNOWN].append(str(index))
    lacks = {Backup.WRITTEN: "LACKS LATER WRITES", Backup.UNKNOWN: "may lack later writes"}
    return [
        f"The newest snapshot of {some(sorted(names), NAMED)} goes. The next, {ref}, {lacks[backup]}."
        for (ref, backup), names in sorted(groups.items())
        if backup in lacks
    ]
