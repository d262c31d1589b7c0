"""`history`, `undo` and `resume`."""

import sys
from collections.abc import Callable
from itertools import islice
from typing import Annotated

from eskit.base.data import Listing, to_json
from eskit.base.errors import Refused, UsageError
from eskit.base.text import one_line
from eskit.base.units import show_time
from eskit.changes import journal
from eskit.changes.journal import Damaged, Entry
from eskit.changes.past import PastChange, describe_change
from eskit.changes.plan import Risk
from eskit.cli.framework import reading
from eskit.cli.framework.changing import carry_out, report
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import CHANGING, Options
from eskit.cli.interactive.prompts import agree, ask
from eskit.cli.render import output, plans
from eskit.cli.render.progress import waiting
from eskit.cluster.readers.opening import open_reader
from eskit.cluster.readers.reader import Reader
from eskit.commands import resume, undo
from eskit.commands.shared.listing import at_least

SHOWN = 20  # in a terminal, unless --limit says otherwise

Id = Annotated[str | None, "A change's id, or the end of it. Default: the host's latest."]


def _show(change: PastChange, whole: bool) -> None:
    def line(text: str, first: str) -> None:
        output.say(output.wrap(text if whole else one_line(text, 200), sys.stdout, first))

    outcome = f"{change.outcome}, then undone" if change.undone_by else change.outcome
    output.say(f"{change.id}  {outcome}", None if change.outcome == "done" else "yellow", bold=True)
    line(f"{show_time(change.started_at)}, {change.user} on {change.host} through {change.front_end}", "  ")
    line(change.summary, "  ")
    for step in change.steps:
        line(plans.request_line(step.request) if step.request else step.summary, f"    {step.status:<8} ")
        for text in filter(None, (step.previous and f"was: {to_json(step.previous)}", step.detail)):
            line(str(text), " " * 13)


def _name_unreadable(damaged: Damaged) -> None:
    for error in damaged.values():
        output.remark(f"Left out: {error.message} {error.hint}", "yellow")


def _latest(find: Callable[[str, Damaged], Entry], options: Options, verb: str) -> Entry:
    """With --yes nobody reads the plan, so an older change must not pass for the latest."""
    damaged: Damaged = {}
    try:
        entry = find(options.one_host().name, damaged)
    finally:
        _name_unreadable(damaged)
    id = entry.intent.id
    if options.yes and any(other[:8].isdecimal() and other > id for other in damaged):
        hint = f"If {id} is meant ({entry.intent.plan.summary}), run `eskit {verb} {id}`."
        raise Refused("The latest change may be one that cannot be read.", hint)
    return entry


@command("history", Risk.READ, example="eskit history --limit 5", shared=["csv"])
def show_history(
    options: Options,
    id: Annotated[str | None, "One change, by its id or the end of it."] = None,
    *,
    limit: Annotated[
        int | None, f"Show at most this many changes. Default: {SHOWN} in a terminal, else all."
    ] = None,
) -> None:
    """List the changes made through eskit, newest first: who, what was sent, what it replaced, and the outcome.

    It covers every host, unless --host names some.
    """
    at_least(1, limit=limit)
    damaged: Damaged = {}
    covered = (entry for entry in journal.entries(damaged=damaged) if options.covers(entry.intent.host))
    entries = iter([journal.load(id)]) if id else covered
    shortened = limit is None and sys.stdout.isatty() and not (options.json or options.csv)
    changes = [describe_change(entry) for entry in islice(entries, SHOWN if shortened else limit)]
    _name_unreadable(damaged)
    if options.json or options.csv:
        reading.show(Listing(changes), options)
        return
    for place, change in enumerate(changes):
        if place:
            output.say()
        _show(change, whole=bool(id))
    if shortened and next(entries, None):
        output.remark(f"These are the newest {SHOWN}. --limit N shows more, and --json or a pipe gives all.")
    if not changes:
        where = f" on {options.host}" if options.host else ""
        output.remark(f"No change has been made through eskit{where}.")


def _reader_for(entry: Entry, options: Options) -> Reader:
    if options.host not in (None, entry.intent.host):
        message = f"Change {entry.intent.id} was made on host {entry.intent.host}, not {options.host}."
        raise UsageError(message, "Leave out --host.")
    return open_reader(options.settings.host(entry.intent.host))


@command("undo", Risk.MODIFY, example="eskit undo", shared=CHANGING)
def undo_change(options: Options, id: Id = None) -> int:
    """Reverse a change, or roll back a job that stopped midway.

    It refuses if the value has changed since. Deleted data cannot be brought back this way.
    """
    entry = journal.load(id) if id else _latest(undo.last_change, options, "undo")
    return carry_out(undo.prepare_undo(_reader_for(entry, options), entry, options.dry_run), options)


@command("resume", Risk.MODIFY, example="eskit resume", shared=CHANGING)
def resume_change(options: Options, id: Id = None) -> int:
    """Finish a change that was killed, interrupted or left to the server.

    What was sent is checked against the cluster, and not sent again unless that is harmless, as a refresh is.
    The rest is shown and asked for.
    """
    entry = journal.load(id) if id else _latest(resume.last_unfinished, options, "resume")
    reader = _reader_for(entry, options)
    if options.dry_run and (proposal := resume.prepare_resume(reader, entry, dry_run=True)):
        return carry_out(proposal, options)
    with waiting(options.timeout, options.no_wait) as patience:
        receipt = resume.resume(reader, entry, agree if options.yes else ask, patience)
    return report(receipt, options)
