"""Restoring from a snapshot, and what is checked first."""

from collections.abc import Sequence
from typing import Annotated

from eskit.base.errors import NotFound, Refused, UsageError, did_you_mean
from eskit.base.text import count, matcher, shell_line, shell_word, some
from eskit.base.units import show_size
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.model.disks import read_disks
from eskit.cluster.model.indices import read_aliases
from eskit.cluster.model.snapshots import Snapshot, read_sizes
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.exclusions import exclusions, read_groups
from eskit.commands.shared.index_steps import check_new_name, holder_of
from eskit.commands.shared.selection import split_names, target_of
from eskit.commands.shared.snapshots.features import Features, features_to_restore, restore_features
from eskit.commands.shared.snapshots.names import Excluded, Included, Ref, one_snapshot
from eskit.commands.shared.snapshots.restoring import (
    DATA_ONLY,
    Extras,
    Restoration,
    restore_step,
    snapshot_target,
)
from eskit.commands.snapshot.restore.replace import replace_steps, to_replace, without
from eskit.outcomes import aliases
from eskit.registry.declaration import operation


@operation(
    Risk.MODIFY, example="eskit snapshot restore backups/nightly --index orders --prefix old-", agent=True
)
def snapshot_restore(
    cluster: Reader,
    snapshot: Ref,
    *,
    index: Included = (),
    exclude: Excluded = (),
    prefix: Annotated[str, "Restore a copy, with this before each name."] = "",
    replace: Annotated[bool, "Overwrite existing indices, once a trial restore has worked."] = False,
    feature_state: Features = (),
    extras: Extras = DATA_ONLY,
) -> Plan:
    """Bring indices and data streams back from a snapshot, and wait until their shards have started.

    An existing index is refused: use a prefix to restore beside it. Replacing it is destructive.
    """
    if extras.aliases and extras.no_aliases:
        raise UsageError("--aliases and --no-aliases contradict each other.", "Keep one.")
    found = one_snapshot(cluster, snapshot)
    if extras.global_state and found.global_state is False:
        raise Refused(f"{found.ref} holds no global state.", "Leave out --global-state.")
    names = split_names(index)
    features = features_to_restore(found, feature_state, names)
    if not features:
        return _restore_indices(cluster, found, names, exclude, prefix, replace, extras)
    if prefix:
        raise UsageError("System indices cannot be renamed.", "Leave out --prefix, or restore them apart.")
    plan = Plan(f"Restore from {found.ref}", notes=[f"{found.ref}: {snapshot_target(found).note}."])
    if names := [name for name in names if name not in found.feature_of]:
        plan = _restore_indices(cluster, found, names, exclude, prefix, replace, extras)
    # Last, as the account may not outlive the restore of its feature.
    targets, step = restore_features(
        cluster, found, features, replace, extras.global_state and not plan.steps
    )
    summary = f"{plan.summary}, and feature state {some(features)}" if plan.steps else step.summary
    return Plan(summary, [*plan.targets, *targets], [*plan.steps, step], plan.notes, plan.rollback)


def _restore_indices(
    cluster: Reader,
    found: Snapshot,
    names: Sequence[str],
    exclude: Sequence[str],
    prefix: str,
    replace: bool,
    extras: Extras,
) -> Plan:
    what, notes = choose(cluster, found, names, exclude, prefix)
    if not what.new_names:
        return Plan("The filters leave no index.", notes=notes)
    old = to_replace(cluster, what, names) if replace else {}
    new = without(what, old)
    check_names(cluster, new)
    notes += [check_room(cluster, what), *_about_extras(new, extras)]
    sizes = optional(read_sizes, cluster, found.repo, found.name) or {}
    targets = [
        target_of(old[source], f"replaced by {show_size(sizes.get(source))} from the snapshot")
        if source in old
        else Target("index", name, note=f"from {source}, {show_size(sizes.get(source))}")
        for source, name in what.new_names.items()
    ]
    targets += [Target("data stream", name) for name in what.new_streams]
    summary = f"Restore {count(len(what.new_names), 'index')} from {found.ref}"
    notes.insert(0, f"{found.ref}: {snapshot_target(found).note}.")
    joins = extras.brings_aliases(prefix) and (new.new_names or extras.aliases)
    after = _alias_check(cluster, what) if joins else []
    if old:
        steps, more = replace_steps(cluster, what, old, extras)
        summary += f", replacing {some(one.name for one in old.values())}"
        return Plan(summary, targets, [*steps, *after], [*notes, *more], rollback=True)
    return Plan(summary, targets, [restore_step(cluster, what, extras), *after], notes)


def _alias_check(cluster: Reader, what: Restoration) -> list[Step]:
    """A snapshot does not list its aliases, so whether one has moved on shows only afterwards."""
    writers = {name: alias.write_index for name, alias in read_aliases(cluster).items() if alias.write_index}
    check = expect(aliases.still_writable, writers=writers, restored=list(what.new_names.values()))
    return [Step("Make sure that aliases still take writes", None, check)] if writers else []


def choose(
    cluster: Reader, snapshot: Snapshot, names: Sequence[str], exclude: Sequence[str] = (), prefix: str = ""
) -> tuple[Restoration, list[str]]:
    """The part of the snapshot that the names stand for, provided that it is whole; and what is left out."""
    if snapshot.state not in ("SUCCESS", "PARTIAL"):
        message = f"{snapshot.ref} cannot be restored: it is {snapshot.state}. {snapshot.reason or ''}"
        raise Refused(message.strip(), "`eskit snapshot list` shows the others.")
    held = sorted({*snapshot.indices, *snapshot.streams})
    stream_of = snapshot.stream_of
    chosen: set[str] = set()
    matched: set[str] = set()
    system: set[str] = set()
    for name in split_names(names) or ["*"]:
        found = list(filter(matcher([name]).match, held))
        system.update(one for one in found if one in snapshot.feature_of)
        if found and system.issuperset(found):
            line = shell_line("eskit snapshot restore --feature-state", snapshot.feature_of[found[0]])
            message = f"Only system indices match '{name}', and they come back only as a feature state."
            raise Refused(message, f"`{line} {shell_word(snapshot.ref)}` restores {found[0]} in place.")
        found = [one for one in found if one not in system]
        matched.update(found)
        # A listing does not say what is hidden, so the dot has to.
        visible = [
            one for one in found if name[0] == "." or one == name or not (one[0] == "." or one in stream_of)
        ]
        if not visible:
            hint = did_you_mean(name, held, "`eskit snapshot show` lists what it holds.")
            hint = "Hidden indices match it: start the pattern with a dot." if found else hint
            raise NotFound(f"Nothing in {snapshot.ref} matches '{name}'.", hint)
        chosen.update(visible)
    groups = read_groups(cluster) if exclude else {}
    groups |= {stream: [one for one in stream_of if stream_of[one] == stream] for stream in snapshot.streams}
    inner = {name for name, stream in stream_of.items() if stream in chosen}
    excluded, notes = exclusions(split_names(exclude), chosen | inner, held, groups, changing=True)
    chosen -= excluded
    streams = sorted(chosen.intersection(snapshot.streams))
    indices = sorted(name for name in chosen.difference(streams) if stream_of.get(name) not in streams)
    what = Restoration(snapshot, indices, streams, prefix)
    coming = what.new_names.keys()
    if inside := next((name for name in coming if name in excluded), None):
        message = f"{inside} cannot be left out: data stream {stream_of[inside]} is restored whole."
        raise Refused(message, "Exclude the stream, or name the backing indices that you want.")
    if broken := sorted(coming - set(snapshot.complete_indices)):
        message = f"{snapshot.ref} is {snapshot.state}, and lacks shards of {some(broken)}."
        raise Refused(message, "Use another snapshot, or leave those out with --exclude.")
    if left := sorted(matched - chosen - coming):
        notes.append(f"Left out, hidden or excluded: {some(left, 20)}.")
    if system:
        notes.append(
            f"Left out, system indices (see `snapshot restore --feature-state`): {some(sorted(system), 20)}."
        )
    return what, notes


def check_names(cluster: Reader, what: Restoration) -> None:
    names = [*what.new_streams, *what.new_names.values()]
    if taken := [name for name in names if holder_of(cluster, name)]:
        more = f" (also taken: {some(taken[1:])})" if taken[1:] else ""
        message = f"There is already {holder_of(cluster, taken[0])} named {taken[0]}{more}."
        hint = f"Restore beside it with {'another ' if what.prefix else ''}--prefix, or use --exclude."
        if holder_of(cluster, taken[0]) == "an index":
            hint += " --replace overwrites it."
        raise Refused(message, hint)
    for name in names:
        check_new_name(cluster, name, inherited=True)


def check_room(cluster: Reader, what: Restoration, replicas: bool = True) -> str:
    """Refuse what the data nodes have no room for. Returns a note for the plan."""
    sizes = optional(read_sizes, cluster, what.snapshot.repo, what.snapshot.name) or {}
    known = sizes.keys() >= what.new_names.keys()
    return check_room_for(cluster, sum(sizes[name] for name in what.new_names) if known else None, replicas)


def check_room_for(
    cluster: Reader, size: int | None, replicas: bool, fewer: str = "restore fewer indices with --index"
) -> str:
    disks = optional(read_disks, cluster)
    if not disks or size is None:
        return "Free disk was not checked: the server did not give the sizes."
    room = sum(disk.room_for_shards for disk in disks)
    said = f"The primaries need {show_size(size)}; the disk watermarks leave room for {show_size(room)}"
    if size > room:
        raise Refused(f"{said}.", f"Free some disk, or {fewer}.")
    return f"{said}. Each replica needs as much again." if replicas else f"{said}."


def _about_extras(what: Restoration, extras: Extras) -> list[str]:
    notes = [
        "Their aliases come back too, and join any of the same name (see --no-aliases)."
        if extras.brings_aliases(what.prefix)
        else "No aliases come with them.",
        "Any lifecycle policy stays attached, and may delete an old index at once."
        if extras.keep_lifecycle
        else "Any lifecycle policy is detached (see --keep-lifecycle).",
    ]
    if not what.new_names:
        del notes[0]  # the aliases of a replaced index have a note of their own
    if what.streams:
        notes.append(
            "A data stream needs a matching template to roll over, and keeps any retention of its own."
        )
    return notes if extras.global_state else [*notes, "Cluster settings and templates are left alone."]
