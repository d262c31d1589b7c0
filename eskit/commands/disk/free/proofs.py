"""The steps of `disk free`: block writes, prove again that nothing would be lost, and delete."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from eskit.base.text import some
from eskit.changes.conditions import Reply, Seen, Verdict, condition, expect, informed, look
from eskit.changes.plan import Check, Step
from eskit.cluster.model.indices import Index, read_aliases
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.shard_writes import read_marks, read_shard_writes
from eskit.cluster.model.snapshots import Snapshot, read_deletions, read_snapshot
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.index_steps import Uuids, delete_steps, in_batches, no_write_index, uuids_of
from eskit.commands.shared.retiring import FLOOD
from eskit.commands.shared.selection import contents
from eskit.commands.shared.write_block import WRITE, block_step, has_block

AGAIN = "Nothing more is deleted. Run the command again, for a new plan."


def proven_deletes(cluster: Reader, chosen: Sequence[Index], snapshots: Mapping[str, Snapshot]) -> list[Step]:
    """For indices that are all empty, or all in `snapshots`."""
    states, writes = read_states(cluster, [index.name for index in chosen]), read_shard_writes(cluster)
    blocked = {name for name, state in states.items() if has_block(state, WRITE) or has_block(state, FLOOD)}
    steps = []
    for names, batch in in_batches(chosen):
        if writable := [index for index in batch if index.name not in blocked]:
            steps.append(block_step(writable))
        holders = {snapshots[name].uuid: snapshots[name] for name in names if name in snapshots}
        guard = expect(
            costs_no_data,
            uuids=uuids_of(batch),
            marks={name: writes[name].mark for name in names},
            snapshots=[[one.repo, one.name, one.uuid] for one in holders.values()],
        )
        loses = f"The settings and mappings of {some(names)}, which never held a document."
        if holders:
            refs = some(one.ref for one in holders.values())
            loses = f"{contents(batch)}, in {some(names)}: only snapshots will hold them ({refs})."
        steps += [replace(step, guard=guard, loses=loses) for step in delete_steps(batch, snapshots)]
    return steps


def sparing_aliases(step: Step) -> Step:
    """A delete whose guard also makes sure that every alias keeps an index."""
    assert step.guard
    guard = expect(aliases_remain, names=step.destroys, then=step.guard.name, arguments=step.guard.arguments)
    return replace(step, guard=guard)


@condition("disk.aliases_remain")
def aliases_remain(
    reader: Reader, reply: Reply, names: list[str], then: str, arguments: dict[str, object], seen: Seen = None
) -> Verdict:
    """No alias has only these indices, and the condition `then` holds."""
    doomed = set(names)
    if emptied := [alias.name for alias in read_aliases(reader).values() if alias.members.keys() <= doomed]:
        return Verdict(
            "failed", f"Since the plan, these aliases have no other index: {some(emptied)}. {AGAIN}"
        )
    return look(reader, informed(Check(then, arguments), {"seen": seen}), reply)


@condition("disk.costs_no_data")
def costs_no_data(
    reader: Reader, reply: Reply, uuids: Uuids, marks: dict[str, str], snapshots: list[list[str]]
) -> Verdict:
    """They take no writes, have taken none since the plan, and the snapshots that held them are still there."""
    verdict = no_write_index(reader, reply, uuids)
    if verdict.state != "done":
        return verdict
    for repo, name, uuid in snapshots:
        snapshot = read_snapshot(reader, repo, name)
        if not snapshot or snapshot.uuid != uuid or name in read_deletions(reader, repo):
            return Verdict("failed", f"Snapshot {repo}/{name} has been deleted. {AGAIN}")
    states = read_states(reader, uuids)
    if lifted := [
        name for name, one in states.items() if not (has_block(one, WRITE) or has_block(one, FLOOD))
    ]:
        return Verdict("failed", f"The block on {some(lifted)} has been lifted. {AGAIN}")
    if written := [name for name, mark in read_marks(reader, uuids).items() if mark != marks[name]]:
        return Verdict("failed", f"Written to since the plan: {some(written)}. {AGAIN}")
    return Verdict("done")
