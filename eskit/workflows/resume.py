"""`resume`: finishing a job that was killed, interrupted or left to the server."""

from dataclasses import replace

from eskit import gate, history
from eskit.cluster.reader import Reader
from eskit.errors import NotFound, Refused
from eskit.gate import Approver, Proposal
from eskit.history import Entry
from eskit.outcomes import Patience
from eskit.plan import Receipt


def last_unfinished(host: str, damaged: history.Damaged | None = None) -> Entry:
    for entry in history.open_entries(host, damaged=damaged):
        if entry.is_unfinished and not entry.undone_by:
            return entry
    raise NotFound(f"No change on host {host} is unfinished.", "`eskit history` lists the changes.")


def prepare_resume(reader: Reader, entry: Entry, dry_run: bool = False) -> Proposal | None:
    """The steps that were never sent. None if all were, and only their results are missing."""
    intent = entry.intent
    if not entry.is_unfinished or entry.undone_by:
        hint = (
            f"`eskit history {intent.id}` shows how it ended. `eskit undo {intent.id}` reverses what stands."
        )
        raise Refused(f"Change {intent.id} is over, so there is nothing to resume.", hint)
    entry.require_idle()
    if not (unsent := entry.unsent):
        return None
    notes = [f"This was planned on {intent.started_at:%Y-%m-%d %H:%M} UTC; counts are from then."]
    rest = replace(
        intent.plan, summary=f"Finish {intent.id}: {intent.plan.summary}", steps=unsent, notes=notes
    )
    return gate.prepare(reader, intent.call, dry_run=dry_run, planner=lambda cluster: rest)


def resume(reader: Reader, entry: Entry, approve: Approver, patience: Patience) -> Receipt:
    proposal = prepare_resume(reader, entry)
    if proposal is None:
        return gate.verify(reader, entry.intent.id, patience)
    if not approve(proposal).approved:
        raise Refused(
            "Not confirmed, so nothing more was sent.", f"`eskit undo {entry.intent.id}` rolls it back."
        )
    return gate.go_on(proposal, entry.intent.id, patience)
