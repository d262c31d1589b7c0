"""Moving indices out of the cluster and into a snapshot."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from eskit.base.errors import Refused
from eskit.base.text import shell_line, some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.keep_list import refuse_kept
from eskit.changes.plan import Plan, Step
from eskit.cluster.inference.freshness import Backup, freshness_of
from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.settings import IndexState, read_states
from eskit.cluster.model.shard_writes import read_marks
from eskit.cluster.model.snapshots import parse_snapshot, read_deletions, read_snapshot
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.index_steps import Uuids, delete_steps, in_batches, indices_deletable, uuids_of
from eskit.commands.shared.selection import (
    contents,
    named,
    refuse_red,
    refuse_write_indices,
    target_of,
)
from eskit.commands.shared.snapshots.choosing import check_room_for
from eskit.commands.shared.snapshots.names import new_snapshot_name, writable_repo
from eskit.commands.shared.snapshots.taking import create_step, snapshot_taken
from eskit.commands.shared.snapshots.trial import temporary_copies, trial_steps
from eskit.commands.shared.write_block import WRITE, block_step, has_block

NOT_READ_BACK = (
    "The snapshot's files are not read back, so damage to those that it shares with earlier snapshots "
    "goes unnoticed. --verify restores a trial copy before the delete."
)
FLOOD = "index.blocks.read_only_allow_delete"
SNAPSHOT = "retired-{date}-{time}"

SnapshotName = Annotated[str, "The snapshot's name. {date} and {time} are filled in, in UTC."]
Verify = Annotated[bool, "Prove by a trial restore that the snapshot works, before deleting."]


def check_repo(cluster: Reader, repo: str) -> None:
    if writable_repo(cluster, repo).type == "source":
        message = f"Repository {repo} is source-only: an index restored from it cannot be searched."
        raise Refused(message, "Choose another repository.")


def retire_plan(cluster: Reader, chosen: Sequence[Index], repo: str, snapshot: str, verify: bool) -> Plan:
    """Block writes, take the snapshot, and delete each batch once the snapshot is proved current."""
    states = read_states(cluster, [index.name for index in chosen])
    _check(cluster, chosen, states)
    name = new_snapshot_name(cluster, repo, snapshot)
    already = [one for one, state in states.items() if has_block(state, WRITE) or has_block(state, FLOOD)]
    flooded = {one: states[one].settings_version for one in already if not has_block(states[one], WRITE)}
    steps: list[Step] = []
    deletes: list[Step] = []
    save = create_step(cluster, repo, name, [index.name for index in chosen], retires=True)
    saved = {"repo": repo, "name": name, "mark": save.check.arguments["mark"], "flooded": flooded}
    for batch_names, batch in in_batches(chosen):
        if writable := [index for index in batch if index.name not in already]:
            steps.append(block_step(writable))
        guard = expect(snapshot_is_current, uuids=uuids_of(batch), **saved)
        loses = f"{contents(batch)}, in {some(batch_names)}: only {repo}/{name} will hold them."
        deletes += [replace(step, guard=guard, loses=loses) for step in delete_steps(batch)]
    steps += [replace(save, guard=expect(takes_no_writes, uuids=uuids_of(chosen), flooded=flooded))]
    drill, about = _drill(cluster, repo, name, chosen) if verify else ([], NOT_READ_BACK)
    steps += [*drill, *deletes]
    restore = shell_line("eskit snapshot restore", f"{repo}/{name}")
    notes = [f"`{restore}` brings them back, still write-blocked.", about]
    if already:
        notes.append(f"Already blocked, and left so if a step fails: {some(already)}.")
    targets = [target_of(index) for index in chosen]
    return Plan(f"Retire {named(chosen)} to {repo}/{name}", targets, steps, notes, rollback=True)


def _check(cluster: Reader, chosen: Sequence[Index], states: dict[str, IndexState]) -> None:
    refuse_kept(cluster, [index.name for index in chosen], "retire")
    refuse_write_indices(cluster, chosen, "retire")
    refuse_red(chosen, "retire")
    if mounted := [mount.index for mount in read_mounts(cluster) if mount.index in states]:
        message = f"Will not retire {some(mounted)}: a snapshot of a mounted index holds none of its data."
        raise Refused(message, "Leave it out with --exclude, or unmount it with `eskit index delete`.")
    for block in ("blocks.read_only", "blocks.metadata"):
        if locked := [name for name, state in states.items() if has_block(state, f"index.{block}")]:
            hint = f"Lift it with `eskit index set NAME --reset {block}`, or use --exclude."
            raise Refused(f"Will not retire {some(locked)}: index.{block} forbids deleting it.", hint)


def _drill(cluster: Reader, repo: str, name: str, chosen: Sequence[Index]) -> tuple[list[Step], str]:
    """The restore drill for a snapshot that is yet to be taken, and a note."""
    sizes = {index.name: index.primary_size_bytes for index in chosen}
    planned = parse_snapshot(repo, {"snapshot": name, "uuid": "", "indices": list(sizes)})
    lots = temporary_copies(cluster, planned, list(sizes), "verify")
    largest = max(sum(sizes[one] or 0 for one in lot.indices) for lot in lots)
    size = None if None in sizes.values() else largest
    room = check_room_for(cluster, size, replicas=False, fewer="retire fewer indices at once")
    steps = [step for lot in lots for step in trial_steps(cluster, lot)]
    return steps, f"Hidden trial copies are restored, counted and removed before the delete. {room}"


@condition("retire.frozen")
def takes_no_writes(reader: Reader, reply: Reply, uuids: Uuids, flooded: dict[str, int | None]) -> Verdict:
    """They take no writes. How many they have taken is noted, for the snapshot that comes next."""
    verdict = _still_blocked(reader, uuids, flooded)
    if verdict.state != "done":
        return verdict
    return Verdict("done", seen={"marks": read_marks(reader, uuids)})


def _still_blocked(reader: Reader, uuids: Uuids, flooded: dict[str, int | None]) -> Verdict:
    """They are the same indices, and still take no writes.

    The server lifts and sets a flood-stage block by itself, so that one counts only while the
    settings have the version in `flooded`.
    """
    verdict = indices_deletable(reader, None, uuids)
    if verdict.state != "done":
        return verdict
    for name, state in read_states(reader, uuids).items():
        stands = state.settings_version == flooded[name] if name in flooded else True
        if not (stands and has_block(state, FLOOD if name in flooded else WRITE)):
            return Verdict("failed", f"The block on {name} did not stand, so it may hold newer writes.")
    return Verdict("done")


@condition("retire.backed_up")
def snapshot_is_current(
    reader: Reader,
    reply: Reply,
    repo: str,
    name: str,
    mark: str,
    uuids: Uuids,
    flooded: dict[str, int | None],
    seen: dict[str, Any] | None = None,
) -> Verdict:
    """The snapshot is still there with every shard of these indices, and they have taken no write since."""
    snapshot = read_snapshot(reader, repo, name)
    if not snapshot or name in read_deletions(reader, repo):
        return Verdict("failed", f"Snapshot {repo}/{name} has been deleted.")
    verdict = snapshot_taken(reader, reply, repo, name, mark, list(uuids))
    if verdict.state != "done":
        return verdict
    verdict = _still_blocked(reader, uuids, flooded)
    if verdict.state != "done":
        return verdict
    again = "Nothing more is deleted. Run the command again, for a new snapshot."
    if marks := (seen or {}).get("marks"):
        written = [index for index, now in read_marks(reader, uuids).items() if now != marks[index]]
        said = f"Written after {snapshot.ref} began, although blocked now: {some(written)}. {again}"
        return Verdict("failed", said) if written else Verdict("done")
    # The job is from an eskit that noted no sequence numbers.
    found = freshness_of(reader, {read_indices(reader)[index]: snapshot for index in uuids})
    unproven = [index for index, one in found.items() if one.backup is not Backup.UNCHANGED]
    said = f"{snapshot.ref} may lack later writes to {some(unproven)}. {again}"
    return Verdict("failed", said) if unproven else Verdict("done")
