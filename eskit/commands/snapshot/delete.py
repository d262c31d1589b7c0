"""`eskit snapshot delete`."""

from collections.abc import Sequence
from typing import Annotated

from eskit.base.errors import NotFound, UsageError
from eskit.base.text import count, matcher, some
from eskit.changes.plan import Plan, Risk
from eskit.cluster.inference.unseen import read_unseen
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.snapshots import Snapshot, read_snapshots
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.selection import split_names
from eskit.commands.shared.snapshots.deleting import (
    delete_snapshot_steps,
    last_backed_up,
    later_writes_notes,
    saved_elsewhere,
)
from eskit.commands.shared.snapshots.names import (
    NAMED,
    one_repo,
    one_snapshot,
    snapshot_target,
    split_ref,
    writable_repo,
)
from eskit.registry.declaration import operation


@operation("snapshot delete", Risk.DESTROY, example="eskit snapshot delete backups/nightly-2026.01.31")
def snapshot_delete(
    cluster: Reader, names: Annotated[list[str], "Snapshots, as REPO/NAME. NAME may be a pattern with *."]
) -> Plan:
    """Delete snapshots for good. Deleting one that is in progress aborts it."""
    chosen = _select_snapshots(cluster, names)
    for snapshot in chosen:
        writable_repo(cluster, snapshot.repo)
    steps = delete_snapshot_steps(cluster, chosen, saved_elsewhere(cluster, chosen))
    notes = []
    if running := [snapshot.ref for snapshot in chosen if snapshot.state == "IN_PROGRESS"]:
        notes.append(f"Still being taken, and will be aborted: {some(running, NAMED)}.")
    if last := last_backed_up(cluster, chosen):
        notes.append(f"No other complete snapshot was found of: {some(last, NAMED)}.")
    present = {*read_indices(cluster), *(optional(read_unseen, cluster) or ())} if last else set()
    if gone := [name for name in last if name not in present]:
        notes.append(f"No longer in the cluster either, so lost for good: {some(gone, NAMED)}.")
    notes += later_writes_notes(cluster, chosen)
    what = f"snapshot {chosen[0].ref}" if len(chosen) == 1 else count(len(chosen), "snapshot")
    return Plan(f"Delete {what}", [snapshot_target(snapshot) for snapshot in chosen], steps, notes)


def _select_snapshots(cluster: Reader, refs: Sequence[str]) -> list[Snapshot]:
    """The snapshots by name or pattern. Each of these must match."""
    if not refs:
        raise UsageError("No snapshot is named.", "Give at least one, as REPO/NAME.")
    chosen: dict[str, Snapshot] = {}
    for ref in split_names(refs):
        repo, name = split_ref(ref)
        if "*" in name:
            matches = matcher([name]).match
            found = [
                one for one in read_snapshots(cluster, one_repo(cluster, repo).name) if matches(one.name)
            ]
        elif len(refs) > NAMED:  # one listing, in place of a request for each
            listed = read_snapshots(cluster, one_repo(cluster, repo).name)
            found = [one for one in listed if one.name == name] or [one_snapshot(cluster, ref)]
        else:
            found = [one_snapshot(cluster, ref)]
        if not found:
            raise NotFound(f"No snapshot matches '{ref}'.", "`eskit snapshot list` shows what exists.")
        chosen |= {snapshot.ref: snapshot for snapshot in found}
    return list(chosen.values())
