"""`eskit history`."""

from itertools import islice
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.errors import UsageError
from eskit.changes import journal
from eskit.changes.past import PastChange, describe_change
from eskit.changes.plan import Risk
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.past_changes import one_change, warn_of_unreadable
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation


@operation(
    "history", Risk.READ, example="eskit history --limit 5", agent=True, view="history", options=["csv"]
)
def history(
    caller: Caller,
    id: Annotated[str | None, "One change, by its id or the end of it."] = None,
    *,
    limit: Annotated[
        int | None, "Show at most this many changes. Default: 20 in a terminal, else all."
    ] = None,
) -> Listing[PastChange]:
    """List the changes made through eskit, newest first: who, what was sent, what it replaced, and the outcome.

    It covers every host, unless --host names some.
    """
    at_least(1, limit=limit)
    if id:
        entry = one_change(caller, id)
        if caller.known_hosts is not None and entry.intent.host != caller.host:
            # What a model may see of a change is up to that change's host.
            raise UsageError(
                f"Change {entry.intent.id} was made on host {entry.intent.host}.", "Name that host."
            )
        return Listing([describe_change(entry)])
    damaged: journal.Damaged = {}
    entries = (
        entry for entry in journal.entries(damaged=damaged) if _is_asked_for(caller, entry.intent.host)
    )
    changes = Listing(map(describe_change, islice(entries, limit)))
    warn_of_unreadable(caller, damaged)
    return changes


def _is_asked_for(caller: Caller, host: str) -> bool:
    """The host may have left the config since."""
    if not caller.may_know_of(host):
        return False
    return caller.host is None or host in [name.strip() for name in caller.host.split(",")]
