"""Choosing what to restore from a snapshot, and checking that there is room for it."""

from collections.abc import Sequence

from eskit.base.errors import NotFound, Refused, did_you_mean
from eskit.base.text import matcher, shell_line, shell_word, some
from eskit.base.units import show_size
from eskit.cluster.inference.room import total_room_for_shards
from eskit.cluster.model.indices import read_groups
from eskit.cluster.model.snapshots import Snapshot, read_sizes
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.exclusions import exclusions
from eskit.commands.shared.selection import split_names
from eskit.commands.shared.snapshots.restoring import Restoration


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


def check_room(cluster: Reader, what: Restoration, replicas: bool = True) -> str:
    """Refuse what the data nodes have no room for. Returns a note for the plan."""
    sizes = optional(read_sizes, cluster, what.snapshot.repo, what.snapshot.name) or {}
    known = sizes.keys() >= what.new_names.keys()
    return check_room_for(cluster, sum(sizes[name] for name in what.new_names) if known else None, replicas)


def check_room_for(
    cluster: Reader, size: int | None, replicas: bool, fewer: str = "restore fewer indices with --index"
) -> str:
    room = total_room_for_shards(cluster)
    if room is None or size is None:
        return "Free disk was not checked: the server did not give the sizes."
    said = f"The primaries need {show_size(size)}; the disk watermarks leave room for {show_size(room)}"
    if size > room:
        raise Refused(f"{said}.", f"Free some disk, or {fewer}.")
    return f"{said}. Each replica needs as much again." if replicas else f"{said}."
