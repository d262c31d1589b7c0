"""Bringing a copy level with an index that takes writes, pass by pass, and proving that it is.

The copy keeps each document's version. A document that is deleted and made anew can get its old version back,
so a version alone proves nothing. `copied_to` closes that gap: for each shard of the source, a document whose
sequence number is below it has been copied since it was last written.
"""

import sqlite3
import time
from collections.abc import Callable
from typing import Any, TypedDict

from eskit.base.errors import EskitError, NotAvailable, ServerError
from eskit.base.sealing import unseal
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Seen, Verdict, condition
from eskit.changes.passes import Passes
from eskit.cluster.model.contents import data_identity, read_definition, read_document_count
from eskit.cluster.model.sequence_numbers import read_checkpoints
from eskit.cluster.model.server_tasks import read_running_jobs
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.shard_writes import read_marks
from eskit.cluster.readers.reader import Reader
from eskit.commands.index.migrate.ledger import Ledger, Part
from eskit.commands.index.migrate.listing import END, Listing
from eskit.commands.shared.copies.handover import proof
from eskit.commands.shared.copies.identity import same_copy
from eskit.commands.shared.copies.making import refresh, unaliased
from eskit.commands.shared.copies.mapping_diff import mapping_digest
from eskit.commands.shared.copies.overlay import laid_over

MOST_PASSES = 30
MOST_ERRORS = 3  # of the kind that may pass, such as a shard that is moving
QUICK_SECONDS = 1.0  # a pass that takes no longer leaves little for the last one


class Pair(TypedDict):
    source: str
    identity: str  # of the source's data
    dest: str
    mapping: str  # the digest of the source's, as planned
    overlays: list[Any]  # sealed
    page: int
    batch: int  # the most documents that one request copies


class Stop(Exception):
    """Trying again would not help."""


def send(passes: Passes, name: str, found: Any = None) -> dict[str, Any]:
    try:
        reply = passes.send(name, found)
    except NotAvailable:
        raise Stop("The server has no _reindex API, so it cannot copy.") from None
    except ServerError as error:
        if error.status in (400, 403, 404, 409):
            raise Stop(error.message) from None
        raise
    if reply.get("failures") or reply.get("timed_out") or not reply.keys() & {"total", "acknowledged"}:
        raise EskitError(f"The server did not finish a request of the pass ({name}).")
    return reply


def require_same_pair(reader: Reader, pair: Pair, seen: Seen) -> None:
    source, dest = pair["source"], pair["dest"]
    state = read_states(reader, [source]).get(source)
    if state is None or data_identity(state) != pair["identity"]:
        raise Stop(f"{source} was deleted, restored or made anew since the plan.")
    for verdict in (same_copy(reader, None, dest, seen), unaliased(reader, None, dest)):
        if verdict.state != "done":
            raise Stop(verdict.detail)


class Follower:
    """What the passes of one run share."""

    def __init__(self, pair: Pair, copied_to: list[int]) -> None:
        self.pair, self.copied_to, self.mapping = pair, copied_to, pair["mapping"]
        self.ledger = Ledger()
        self.source = Listing(self.ledger, pair["source"], False, pair["page"])
        self.copy = Listing(self.ledger, pair["dest"], True, pair["page"])
        self.errors = 0

    def one_pass(
        self, reader: Reader, passes: Passes, seen: Seen, title: str, is_blocked: bool = False
    ) -> int:
        """How many documents it had to copy or delete."""
        require_same_pair(reader, self.pair, seen)
        ends = self.list_both(reader, passes, title, is_blocked)
        self._follow_mapping(reader.again(), passes)
        due = self.ledger.find_due({Part(False, shard): (at, END) for shard, at in enumerate(self.copied_to)})
        done = 0
        for ids in self.ledger.due(min(self.pair["batch"], self.pair["page"])):
            passes.report(Verdict("working", f"{title}: {done:,} of {count(due, 'change')}.", done / due))
            # Also those that the source still has: their routing may differ, or their version be lower.
            if stale := self.ledger.in_copy(ids):
                send(passes, "delete", stale)
            send(passes, "copy", ids)
            done += len(ids)
        self.copied_to = [max(pair) for pair in zip(self.copied_to, ends, strict=True)]
        passes.report(
            Verdict("working", f"{title}: {count(due, 'change')}.", seen={"copied_to": self.copied_to})
        )
        return due

    def list_both(self, reader: Reader, passes: Passes, title: str, is_blocked: bool) -> list[int]:
        """Up to which number each shard of the source is now listed."""

        def tick() -> None:
            listed = self.ledger.total(False) + self.ledger.total(True)
            passes.report(Verdict("working", f"{title}: {count(listed, 'version')} listed."))

        source, copy = (read_checkpoints(reader, listing.index) for listing in (self.source, self.copy))
        refresh(passes)
        ends = [one.written if is_blocked else one.replicated for one in source]
        self.source.update(reader, source, ends, tick)
        self.copy.update(reader, copy, [one.written for one in copy], tick)
        return ends

    def _follow_mapping(self, reader: Reader, passes: Passes) -> None:
        """The source may gain fields. Left to itself, the copy could guess other types for them."""
        _, mapping = read_definition(reader, self.pair["source"])
        if mapping_digest(mapping) != self.mapping:
            try:
                send(passes, "mapping", laid_over(mapping, *unseal(self.pair["overlays"])))
            except Stop as stop:
                raise Stop(
                    f"The mapping of {self.pair['source']} has changed in a way that the copy refuses. {stop}"
                ) from None
            self.mapping = mapping_digest(mapping)


def _attempt(
    reader: Reader, pair: Pair, seen: Seen, passes: Passes | None, work: Callable[[Follower, Passes], Verdict]
) -> Verdict:
    assert passes and seen
    # A request whose reply was lost may still be at work, and could write an old version over a new one.
    for job in read_running_jobs(reader, "indices:data/write/reindex,indices:data/write/delete/byquery"):
        if f"[{pair['dest']}]" in job.description:
            return Verdict("working", f"Waiting for task {job.id}, which still writes to {pair['dest']}.")
    try:
        if "follower" not in passes.memory:
            passes.memory["follower"] = Follower(pair, seen["copied_to"])
        follower: Follower = passes.memory["follower"]
        return work(follower, passes)
    except Stop as stop:
        return Verdict("failed", str(stop))
    except sqlite3.OperationalError as error:
        return Verdict("failed", f"The list of ids does not fit the temporary folder ({error}). Set TMPDIR.")
    except EskitError as error:
        follower.errors += 1
        if follower.errors > MOST_ERRORS:
            return Verdict("unknown", error.message, unread=True)
        reader.pause(0.2 * follower.errors)
        return Verdict("working", f"Trying again. {error.message}")


@condition("migrate.caught_up")
def caught_up(
    reader: Reader,
    reply: Reply,
    pair: Pair,
    max_pause: float,
    seen: Seen = None,
    passes: Passes | None = None,
) -> Verdict:
    """A pass has been quick, or has got as quick as it will and leaves room for the pause."""

    def work(follower: Follower, passes: Passes) -> Verdict:
        before = float("inf")
        for number in range(1, MOST_PASSES + 1):
            started = time.monotonic()
            due = follower.one_pass(reader.again(), passes, seen, f"Pass {number}")
            took = time.monotonic() - started
            is_steady = number > 1 and (not due or 0.7 * before < took < max_pause / 3)
            if took < QUICK_SECONDS or is_steady:
                return Verdict("done", f"Pass {number} took {took:.1f} s, for {count(due, 'change')}.")
            before = took
        said = f"After {MOST_PASSES} passes, one still takes {took:.0f} s, which is too long for --max-pause."
        return Verdict("failed", f"{said} Resume when there are fewer writes.")

    return _attempt(reader, pair, seen, passes, work)


@condition("migrate.level")
def level(
    reader: Reader, reply: Reply, pair: Pair, seen: Seen = None, passes: Passes | None = None
) -> Verdict:
    """Under the block: the two hold the same ids, with the same routing and version."""
    source, dest = pair["source"], pair["dest"]

    def work(follower: Follower, passes: Passes) -> Verdict:
        marks = read_marks(reader, [source])
        due = follower.one_pass(reader.again(), passes, seen, "Last pass", is_blocked=True)
        if due:
            follower.list_both(reader.again(), passes, "Comparing", is_blocked=True)
        if differing := follower.ledger.find_due({}):
            ids = some(next(follower.ledger.due(4)))
            why = "Documents that share an id, and differ in routing, cannot share a shard."
            return Verdict("failed", f"The copy differs in {count(differing, 'id')}, such as {ids}. {why}")
        total = follower.ledger.total(False)
        for name in (source, dest):
            if (found := read_document_count(reader, name)) != total:
                return Verdict(
                    "failed", f"{name} has {count(found, 'document')}, and {total:,} were compared."
                )
        detail = f"Both hold the same {count(total, 'document')}, by id and version. It had {count(due, 'change')}."
        return proof(reader, marks, dest, detail)

    return _attempt(reader, pair, seen, passes, work)
