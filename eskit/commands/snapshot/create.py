"""Taking and deleting snapshots."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import NotFound, UsageError
from eskit.base.text import count, matcher, some
from eskit.changes.plan import Plan, Risk, Target
from eskit.cluster.inference.coverage import Held, held_by
from eskit.cluster.inference.freshness import Backup, freshness_of
from eskit.cluster.inference.provenance import doubt_about
from eskit.cluster.inference.unseen import read_unseen, unseen_among, unseen_note
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import Index, Stream, read_hidden, read_indices, read_streams
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.snapshots import Snapshot, read_backups
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.selection import (
    ALL,
    Filters,
    contents,
    nothing_selected,
    refuse_red,
    select,
    split_names,
    target_of,
)
from eskit.commands.shared.snapshots.features import Features, features_to_save
from eskit.commands.shared.snapshots.names import (
    Included,
    new_snapshot_name,
    select_snapshots,
    split_ref,
    writable_repo,
)
from eskit.commands.shared.snapshots.restoring import create_step, delete_snapshot_steps, snapshot_target
from eskit.registry.declaration import operation

NAMED = 20  # how many names a note spells out


@operation(Risk.MODIFY, example="eskit snapshot create 'backups/nightly-{date}' --index 'logs-*'", agent=True)
def snapshot_create(
    cluster: Reader,
    snapshot: Annotated[str, "The new snapshot, as REPO/NAME. {date} and {time} are filled in, in UTC."],
    *,
    index: Included = (),
    global_state: Annotated[bool, "Also save cluster settings, templates and system indices."] = False,
    feature_state: Features = (),
    filters: Filters = ALL,
) -> Plan:
    """Back up indices and data streams, and wait until every shard is in the snapshot."""
    repo, template = split_ref(snapshot)
    name = new_snapshot_name(cluster, repo, template)
    patterns, features = split_names(index) or ["*"], features_to_save(cluster, feature_state)
    if features and not index:
        filters = replace(filters, allow_empty=True)
    chosen, streams = _select(cluster, patterns, filters)
    chosen.notes += _left_out(cluster, patterns, {one.name for one in chosen}, global_state or bool(features))
    chosen.notes += filter(None, [unseen_note(cluster, patterns, filters.hidden)])
    if not chosen and not features:
        return nothing_selected(chosen)
    refuse_red(chosen, "back up")
    backing = {member for stream in streams for member in stream.members}
    targets = [target_of(one) for one in chosen if one.name not in backing]
    for stream in streams:
        held = contents([read_indices(cluster)[member] for member in stream.members])
        targets.append(Target("data stream", stream.name, note=held))
    names = [target.name for target in targets]
    step = create_step(cluster, repo, name, names, global_state, features=features)
    targets += [Target("feature state", feature) for feature in features]
    notes = chosen.notes
    if not global_state:
        notes.append("Left out: cluster settings, templates and pipelines (see --global-state).")
    if features:
        notes.append(f"Of the system indices, only those of {some(features, NAMED)} are saved.")
    elif global_state and _has_features(cluster):
        notes.append("The global state brings every system index, as feature states.")
    summary = f"Create snapshot {repo}/{name} of {count(len(chosen), 'index')}"
    if unseen := unseen_among(cluster, patterns, filters.hidden):
        summary += f", leaving out {len(unseen):,} that the account may not see: {some(unseen, NAMED)}"
    return Plan(summary, targets, [step], notes)


def _has_features(cluster: Reader) -> bool:
    return read_identity(cluster).is_elasticsearch(7, 12)


def _select(cluster: Reader, names: list[str], filters: Filters) -> tuple[Listing[Index], list[Stream]]:
    """The indices, and the data streams of which every index is among them."""
    everything, indices = read_streams(cluster).values(), read_indices(cluster)
    if names == ["*"] and not indices and not filters.allow_empty:
        raise NotFound("There is no index to back up.", "`eskit index list` shows what exists.")
    # From version 8, a system index can be saved only with its feature.
    by_feature = read_identity(cluster).is_elasticsearch(8)
    unwanted = [name for name, index in indices.items() if by_feature and index.system]
    if asked := [name for name in names if name in unwanted]:
        message = f"{asked[0]} is a system index, which the server saves only as a feature state."
        raise UsageError(message, "Use --feature-state NAME, or --global-state for all of them.")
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
    wanted += [member for stream in streams.values() for member in stream.members]
    read_hidden(cluster)  # a listing can do without this, but a backup must know what is hidden
    excluded = [*filters.exclude, *unwanted] if filters.hidden else filters.exclude
    # The selection only counts the hidden indices, and counts those of a stream among them.
    chosen = select(cluster, wanted, replace(filters, exclude=excluded), must_match=True, tell_hidden=False)
    taken = {index.name for index in chosen}
    return chosen, [stream for _, stream in sorted(streams.items()) if taken.issuperset(stream.members)]


def _left_out(cluster: Reader, names: list[str], taken: set[str], with_features: bool) -> list[str]:
    matches = matcher(names).match
    members = {
        name for stream in read_streams(cluster).values() if matches(stream.name) for name in stream.members
    }
    groups = defaultdict(list)
    for name, index in read_indices(cluster).items():
        if name in taken or not (matches(name) or name in members):
            continue
        if index.system and _has_features(cluster):
            if not with_features:
                groups["system indices (see --feature-state)"].append(name)
        elif index.hidden:
            groups["hidden or in a data stream (see --hidden)"].append(name)
        else:
            groups["by the filters"].append(name)
    notes = [f"Left out, {why}: {some(found, NAMED)}." for why, found in sorted(groups.items())]
    if mounted := [mount.index for mount in optional(read_mounts, cluster) or () if mount.index in taken]:
        notes.append(f"Mounted, so the snapshot will hold none of their data: {some(mounted, NAMED)}.")
    return notes


@operation(Risk.DESTROY, example="eskit snapshot delete backups/nightly-2026.01.31")
def snapshot_delete(
    cluster: Reader, names: Annotated[list[str], "Snapshots, as REPO/NAME. NAME may be a pattern with *."]
) -> Plan:
    """Delete snapshots for good. Deleting one that is in progress aborts it."""
    chosen = select_snapshots(cluster, names)
    for snapshot in chosen:
        writable_repo(cluster, snapshot.repo)
    steps = delete_snapshot_steps(cluster, chosen, _held_elsewhere(cluster, chosen))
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


def _held_elsewhere(cluster: Reader, doomed: Sequence[Snapshot]) -> dict[Held, Snapshot]:
    """Each index's newest complete snapshot among the others."""
    uuids = {snapshot.uuid for snapshot in doomed}
    others = [snapshot for snapshot in read_backups(cluster).snapshots if snapshot.uuid not in uuids]
    others.sort(key=lambda snapshot: doubt_about(cluster, snapshot) is None)
    return {held: snapshot for snapshot in others for held in held_by(cluster, snapshot)}


def last_backed_up(cluster: Reader, doomed: Sequence[Snapshot]) -> list[str]:
    """The indices that have a complete backup in these snapshots, and in no other."""
    kept = _held_elsewhere(cluster, doomed)
    return sorted(
        {str(held) for snapshot in doomed for held in held_by(cluster, snapshot) if held not in kept}
    )


def later_writes_notes(cluster: Reader, doomed: Sequence[Snapshot]) -> list[str]:
    """What is lost where these snapshots are an index's newest, and an older one stays."""
    newest, kept = _held_elsewhere(cluster, []), _held_elsewhere(cluster, doomed)
    older = {held: snapshot for held, snapshot in kept.items() if snapshot.uuid != newest[held].uuid}
    indices = read_indices(cluster)
    present = [held for held in older if held.name in indices and not held.earlier and not held.foreign]
    dated = {indices[held.name]: older[held] for held in present if older[held].started_at}
    freshness = freshness_of(cluster, dated)
    groups: dict[tuple[str, Backup], list[str]] = defaultdict(list)
    for held, snapshot in older.items():
        is_known = held.name in freshness and not held.earlier and not held.foreign
        groups[snapshot.ref, freshness[held.name].backup if is_known else Backup.UNKNOWN].append(str(held))
    lacks = {Backup.WRITTEN: "LACKS LATER WRITES", Backup.UNKNOWN: "may lack later writes"}
    return [
        f"The newest snapshot of {some(sorted(names), NAMED)} goes. The next, {ref}, {lacks[backup]}."
        for (ref, backup), names in sorted(groups.items())
        if backup in lacks
    ]
