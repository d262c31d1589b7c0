"""What came of a call whose run ended before it had a result."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from eskit.base import files
from eskit.base.errors import EskitError
from eskit.changes import gate, journal
from eskit.changes.journal import Entry
from eskit.changes.plan import Receipt
from eskit.changes.waiting import WaitOptions
from eskit.cluster.readers.opening import open_reader
from eskit.config import Host


def sent_change(key: str) -> Entry | None:
    """The change that the call made, if any request of it has left."""
    entry = journal.of_tool_call(key)
    if entry and not entry.sent and not entry.receipt:
        # It is about to be planned anew, so `eskit resume` must not offer to send it as well.
        with files.locked(entry.path, wait_seconds=0):
            entry.note("receipt", None, _receipt(entry, "failed", "The run ended before it was sent."))
    return entry if entry and entry.sent else None


def check(entry: Entry, find_host: Callable[[str], Host], wait_options: WaitOptions) -> Receipt:
    """The receipt of a change that was sent. Nothing more is sent, even if steps of it remain."""
    id = entry.intent.id
    if entry.undone_by:
        return _receipt(entry, "failed", f"It has been undone since. See `eskit history {id}`.")
    if entry.receipt and not entry.is_unfinished:
        return entry.receipt
    try:
        receipt = gate.verify(open_reader(find_host(entry.intent.host)), id, wait_options)
    except EskitError as error:
        why = f"It was sent, and cannot be checked now. {error.message}"
        return _receipt(entry, "unknown", f"{why} `eskit resume {id}` looks again.")
    if receipt.status != "done" and not receipt.hint:
        return replace(receipt, hint=f"`eskit undo {id}` reverses what stands.")
    return receipt


def _receipt(entry: Entry, status: Literal["failed", "unknown"], hint: str) -> Receipt:
    intent = entry.intent
    targets = [target.name for target in intent.plan.targets]
    return Receipt(
        intent.id, intent.host, intent.call.operation, intent.plan.summary, status, targets, (), hint, 1
    )
