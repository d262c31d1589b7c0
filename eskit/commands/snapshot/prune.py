"""`eskit snapshot prune`: deleting the snapshots that a retention rule no longer wants."""

from collections import defaultdict
from typing import Annotated

from eskit.base.errors import NotFound, Refused, UsageError
from eskit.base.text import count, matcher, some
from eskit.base.units import parse_duration
from eskit.changes.plan import Plan, Risk
from eskit.cluster.inference.coverage import SavedIndex, saved_in
from eskit.cluster.inference.provenance import why_date_is_unreliable
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.snapshots import Snapshot, read_deletions, read_snapshots
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.snapshots.deleting import delete_snapshot_steps, last_backed_up, later_writes_notes
from eskit.commands.shared.snapshots.names import NAMED, snapshot_target, split_ref, writable_repo
from eskit.registry.declaration import operation


@operation(
    "snapshot prune",
    Risk.DESTROY,
    example="eskit snapshot prune 'backups/nightly-*' --keep-last 7 --older-than 30d",
)
def snapshot_prune(
    cluster: Reader,
    repo: Annotated[str, "A repository, or REPO/PATTERN."],
    *,
    keep_last: Annotated[int | None, "Keep this many of the newest complete snapshots."] = None,
    older_than: Annotated[str | None, "Delete only those older than this, such as 30d."] = None,
    include_last_backups: Annotated[bool, "Also delete the last complete snapshot of an index."] = False,
    max_targets: Annotated[int | None, "Refuse to delete more snapshots than this."] = None,
    allow_empty: Annotated[bool, "A pattern that matches nothing is not an error."] = False,
) -> Plan:
    """Delete old snapshots by rule. With both rules, a snapshot goes only if neither keeps it.

    Spares the last complete snapshot of each index, one in progress, and one that backs a mounted index.
    """
    if keep_last is None and older_than is None:
        raise UsageError("No rule is given.", "Add --keep-last N, --older-than AGE, or both.")
    at_least(1, keep_last=keep_last)
    at_least(0, max_targets=max_targets)
    cutoff = None if older_than is None else cluster.now - parse_duration(older_than)
    name, pattern = split_ref(repo) if "/" in repo else (repo, "*")
    being_deleted = optional(read_deletions, cluster, writable_repo(cluster, name).name) or ()
    held = [one for one in read_snapshots(cluster, name) if one.name not in being_deleted]
    named = matcher([pattern]).match
    matched = [one for one in held if named(one.name)]
    if not matched and pattern != "*" and not allow_empty:
        raise NotFound(f"No snapshot matches '{repo}'.", "See `eskit snapshot list`, or add --allow-empty.")
    complete_newest_first = [one for one in reversed(matched) if one.state == "SUCCESS"]
    newest = {one.uuid for one in complete_newest_first[: keep_last or 0]}
    due = [one for one in matched if one.uuid not in newest]
    due = [one for one in due if cutoff is None or (one.started_at and one.started_at < cutoff)]
    latest = {} if include_last_backups else _latest(cluster, held)
    spared = _reasons_to_spare(cluster, due, latest, include_last_backups)
    notes = [f"Spared {ref}: {why}." for ref, why in spared.items()]
    if len(notes) > NAMED:
        notes[NAMED:] = [f"Spared too: {some(list(spared)[NAMED:], NAMED)}."]
    to_delete = [one for one in due if one.ref not in spared]
    if not to_delete:
        return Plan(f"Nothing to prune among {count(len(matched), 'snapshot')} in {repo}.", notes=notes)
    if max_targets is not None and len(to_delete) > max_targets:
        message = f"{count(len(to_delete), 'snapshot')} would be deleted, and --max-targets is {max_targets}."
        raise Refused(message, "See them with --dry-run, without --max-targets.")
    if include_last_backups:
        if last := last_backed_up(cluster, to_delete):
            notes.append(f"No other complete snapshot was found of: {some(last, NAMED)}.")
        notes += later_writes_notes(cluster, to_delete)
    steps = delete_snapshot_steps(cluster, to_delete, latest)
    summary = f"Prune {len(to_delete):,} of {count(len(matched), 'snapshot')} in {repo}"
    return Plan(summary, [snapshot_target(one) for one in to_delete], steps, notes)


def _latest(cluster: Reader, held: list[Snapshot]) -> dict[SavedIndex, Snapshot]:
    """The newest complete snapshot of each index. A clone or a partial one stands in where there is no other."""
    in_order = sorted(
        held, key=lambda one: (one.state == "SUCCESS", why_date_is_unreliable(cluster, one) is None)
    )
    return {index: one for one in in_order for index in saved_in(cluster, one)}


def _reasons_to_spare(
    cluster: Reader, due: list[Snapshot], latest: dict[SavedIndex, Snapshot], include_last_backups: bool
) -> dict[str, str]:
    """The snapshots that are due but must stay, each with the reason."""
    last_of, mounted = defaultdict(list), defaultdict(list)
    for index, one in sorted(latest.items()):
        last_of[one.uuid].append(str(index))
    for mount in read_mounts(cluster):
        mounted[mount.snapshot_uuid].append(mount.index)
    reasons = {}
    see_flag = "(see --include-last-backups)"
    for one in due:
        if one.state == "IN_PROGRESS":
            reasons[one.ref] = "it is in progress"
        elif one.uuid in mounted:
            reasons[one.ref] = f"it backs the searchable snapshot {some(mounted[one.uuid])}"
        elif one.retires and one.state == "SUCCESS" and not include_last_backups:
            # A newer snapshot of the same name is of another index, made after this one was deleted.
            reasons[one.ref] = f"it holds the retired {some(sorted(one.indices))} {see_flag}"
        elif one.uuid in last_of:
            reasons[one.ref] = f"it is the last complete snapshot of {some(last_of[one.uuid])} {see_flag}"
    return reasons
