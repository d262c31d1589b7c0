"""`eskit resume`: finishing a job that was killed, interrupted or left to the server."""

import re
from dataclasses import replace

from eskit.base.errors import NotFound, Refused
from eskit.changes import journal
from eskit.changes.journal import Entry
from eskit.changes.plan import Change, Plan, Risk, Step, Target
from eskit.cluster.inference.coverage import backup_note
from eskit.cluster.model.indices import read_indices
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.past_changes import ChangeId, change_to_act_on
from eskit.commands.shared.selection import contents, target_of
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation
from eskit.registry.finding import find

# The figures in a stored loss, as `contents` gives them.
_FIGURES = re.compile(r"(at least )?[\d,]+ documents?, [\d.,]+ \w?B|an unknown number of documents")


@operation("resume", Risk.MODIFY, example="eskit resume", agent=True)
def resume(caller: Caller, id: ChangeId = None) -> Change:
    """Finish a change that was killed, interrupted or left to the server.

    What was sent is checked against the cluster, and not sent again unless that is harmless, as a refresh is.
    The rest is shown and asked for.
    """
    entry = change_to_act_on(caller, id, _last_unfinished, "resume")
    intent = entry.intent
    if not entry.is_unfinished or entry.undone_by:
        hint = (
            f"`eskit history {intent.id}` shows how it ended. `eskit undo {intent.id}` reverses what stands."
        )
        raise Refused(f"Change {intent.id} is over, so there is nothing to resume.", hint)
    entry.require_idle()
    return Change(
        intent.call,
        find(intent.call.operation).risk,
        lambda cluster: _rest(cluster, entry),
        intent.host,
        resumes=intent.id,
        only_looks=not entry.unsent,
    )


def _last_unfinished(host: str, damaged: journal.Damaged | None = None) -> Entry:
    for entry in journal.open_entries(host, damaged=damaged):
        if entry.is_unfinished and not entry.undone_by:
            return entry
    raise NotFound(f"No change on host {host} is unfinished.", "`eskit history` lists the changes.")


def _rest(cluster: Reader, entry: Entry) -> Plan:
    intent = entry.intent
    if not entry.unsent:
        return Plan(f"Every request of {intent.id} was sent. Without --dry-run, resume checks their results.")
    doomed = {name for step in entry.unsent for name in step.destroys}
    targets = [_as_it_is(cluster, one) if one.name in doomed else one for one in intent.plan.targets]
    note = f"This was planned on {intent.started_at:%Y-%m-%d %H:%M} UTC; counts are from then."
    if doomed:
        note += " The losses, and the targets that would lose data, are shown as they are now."
    notes = [note]
    for key, step in entry.standing.items():
        if step.guard and step.request and entry.is_to_send(key, step):
            notes.append(f"No reply came, so this is sent again unless the cluster shows it: {step.summary}.")
    steps = [_with_present_loss(cluster, step) for step in entry.unsent]
    summary = f"Finish {intent.id}: {intent.plan.summary}"
    return replace(intent.plan, summary=summary, targets=targets, steps=steps, notes=notes)


def _with_present_loss(cluster: Reader, step: Step) -> Step:
    if not step.destroys:
        return step
    indices = read_indices(cluster)
    figures = contents([indices[name] for name in step.destroys if name in indices])
    return replace(step, loses=_FIGURES.sub(figures, step.loses, count=1))


def _as_it_is(cluster: Reader, target: Target) -> Target:
    index = read_indices(cluster).get(target.name)
    if index is None or index.uuid != target.uuid:
        return replace(target, note="deleted or made anew since")
    return target_of(index, backup_note(cluster, index.name))
