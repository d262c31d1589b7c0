"""Taking a snapshot."""

from collections.abc import Sequence
from typing import Any

from eskit.base.text import count, one_line, some
from eskit.base.units import show_size
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Step
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import read_streams
from eskit.cluster.model.shard_writes import make_record
from eskit.cluster.model.snapshots import Snapshot, read_progress, read_snapshot
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.requests import NO_INDEX, Request, path


@condition("snapshots.taken")
def snapshot_taken(
    reader: Reader,
    reply: Reply,
    repo: str,
    name: str,
    mark: str,
    names: list[str],
    features: Sequence[str] = (),
) -> Verdict:
    """The snapshot that carries this mark holds every shard of these indices and data streams."""
    snapshot = read_snapshot(reader, repo, name)
    if not snapshot:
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
    found = optional(read_progress, reader, snapshot.repo, snapshot.name)
    if not found:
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


def create_step(
    cluster: Reader,
    repo: str,
    name: str,
    names: Sequence[str],
    global_state: bool = False,
    retires: bool = False,
    features: Sequence[str] = (),
) -> Step:
    """Snapshot these indices and data streams. It is done only when every shard of each is there."""
    mark = cluster.now.isoformat()
    metadata: dict[str, Any] = {"taken_by": "eskit", "planned_at": mark}
    if cluster_uuid := read_identity(cluster).uuid:
        metadata["cluster"] = cluster_uuid
    if retires:
        metadata["retires"] = True
    if record := cluster.as_first_planned(("writes", *names), lambda: _record(cluster, names)):
        metadata["writes"] = record
    body = {
        "indices": list(names) or NO_INDEX,
        "include_global_state": global_state,
        "partial": False,
        "metadata": metadata,
    }
    if features:
        body["feature_states"] = list(features)
    return Step(
        f"Snapshot {some([*names, *(f'feature state {one}' for one in features)])} to {repo}/{name}",
        Request("PUT", path("/_snapshot/{}/{}", repo, name), body),
        expect(snapshot_taken, repo=repo, name=name, mark=mark, names=list(names), features=features),
        long=True,
    )


def _record(cluster: Reader, names: Sequence[str]) -> str:
    streams = read_streams(cluster)
    members = [member for name in names if name in streams for member in streams[name].members]
    return make_record(cluster, [*names, *members])
