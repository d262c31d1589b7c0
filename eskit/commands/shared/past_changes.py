"""Choosing a change from the journal."""

from collections.abc import Callable
from typing import Annotated

from eskit.base.errors import NotFound, Refused, UsageError
from eskit.changes import journal
from eskit.changes.journal import Damaged, Entry
from eskit.registry.caller import Caller
from eskit.registry.finding import all_operations

ChangeId = Annotated[str | None, "A change's id, or the end of it. Default: the host's latest."]


def one_change(caller: Caller, id: str) -> Entry:
    entry = journal.load(id)
    if not caller.may_know_of(entry.intent.host):
        raise NotFound(f"No change has the id '{id}'.", "`eskit history` lists them.")
    return entry


def change_to_act_on(
    caller: Caller, id: str | None, latest: Callable[[str, Damaged], Entry], verb: str
) -> Entry:
    entry = one_change(caller, id) if id else _latest(caller, latest, verb)
    if caller.host not in (None, entry.intent.host):
        message = f"Change {entry.intent.id} was made on host {entry.intent.host}, not {caller.host}."
        raise UsageError(message, "Leave out --host.")
    all_operations()  # their modules declare the conditions that the journal names
    return entry


def warn_of_unreadable(caller: Caller, damaged: Damaged) -> None:
    for error in damaged.values():
        caller.warn(f"Left out: {error.message} {error.hint}")


def _latest(caller: Caller, find: Callable[[str, Damaged], Entry], verb: str) -> Entry:
    """With --yes nobody reads the plan, so an older change must not pass for the latest."""
    damaged: Damaged = {}
    try:
        entry = find(caller.find_host(caller.host).name, damaged)
    finally:
        warn_of_unreadable(caller, damaged)
    id = entry.intent.id
    if caller.unattended and any(other[:8].isdecimal() and other > id for other in damaged):
        hint = f"If {id} is meant ({entry.intent.plan.summary}), run `eskit {verb} {id}`."
        raise Refused("The latest change may be one that cannot be read.", hint)
    return entry
