"""Blocking writes to an index before its data is destroyed, so that none slips in after the last check."""

from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Step
from eskit.cluster.model.indices import Index
from eskit.cluster.model.settings import IndexState, read_states
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, path
from eskit.commands.shared.index_steps import Uuids, indices_unchanged, uuids_of

WRITE = "index.blocks.write"
WRITE_BLOCK_ID = "8"


def block_step(batch: list[Index]) -> Step:
    """Unlike the setting, this API returns only once the writes in flight have finished."""
    uuids = uuids_of(batch)
    lift = Step(
        f"Lift the write block on {some(uuids)}",
        Request("PUT", path("/{}/_settings?ignore_unavailable=true", uuids), {WRITE: None}),
        expect(block_lifted, uuids=uuids),
        guard=expect(block_is_ours, uuids=uuids),
    )
    return Step(
        f"Block writes to {some(uuids)}",
        Request("PUT", path("/{}/_block/write", uuids)),
        expect(writes_blocked, uuids=uuids),
        guard=expect(not_yet_blocked, uuids=uuids),
        undo=lift,
    )


def has_block(state: IndexState, block: str) -> bool:
    return state.settings.get(block) == "true"


@condition("retire.unblocked")
def not_yet_blocked(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    """A block that is set next is eskit's own to lift."""
    if others := [name for name, state in read_states(reader, uuids).items() if has_block(state, WRITE)]:
        return Verdict("failed", f"Blocked by someone else since the plan: {some(others)}.")
    return indices_unchanged(reader, reply, uuids)


@condition("retire.blocked")
def writes_blocked(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    """Writes are blocked, and those that were in flight have finished."""
    if refused := [one["name"] for one in (reply or {}).get("indices", ()) if not one.get("blocked")]:
        return Verdict("failed", f"Not every shard confirmed the block: {some(refused)}.")
    verdict = indices_unchanged(reader, reply, uuids)
    if verdict.state != "done":
        return verdict
    if left := [name for name, state in read_states(reader, uuids).items() if not has_block(state, WRITE)]:
        return Verdict("absent", f"Not blocked: {some(left)}.")
    # The setting shows at once. The block itself carries a UUID until every shard has drained.
    blocks = reader.get("blocks").get("blocks", {}).get("indices", {})
    if draining := [name for name in uuids if "uuid" in blocks.get(name, {}).get(WRITE_BLOCK_ID, {})]:
        return Verdict("working", f"Writes in flight have not finished on {some(draining)}.")
    return Verdict("done")


@condition("retire.liftable")
def block_is_ours(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    """One index that went missing must not keep the others blocked, but a stranger's block stays."""
    states = read_states(reader, uuids)
    if others := [
        name for name, state in states.items() if state.uuid != uuids[name] and has_block(state, WRITE)
    ]:
        return Verdict("failed", f"Made anew and blocked by someone else: {some(others)}.")
    return Verdict("done") if states else Verdict("failed", f"No longer there: {some(uuids)}.")


@condition("retire.lifted")
def block_lifted(reader: Reader, reply: Reply, uuids: Uuids) -> Verdict:
    states = read_states(reader, uuids)
    left = [name for name, state in states.items() if state.uuid == uuids[name] and has_block(state, WRITE)]
    return Verdict("absent", f"Still blocked: {some(left)}.") if left else Verdict("done")
