"""Taking and deleting snapshots."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from eskit.cluster.coverage import held_by
from eskit.cluster.identity import read_identity
from eskit.cluster.indices import Index, Stream, read_indices, read_streams
from eskit.cluster.reader import Reader
from eskit.cluster.snapshots import Snapshot, read_backups
from eskit.data import Listing
from eskit.errors import NotFound
from eskit.operations import operation
from eskit.operations.selection import (
    ALL,
    Filters,
    contents,
    nothing_selected,
    refuse_red,
    select,
    select_to_change,
    split_names,
    target_of,
)
from eskit.operations.snapshot_names import (
    Included,
    new_snapshot_name,
    select_snapshots,
    split_ref,
    writable_repo,
)
from eskit.operations.snapshot_steps import create_step, delete_snapshot_steps, snapshot_target
from eskit.plan import Plan, Risk, Target
from eskit.text import count, matcher, some

NAMED = 20  # how many names a note spells out


@operation(Risk.MODIFY, example="eskit snapshot create 'backups/nightly-{date}' --index 'logs-*'", agent=True)
def snapshot_create(
    cluster: Reader,
    snapshot: Annotated[str, "The new snapshot, as REPO/NAME. {date} and {time} are filled in, in UTC."],
    *,
    index: Included = (),
    global_state: Annotated[bool, "Also save cluster settings, templates and system indices."] = False,
    filters: Filters = ALL,
) -> Plan:
    """Back up indices and data streams, and wait until every shard is in the snapshot."""
    repo, template = split_ref(snapshot)
    name = new_snapshot_name(cluster, repo, template)
    chosen, streams = _select(cluster, split_names(index) or ["*"], filters)
    if not chosen:
        return nothing_selected(chosen)
    refuse_red(chosen, "back up")
    backing = {member for stream in streams for member in stream.indices}
    targets = [target_of(one) for one in chosen if one.name not in backing]
    for stream in streams:
        held = contents([read_indices(cluster)[member] for member in stream.indices])
        targets.append(Target("data stream", stream.name, note=held))
    step = create_step(cluster, repo, name, [target.name for target in targets], global_state)
    notes = chosen.notes
    if not global_state:
        notes.append("Left out: cluster settings, templates and pipelines (see --global-state).")
    return Plan(f"Create snapshot {repo}/{name} of {count(len(chosen), 'index')}", targets, [step], notes)


def _select(cluster: Reader, names: list[str], filters: Filters) -> tuple[Listing[Index], list[Stream]]:
    """The indices, and the data streams of which every index is among them."""
    everything = read_streams(cluster).values()
    if names == ["*"] and not read_indices(cluster):
        raise NotFound("There is no index to back up.", "`eskit index list` shows what exists.")
    streams: dict[str, Stream] = {}
    wanted: list[str] = []
    for name in names:
        matches = matcher([name]).match
        found = [
            s for s in everything if matches(s.name) and (filters.hidden or not s.hidden or s.name == name)
        ]
        streams |= {stream.name: stream for stream in found}
        if not found or ("*" in name and select(cluster, [name], Filters(hidden=filters.hidden))):
            wanted.append(name)
    wanted += [member for stream in streams.values() for member in stream.indices]
    unwanted: list[str] = []
    # From version 8, a system index can be saved only as part of the global state.
    if filters.hidden and read_identity(cluster).is_elasticsearch(8):
        unwanted += [i["name"] for i in cluster.get("resolve")["indices"] if "system" in i["attributes"]]
    chosen = select_to_change(cluster, wanted, replace(filters, exclude=[*filters.exclude, *unwanted]))
    taken = {index.name for index in chosen}
    whole = [stream for _, stream in sorted(streams.items()) if taken.issuperset(stream.indices)]
    # The selection only counts the hidden indices, and counts those of a stream among them.
    chosen.notes = [note for note in chosen.notes if "--hidden" not in note]
    chosen.notes += _left_out(cluster, names, taken)
    return chosen, whole


def _left_out(cluster: Reader, names: list[str], taken: set[str]) -> list[str]:
    matches = matcher(names).match
    members = {
        name for stream in read_streams(cluster).values() if matches(stream.name) for name in stream.indices
    }
    left = [
        index
        for name, index in read_indices(cluster).items()
        if name not in taken and (matches(name) or name in members)
    ]
    groups = {
        "by the filters": [index.name for index in left if not index.hidden],
        "hidden or in a data stream (see --hidden)": [index.name for index in left if index.hidden],
    }
    return [f"Left out, {why}: {some(found, NAMED)}." for why, found in groups.items() if found]


@operation(Risk.DESTROY, example="eskit snapshot delete backups/nightly-2026.01.31")
def snapshot_delete(
    cluster: Reader, names: Annotated[list[str], "Snapshots, as REPO/NAME. NAME may be a pattern with *."]
) -> Plan:
    """Delete snapshots for good. Deleting one that is in progress aborts it."""
    chosen = select_snapshots(cluster, names)
    for snapshot in chosen:
        writable_repo(cluster, snapshot.repo)
    steps = delete_snapshot_steps(cluster, chosen)
    notes = []
    if running := [snapshot.ref for snapshot in chosen if snapshot.state == "IN_PROGRESS"]:
        notes.append(f"Still being taken, and will be aborted: {some(running, NAMED)}.")
    if last := last_backed_up(cluster, chosen):
        notes.append(f"No other complete snapshot was found of: {some(last, NAMED)}.")
    if gone := [name for name in last if name not in read_indices(cluster)]:
        notes.append(f"No longer in the cluster either, so lost for good: {some(gone, NAMED)}.")
    what = f"snapshot {chosen[0].ref}" if len(chosen) == 1 else count(len(chosen), "snapshot")
    return Plan(f"Delete {what}", [snapshot_target(snapshot) for snapshot in chosen], steps, notes)


def last_backed_up(cluster: Reader, doomed: Sequence[Snapshot]) -> list[str]:
    """The indices that have a complete backup in these snapshots, and in no other."""
    uuids = {snapshot.uuid for snapshot in doomed}
    others = (snapshot for snapshot in read_backups(cluster).snapshots if snapshot.uuid not in uuids)
    kept = {held for snapshot in others for held in held_by(cluster, snapshot)}
    return sorted(
        {str(held) for snapshot in doomed for held in held_by(cluster, snapshot) if held not in kept}
    )
