"""`eskit snapshot create`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import NotAvailable, NotFound, UsageError
from eskit.base.text import count, matcher, some
from eskit.changes.plan import Plan, Risk, Target
from eskit.cluster.inference.unseen import unseen_among, unseen_note
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import Index, Stream, read_hidden, read_indices, read_streams
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.snapshots import read_features
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.selection import (
    contents,
    nothing_selected,
    refuse_red,
    select,
    split_names,
    target_of,
)
from eskit.commands.shared.snapshots.features import Features, matching_features
from eskit.commands.shared.snapshots.names import NAMED, Included, new_snapshot_name, split_ref
from eskit.commands.shared.snapshots.taking import create_step
from eskit.registry.declaration import operation


@operation(
    "snapshot create",
    Risk.MODIFY,
    example="eskit snapshot create 'backups/nightly-{date}' --index 'logs-*'",
    agent=True,
    only_adds=True,
)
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
    patterns = split_names(index) or ["*"]
    features = _features_to_save(cluster, feature_state)
    if features and not index:
        filters = replace(filters, allow_empty=True)
    chosen, streams = _select(cluster, patterns, filters)
    chosen.notes += _left_out_notes(
        cluster, patterns, {one.name for one in chosen}, global_state or bool(features)
    )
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
    # `_left_out_notes` names the hidden indices, where `select` would only count them.
    chosen = select(cluster, wanted, replace(filters, exclude=excluded), must_match=True, tell_hidden=False)
    taken = {index.name for index in chosen}
    return chosen, [stream for _, stream in sorted(streams.items()) if taken.issuperset(stream.members)]


def _left_out_notes(cluster: Reader, names: list[str], taken: set[str], with_features: bool) -> list[str]:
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


def _features_to_save(cluster: Reader, names: Sequence[str]) -> list[str]:
    names = split_names(names)
    if not names:
        return []
    if not _has_features(cluster):
        raise NotAvailable("This server has no feature states.", "Save its system indices with --hidden.")
    # Listing them takes the privilege manage, and taking a snapshot does not.
    has_pattern = any("*" in name for name in names)
    known = read_features(cluster) if has_pattern else optional(read_features, cluster)
    return sorted(names) if known is None else matching_features(names, known, "The server has")
