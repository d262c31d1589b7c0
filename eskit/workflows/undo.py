"""`undo`: the reverse of an earlier change, or of as much of a job as was done."""

from dataclasses import replace

from eskit import gate, history
from eskit.cluster.identity import read_identity
from eskit.cluster.reader import Reader
from eskit.errors import NotFound, Refused
from eskit.gate import Proposal
from eskit.history import Entry
from eskit.outcomes import look
from eskit.plan import Call, Plan, Step

UNDO = "undo"


def undone() -> dict[str, str]:
    """The id of each change that was undone, with the id of the undoing."""
    finished = (
        entry.intent for entry in history.entries() if entry.receipt and entry.receipt.status == "done"
    )
    return {intent.call.arguments["id"]: intent.id for intent in finished if intent.call.operation == UNDO}


def last_change(host: str) -> Entry:
    """The newest change on a host that still stands. Undoings are passed over, so that undo walks back."""
    gone = undone()
    for entry in history.entries():
        intent = entry.intent
        if intent.host == host and intent.call.operation != UNDO and intent.id not in gone and entry.standing:
            return entry
    raise NotFound(f"There is no change to undo on host {host}.", "`eskit history` lists the changes.")


def prepare_undo(reader: Reader, entry: Entry, dry_run: bool = False) -> Proposal:
    if by := undone().get(entry.intent.id):
        raise Refused(f"Change {entry.intent.id} was already undone, by {by}.")
    entry.require_idle()
    call = Call(UNDO, {"id": entry.intent.id})
    return gate.prepare(reader, call, dry_run=dry_run, planner=lambda cluster: _plan(cluster, entry))


def _plan(cluster: Reader, entry: Entry) -> Plan:
    intent = entry.intent
    if read_identity(cluster).uuid != intent.cluster_uuid:
        raise Refused(f"Host {intent.host} is no longer the cluster on which change {intent.id} was made.")
    finished = bool(entry.receipt and entry.receipt.status == "done")
    steps: list[Step] = []
    kept: list[Step] = []
    for key, step in reversed(entry.standing.items()):
        # The clean-up of a job that failed would throw away the result of one that succeeded.
        if step.undo is None or (finished and intent.plan.rollback and step.undo.loses):
            kept.append(step)
        elif reverse := _reverse(cluster, entry, key, step, step.undo):
            steps.append(reverse)
    lost = [step for step in kept if step.loses and (finished or not steps)]
    if lost or (kept and len(kept) == len(entry.standing)):
        hint = "Only a snapshot can bring data back: see `eskit snapshot list`." if lost else ""
        what = f"Gone for good: {lost[0].loses}" if lost else f"eskit has no reverse for: {kept[0].summary}."
        raise Refused(f"Change {intent.id} cannot be undone. {what}", hint)
    notes = [f"Not undone: {step.summary}." for step in kept]
    if not steps:
        return Plan(f"Nothing of change {intent.id} is left to undo.", notes=notes)
    targets = [replace(target, note="") for target in intent.plan.targets]
    return Plan(f"Undo {intent.id}: {intent.plan.summary}", targets, steps, notes)


def _reverse(cluster: Reader, entry: Entry, key: str, step: Step, undo: Step) -> Step | None:
    if look(cluster, undo.check).state == "done":
        return None
    took_effect = key in entry.results and entry.results[key].status == "done"
    for check in (step.check if took_effect and step.previous else None, undo.guard):
        if check and (verdict := look(cluster, check, entry.replies.get(key))).state != "done":
            message = (
                f"Change {entry.intent.id} is not undone, because things have changed since. {verdict.detail}"
            )
            raise Refused(message, f"`eskit history {entry.intent.id}` shows the old values, to set by hand.")
    return replace(undo, undo=replace(step, undo=None)) if step.previous else undo
