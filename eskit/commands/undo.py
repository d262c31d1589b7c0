"""`eskit undo`: the reverse of an earlier change, or of as much of a job as was done."""

from dataclasses import replace
from typing import Any

from eskit.base.errors import NotFound, Refused
from eskit.changes import journal
from eskit.changes.conditions import Verdict, informed, look
from eskit.changes.journal import UNDO, Damaged, Entry
from eskit.changes.plan import Call, Change, Plan, Risk, Step
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.settings import read_states
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.aliases import writes_left_behind
from eskit.commands.shared.past_changes import ChangeId, change_to_act_on
from eskit.commands.shared.write_block import block_step, has_block
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation


@operation(UNDO, Risk.MODIFY, example="eskit undo", agent=True)
def undo_change(caller: Caller, id: ChangeId = None) -> Change:
    """Reverse a change, or roll back a job that stopped midway.

    It refuses if the value has changed since. Deleted data cannot be brought back this way.
    """
    entry = change_to_act_on(caller, id, _last_change, "undo")
    if entry.undone_by:
        raise Refused(f"Change {entry.intent.id} was already undone, by {entry.undone_by}.")
    entry.require_idle()
    call = Call(UNDO, {"id": entry.intent.id})
    return Change(call, Risk.MODIFY, lambda cluster: _plan(cluster, entry), entry.intent.host)


def _last_change(host: str, damaged: Damaged | None = None) -> Entry:
    """The newest change on a host that still stands. Undoings are passed over, so that undo walks back."""
    for entry in journal.entries(host, damaged=damaged):
        if entry.intent.call.operation != UNDO and not entry.undone_by and entry.standing:
            return entry
    raise NotFound(f"There is no change to undo on host {host}.", "`eskit history` lists the changes.")


def _plan(cluster: Reader, entry: Entry) -> Plan:
    intent = entry.intent
    if read_identity(cluster).uuid != intent.cluster_uuid:
        raise Refused(f"Host {intent.host} is no longer the cluster on which change {intent.id} was made.")
    finished = bool(entry.receipt and entry.receipt.status == "done")
    steps: list[Step] = []
    kept: list[Step] = []
    notes: list[str] = []
    standing = _less_cleared(entry)
    for key, step in reversed(standing.items()):
        if step.incidental:
            continue
        # The clean-up of a job that failed would throw away the result of one that succeeded.
        if step.undo is None or (finished and intent.plan.rollback and step.undo.loses):
            kept.append(step)
            continue
        undo = _informed_by_job(entry, step.undo)
        if look(cluster, undo.check).state == "done":
            continue
        verdict = look(cluster, undo.guard, entry.replies.get(key)) if undo.guard else Verdict("done")
        undo = _with_argument(undo, "seen", entry.seen | verdict.seen)
        deletes = bool(undo.destroys)
        if deletes and verdict.state != "done" and any(one.request for one in steps):
            # An index that must stay does not hold up the rest, and what only cleared its way is dropped.
            steps = [one for one in steps if one.request]
            notes.append(f"Not done: {undo.summary}. {verdict.detail}")
            continue
        steps.append(_reverse(cluster, entry, key, step, undo, verdict))
        notes += writes_left_behind(cluster, undo)
        if deletes and verdict.detail:
            steps[-1] = replace(steps[-1], loses=verdict.detail)
        elif verdict.detail:
            notes.append(verdict.detail)
    lost = [step for step in kept if step.loses and (finished or not steps)]
    if lost or (kept and len(kept) == len(standing)):
        hint = "Only a snapshot can bring data back: see `eskit snapshot list`." if lost else ""
        what = f"Gone for good: {lost[0].loses}" if lost else f"eskit has no reverse for: {kept[0].summary}."
        raise Refused(f"Change {intent.id} cannot be undone. {what}", hint)
    notes += [f"Not undone: {step.summary}." for step in kept]
    if not steps:
        return Plan(f"Nothing of change {intent.id} is left to undo.", notes=notes)
    targets = [replace(target, note="") for target in intent.plan.targets]
    plan = Plan(f"Undo {intent.id}: {intent.plan.summary}", targets, steps, notes)
    return _with_write_blocks(cluster, plan) if any(step.destroys + step.abandons for step in steps) else plan


def _less_cleared(entry: Entry) -> dict[str, Step]:
    """What stands, without the pairs of steps in which the job set something and put it back for good."""
    standing = entry.standing
    final = [step.request for step in standing.values() if step.request and not step.undo]
    put_back = {
        key: undo.request for key in entry.cleared if (undo := standing[key].undo) and undo.request in final
    }
    return {
        key: step
        for key, step in standing.items()
        if key not in put_back and (step.undo or step.request not in put_back.values())
    }


def _with_write_blocks(cluster: Reader, plan: Plan) -> Plan:
    """A write could land between a delete's guard and the delete. If the guard refuses, only the block is lifted."""
    steps = []
    blocked: set[str] = set()
    for step in plan.steps:
        names = [name for name in step.destroys + step.abandons if name not in blocked]
        blocked.update(names)
        writable = [read_indices(cluster)[name] for name in names if _takes_writes(cluster, name)]
        if writable:
            steps.append(replace(block_step(writable), guard=step.guard))
        steps.append(replace(step, undo=None))
    return replace(plan, steps=steps, rollback=True)


def _takes_writes(cluster: Reader, name: str) -> bool:
    index = read_indices(cluster).get(name)
    if index is None or index.status == "close" or index.health == "red":
        return False
    state = read_states(cluster, [name])[name]
    blocks = ("write", "read_only", "read_only_allow_delete")
    return not any(has_block(state, f"index.blocks.{block}") for block in blocks)


def _informed_by_job(entry: Entry, undo: Step) -> Step:
    """Its guard gets what no plan could know: what the job saw and, as `sent`, the job's replies."""
    if not undo.guard:
        return undo
    undo = replace(undo, guard=informed(undo.guard, entry.so_far))
    sent = {step.request.path: entry.replies.get(key) for key, step in entry.standing.items() if step.request}
    return _with_argument(undo, "sent", sent)


def _with_argument(undo: Step, name: str, value: Any) -> Step:
    """Set an argument of the step's guard, if the guard has it."""
    if not undo.guard or name not in undo.guard.arguments:
        return undo
    return replace(undo, guard=replace(undo.guard, arguments=undo.guard.arguments | {name: value}))


def _reverse(cluster: Reader, entry: Entry, key: str, step: Step, undo: Step, guarded: Verdict) -> Step:
    took_effect = key in entry.results and entry.results[key].status == "done"
    stands = [look(cluster, step.check, entry.replies.get(key))] if took_effect and step.previous else []
    for verdict in (*stands, guarded):
        if verdict.state != "done":
            message = (
                f"Change {entry.intent.id} is not undone, because things have changed since. {verdict.detail}"
            )
            hint = f"`eskit history {entry.intent.id}` shows the old values, to set by hand."
            if undo.destroys:
                hint = "If none of its documents is needed, remove it with `eskit index delete`."
            raise Refused(message, hint)
    return replace(undo, undo=replace(step, undo=None)) if step.previous else undo
