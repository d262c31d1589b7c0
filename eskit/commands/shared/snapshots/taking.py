"""Whether snapshots were taken whole, or are gone."""

from collections.abc import Sequence

from eskit.base.text import count, one_line, some
from eskit.base.units import show_size
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.snapshots import Snapshot, read_deletions, read_progress, read_snapshot
from eskit.cluster.readers.reader import Reader, optional


@condition("snapshots.taken")
def taken(
    reader: Reader,
    reply: Reply,
    repo: str,
    name: str,
    mark: str,
    names: list[str],
    features: Sequence[str] = (),
) -> Verdict:
    """The snapshot that carries this mark holds every shard of these indices and data streams."""
    if not (snapshot := read_snapshot(reader, repo, name)):
        # With a reply, it was under way. A server keeps no record of one that it could not finish.
        why = " It was deleted, or could not be written: the master's log says which." if reply else ""
        return Verdict("absent", f"There is no snapshot {repo}/{name}.{why}")
    if snapshot.mark != mark:
        return Verdict("failed", f"{snapshot.ref} exists, but another request made it.")
    if snapshot.state == "IN_PROGRESS":
        return _progress(reader, snapshot)
    if snapshot.state != "SUCCESS" or snapshot.failed_shards:
        return Verdict("failed", _why_incomplete(snapshot))
    if missing := sorted(set(names) - {*snapshot.indices, *snapshot.streams}):
        return Verdict("failed", f"{snapshot.ref} was taken, but lacks {some(missing)}.")
    holds = f"{count(len(snapshot.indices), 'index')}, {count(snapshot.shards or 0, 'shard')}"
    said = f"{snapshot.ref} is complete: {holds}."
    if saved := sorted(set(snapshot.feature_of.values())):
        said += f" Feature states: {some(saved, 20)}."
    if empty := [feature for feature in features if feature not in saved]:
        said += f" No system index to save in: {some(empty)}."
    return Verdict("done", said)


def _progress(reader: Reader, snapshot: Snapshot) -> Verdict:
    if not (found := optional(read_progress, reader, snapshot.repo, snapshot.name)):
        return Verdict("working", "In progress; the server does not say how far.")
    detail = f"{found.done_shards} of {count(found.shards, 'shard')} done"
    detail += f", {show_size(found.copied_bytes)} of {show_size(found.size_bytes)} copied."
    if found.waiting:
        detail += f" Not begun: {some(found.waiting)} (queued behind other work, or a shard is moving)."
    elif found.done_shards == found.shards:
        detail += " The master is writing the snapshot's record to the repository."
    # A shard's size is known only once it has begun.
    by_size = found.size_bytes and not found.waiting
    share = found.copied_bytes / found.size_bytes if by_size else found.done_shards / (found.shards or 1)
    return Verdict("working", detail, share)


def _why_incomplete(snapshot: Snapshot) -> str:
    said = f"{snapshot.ref} is {snapshot.state}"
    if snapshot.failed_shards:
        said += f": {snapshot.failed_shards} of {count(snapshot.shards or 0, 'shard')} failed"
    reasons = some(f"{index}: {why}" for index, why in snapshot.failures.items()) or snapshot.reason
    return f"{said}. {one_line(reasons or 'The server gives no reason.')}"


@condition("snapshots.deletable")
def deletable(reader: Reader, reply: Reply, repo: str, name: str, uuid: str) -> Verdict:
    """It is still the same snapshot, and no index is mounted from it."""
    found = read_snapshot(reader, repo, name)
    if not found or found.uuid != uuid:
        return Verdict("failed", f"Deleted or made anew since the plan: {repo}/{name}.")
    if mounted := [mount.index for mount in read_mounts(reader) if mount.snapshot_uuid == uuid]:
        return Verdict("failed", f"Mounted from {found.ref}: {some(mounted)}.")
    return Verdict("done")


@condition("snapshots.prunable")
def prunable(
    reader: Reader, reply: Reply, repo: str, name: str, uuid: str, successors: dict[str, str]
) -> Verdict:
    """It can be deleted, and the other snapshots of its indices, by name or REPO/NAME and UUID, are still there."""
    for other, its_uuid in successors.items():
        its_repo, its_name = other.split("/", 1) if "/" in other else (repo, other)
        found = read_snapshot(reader, its_repo, its_name)
        if not found or found.uuid != its_uuid or its_name in read_deletions(reader, its_repo):
            return Verdict("failed", f"{its_repo}/{its_name} is gone, so {name} may now be a last backup.")
    return deletable(reader, reply, repo, name, uuid)


@condition("snapshots.deleted")
def deleted(reader: Reader, reply: Reply, repo: str, name: str, uuid: str) -> Verdict:
    if name in (optional(read_deletions, reader, repo) or ()):
        return Verdict("working", "The server is deleting it, after any snapshot that is running there.")
    found = read_snapshot(reader, repo, name)
    return (
        Verdict("absent", f"Still there: {found.ref}.") if found and found.uuid == uuid else Verdict("done")
    )
