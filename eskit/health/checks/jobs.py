"""eskit's own jobs that nobody has finished."""

from collections.abc import Iterator
from datetime import timedelta

from eskit.base.text import count, some
from eskit.base.units import show_time
from eskit.changes.journal import Entry
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding

FORGOTTEN_AFTER = timedelta(days=30)


@check(
    "unfinished jobs",
    {
        "jobs.unfinished": f"A change of the last {FORGOTTEN_AFTER.days} days, in this user's history, stopped "
        "with steps left to send, and what it works on is still there. One of which only the result was not "
        "seen is info, for a day."
    },
)
def unfinished_jobs(
    jobs: facts.Unfinished, now: facts.Now, indices: facts.Indices | None = None
) -> Iterator[Finding]:
    for entry in jobs:
        intent, age = entry.intent, now - entry.intent.started_at
        uuids = {one.name: one.uuid for one in intent.plan.targets if one.kind == "index" and one.uuid}
        are_gone = uuids and indices is not None and not uuids.keys() & indices.keys()
        was_left_to_server = entry.receipt is not None and entry.receipt.status == "running"
        if entry.unsent and age < FORGOTTEN_AFTER and not are_gone and entry.is_idle:
            yield _finding(entry, f"{count(len(entry.unsent), 'step')} not sent", is_half_done=True)
        elif not entry.unsent and not was_left_to_server and age < timedelta(days=1) and entry.is_idle:
            yield _finding(entry, "its result was not seen", is_half_done=False)


def _finding(entry: Entry, state: str, is_half_done: bool) -> Finding:
    intent = entry.intent
    sent = some(step.summary for step in entry.standing.values())
    return Finding(
        "jobs.unfinished",
        "warning" if is_half_done else "info",
        f"A change is unfinished, {state}: {intent.plan.summary}",
        f"{intent.user} began it on {show_time(intent.started_at)}. Sent so far: {sent}.",
        [target.name for target in intent.plan.targets],
        {"change": intent.id, "operation": intent.call.operation},
        advice=_advice(entry),
    )


def _advice(entry: Entry) -> str:
    id = entry.intent.id
    if entry.is_stuck:
        return f"The cluster does not show its last request, so it cannot go on. {entry.start_over_advice}"
    advice = f"`eskit resume {id}` finishes it."
    if any(key not in entry.replies and not step.repeatable for key, step in entry.standing.items()):
        advice = f"`eskit resume {id}` looks whether its last request arrived, and if so finishes it."
    if any(step.undo for step in entry.standing.values()):
        advice += f" `eskit undo {id}` rolls it back."
    return advice
