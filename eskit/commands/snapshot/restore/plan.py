"""`eskit snapshot restore`."""

import dataclasses
from collections.abc import Sequence
from typing import Annotated

from eskit.base.errors import Refused, UsageError
from eskit.base.text import count, shell_word, some
from eskit.base.units import show_size
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.model.indices import read_aliases
from eskit.cluster.model.snapshots import Snapshot, read_sizes
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.new_names import check_new_name, holder_of
from eskit.commands.shared.selection import split_names, target_of
from eskit.commands.shared.snapshots.choosing import check_room, choose
from eskit.commands.shared.snapshots.features import Features
from eskit.commands.shared.snapshots.names import Excluded, Included, Ref, one_snapshot, snapshot_target
from eskit.commands.shared.snapshots.restoring import DATA_ONLY, Extras, Restoration, restore_step
from eskit.commands.snapshot.restore.features import features_to_restore, restore_features
from eskit.commands.snapshot.restore.replace import replace_steps, to_replace, without
from eskit.registry.declaration import operation


@operation(
    "snapshot restore",
    Risk.MODIFY,
    example="eskit snapshot restore backups/nightly --index orders --prefix old-",
    agent=True,
)
def snapshot_restore(
    cluster: Reader,
    snapshot: Ref,
    *,
    index: Included = (),
    exclude: Excluded = (),
    prefix: Annotated[str, "Restore a copy, with this before each name."] = "",
    into: Annotated[str, "Restore a copy of one index, under this name."] = "",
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
    if into and (prefix or replace or features):
        raise UsageError("--into takes no --prefix, --replace or --feature-state.", "Keep one.")
    if into and not extras.aliases:
        extras = dataclasses.replace(extras, no_aliases=True)
    if not features:
        return _restore_indices(cluster, found, names, exclude, prefix, replace, extras, into)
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
    into: str = "",
) -> Plan:
    what, notes = choose(cluster, found, names, exclude, prefix)
    if not what.new_names:
        return Plan("The filters leave no index.", notes=notes)
    if into and (what.streams or len(what.indices) > 1):
        raise UsageError(
            "--into names one index, and more is selected.", "Give one --index, or use --prefix."
        )
    what = dataclasses.replace(what, into=into)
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
    if joins:
        notes += _writers_at_risk(cluster, what)
    if old:
        steps, more = replace_steps(cluster, what, old, extras)
        summary += f", replacing {some(one.name for one in old.values())}"
        return Plan(summary, targets, [*steps, *after], [*notes, *more], rollback=True)
    return Plan(summary, targets, [restore_step(cluster, what, extras), *after], notes)


def _alias_check(cluster: Reader, what: Restoration) -> list[Step]:
    """A snapshot does not list its aliases, so whether one has moved on shows only afterwards."""
    writers = {name: alias.write_index for name, alias in read_aliases(cluster).items() if alias.write_index}
    check = expect(aliases_still_writable, writers=writers, restored=list(what.new_names.values()))
    return [Step("Make sure that aliases still take writes", None, check)] if writers else []


def _writers_at_risk(cluster: Reader, what: Restoration) -> list[str]:
    """Any alias that takes writes may be among the snapshot's. Those of similar indices come first."""
    restored = set(what.new_names.values())
    series = {_series_of(name) for name in what.new_names}
    likely, others = [], []
    for name, alias in read_aliases(cluster).items():
        index = alias.write_index
        if index is None or index in restored:
            continue
        if _series_of(index) in series:
            likely.append(f"{name} (writes to {index})")
        elif not name.startswith("."):
            others.append(f"{name} (writes to {index})")
    if not likely and not others:
        return []
    return [
        "A snapshot does not list its aliases. If a restored index had one of these, writes through it may "
        f"then fail or go to the restored index: {some([*likely, *others], 10)}."
    ]


def _series_of(index: str) -> str:
    """`orders-v` for `orders-v2`, and `logs` for `logs-2026.01.01`."""
    return index.rstrip("0123456789.-_")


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


@condition("aliases.still_writable")
def aliases_still_writable(
    reader: Reader, reply: Reply, writers: dict[str, str], restored: list[str]
) -> Verdict:
    """No restored index has stopped or taken the writes of an alias. `writers` says where they went."""
    back = set(restored)
    broken, remedies, joined = [], [], []
    for name, alias in read_aliases(reader).items():
        if name not in writers:
            continue
        came = sorted(back.intersection(alias.members) - {writers[name]})
        if not came:
            continue
        if alias.write_index and alias.write_index not in came:
            joined.append(name)
            continue
        now = f"go to {alias.write_index}" if alias.write_index else "fail"
        broken.append(f"Writes to alias {name} went to {writers[name]}, and now {now}.")
        if alias.write_index:
            remedies.append(f"`eskit alias set {shell_word(name)} --write-index {shell_word(writers[name])}`")
        remedies.append(f"`eskit alias remove {' '.join(map(shell_word, [name, *came]))}`")
    if broken:
        said = "The data is restored, but came with aliases that have moved on, so searches cover both."
        return Verdict("failed", f"{said} {' '.join(broken)} Run {', then '.join(remedies)}.")
    also = f"Searches of these aliases now cover restored indices too: {some(joined, 10)}."
    return Verdict("done", also if joined else "")
