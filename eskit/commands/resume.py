"""`resume`: finishing a job that was killed, interrupted or left to the server."""

from dataclasses import replace

from eskit.base.errors import NotFound, Refused
from eskit.changes import gate, journal
from eskit.changes.gate import Approver, Proposal
from eskit.changes.journal import Entry
from eskit.changes.plan import Plan, Receipt, Target
from eskit.changes.waiting import WaitOptions
from eskit.cluster.inference.coverage import backup_note
from eskit.cluster.model.indices import read_indices
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.selection import target_of
from eskit.registry.finding import all_operations


def last_unfinished(host: str, damaged: journal.Damaged | None = None) -> Entry:
    for entry in journal.open_entries(host, damaged=damaged):
        if entry.is_unfinished and not entry.undone_by:
            return entry
    raise NotFound(f"No change on host {host} is unfinished.", "`eskit history` lists the changes.")


def prepare_resume(reader: Reader, entry: Entry, dry_run: bool = False) -> Proposal | None:
    """The steps that were never sent. None if only results are missing, unless it is a dry run."""
    intent = entry.intent
    if not entry.is_unfinished or entry.undone_by:
        hint = (
            f"`eskit history {intent.id}` shows how it ended. `eskit undo {intent.id}` reverses what stands."
        )
        raise Refused(f"Change {intent.id} is over, so there is nothing to resume.", hint)
    entry.require_idle()
    all_operations()  # they declare the conditions that the journal names
    if not entry.unsent and not dry_run:
        return None
    return gate.prepare(reader, intent.call, dry_run=dry_run, planner=lambda cluster: _rest(cluster, entry))


def _rest(cluster: Reader, entry: Entry) -> Plan:
    intent = entry.intent
    if not entry.unsent:
        return Plan(f"Every request of {intent.id} was sent. Without --dry-run, resume checks their results.")
    doomed = {name for step in entry.unsent for name in step.destroys}
    targets = [_as_it_is(cluster, one) if one.name in doomed else one for one in intent.plan.targets]
    now = " The targets that would lose data are shown as they are now." if doomed else ""
    notes = [f"This was planned on {intent.started_at:%Y-%m-%d %H:%M} UTC; counts are from then.{now}"]
    summary = f"Finish {intent.id}: {intent.plan.summary}"
    return replace(intent.plan, summary=summary, targets=targets, steps=entry.unsent, notes=notes)


def _as_it_is(cluster: Reader, target: Target) -> Target:
    index = read_indices(cluster).get(target.name)
    if index is None or index.uuid != target.uuid:
        return replace(target, note="deleted or made anew since")
    return target_of(index, backup_note(cluster, index.name))


def resume(reader: Reader, entry: Entry, approve: Approver, patience: WaitOptions) -> Receipt:
    proposal = prepare_resume(reader, entry)
    if proposal is None:
        return gate.verify(reader, entry.intent.id, patience)
    if not approve(proposal).approved:
        raise Refused(
            "Not confirmed, so nothing more was sent.", f"`eskit undo {entry.intent.id}` rolls it back."
        )
    return gate.resume(proposal, entry.intent.id, patience)
