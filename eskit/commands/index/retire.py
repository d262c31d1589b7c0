"""Moving indices out of the cluster and into a snapshot."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from eskit.base.errors import Refused
from eskit.base.text import shell_line, some
from eskit.changes.conditions import expect
from eskit.changes.plan import Plan, Request, Risk, Step, path
from eskit.cluster.model.indices import Index
from eskit.cluster.model.mounts import read_mounts
from eskit.cluster.model.settings import IndexState, read_states
from eskit.cluster.model.snapshots import parse_snapshot
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.index_steps import delete_steps, in_batches
from eskit.commands.shared.selection import (
    ALL,
    Filters,
    Names,
    contents,
    named,
    nothing_selected,
    refuse_kept,
    refuse_red,
    refuse_write_indices,
    select_to_change,
    target_of,
)
from eskit.commands.shared.snapshots.names import new_snapshot_name, writable_repo
from eskit.commands.shared.snapshots.restoring import create_step, drill_steps, temporary_copies
from eskit.commands.snapshot.restore.plan import check_room_for
from eskit.outcomes import retire
from eskit.outcomes.retire import FLOOD, WRITE, has
from eskit.registry.declaration import operation

NOT_READ_BACK = (
    "The snapshot's files are not read back, so damage to those that it shares with earlier snapshots "
    "goes unnoticed. --verify restores a trial copy before the delete."
)


@operation(Risk.DESTROY, example="eskit index retire 'logs-*' --older-than 90d --repo backups")
def index_retire(
    cluster: Reader,
    names: Names,
    *,
    repo: Annotated[str, "The repository that takes the snapshot."],
    snapshot: Annotated[str, "Its name. {date} and {time} are filled in, in UTC."] = "retired-{date}-{time}",
    verify: Annotated[bool, "Prove by a trial restore that the snapshot works, before deleting."] = False,
    filters: Filters = ALL,
) -> Plan:
    """Block writes to indices, snapshot them, confirm that every shard is saved, then delete them.

    If a step fails, the indices stay and the blocks that it set are lifted.
    """
    if writable_repo(cluster, repo).type == "source":
        message = f"Repository {repo} is source-only: an index restored from it cannot be searched."
        raise Refused(message, "Choose another repository.")
    if not (chosen := select_to_change(cluster, names, filters)):
        return nothing_selected(chosen)
    states = read_states(cluster, [index.name for index in chosen])
    _check(cluster, chosen, states)
    name = new_snapshot_name(cluster, repo, snapshot)
    already = [one for one, state in states.items() if has(state, WRITE) or has(state, FLOOD)]
    flooded = {one: states[one].settings_version for one in already if not has(states[one], WRITE)}
    steps: list[Step] = []
    deletes: list[Step] = []
    save = create_step(cluster, repo, name, [index.name for index in chosen], retires=True)
    saved = {"repo": repo, "name": name, "mark": save.check.arguments["mark"], "flooded": flooded}
    for batch_names, batch in in_batches(chosen):
        if writable := [index for index in batch if index.name not in already]:
            steps.append(_block(writable))
        guard = expect(retire.backed_up, uuids=_uuids(batch), **saved)
        loses = f"{contents(batch)}, in {some(batch_names)}: only {repo}/{name} will hold them."
        deletes += [replace(step, guard=guard, loses=loses) for step in delete_steps(batch)]
    steps += [replace(save, guard=expect(retire.frozen, uuids=_uuids(chosen), flooded=flooded))]
    drill, about = _drill(cluster, repo, name, chosen) if verify else ([], NOT_READ_BACK)
    steps += [*drill, *deletes]
    restore = shell_line("eskit snapshot restore", f"{repo}/{name}")
    notes = [*chosen.notes, f"`{restore}` brings them back, still write-blocked.", about]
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
        if locked := [name for name, state in states.items() if has(state, f"index.{block}")]:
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
    steps = [step for lot in lots for step in drill_steps(cluster, lot)]
    return steps, f"Hidden trial copies are restored, counted and removed before the delete. {room}"


def _uuids(chosen: Sequence[Index]) -> retire.Uuids:
    return {index.name: index.uuid for index in chosen}


def _block(batch: list[Index]) -> Step:
    """Unlike the setting, this API returns only once the writes in flight have finished."""
    uuids = _uuids(batch)
    lift = Step(
        f"Lift the write block on {some(uuids)}",
        Request("PUT", path("/{}/_settings?ignore_unavailable=true", uuids), {WRITE: None}),
        expect(retire.lifted, uuids=uuids),
        guard=expect(retire.liftable, uuids=uuids),
    )
    return Step(
        f"Block writes to {some(uuids)}",
        Request("PUT", path("/{}/_block/write", uuids)),
        expect(retire.blocked, uuids=uuids),
        guard=expect(retire.unblocked, uuids=uuids),
        undo=lift,
    )
