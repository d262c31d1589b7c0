"""Deleting, opening, closing and refreshing indices."""

from collections.abc import Container, Iterator, Sequence

from eskit.base.errors import NotAvailable
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Check, Effect, Impact, Step
from eskit.cluster.inference.coverage import backup_note, read_covers
from eskit.cluster.model.indices import Index, read_write_indices
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.shards import read_explanation
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.requests import Request, batches, path
from eskit.cluster.transport.replies import reason_of
from eskit.commands.shared.selection import contents

Uuids = dict[str, str | None]


def in_batches(chosen: Sequence[Index]) -> Iterator[tuple[list[str], list[Index]]]:
    """The server may refuse a system index, and with it a whole request. So each goes alone, and last."""
    by_name = {index.name: index for index in chosen if not index.system}
    for names in batches(by_name):
        yield names, [by_name[name] for name in names]
    for index in chosen:
        if index.system:
            yield [index.name], [index]


def still_the_same(batch: Sequence[Index]) -> Check:
    return expect(indices_unchanged, uuids=uuids_of(batch))


def still_no_write_index(batch: Sequence[Index]) -> Check:
    """The guard for any step whose plan refuses a write index."""
    return expect(no_write_index, uuids=uuids_of(batch))


def delete_steps(chosen: Sequence[Index], saved: Container[str] = ()) -> list[Step]:
    """`saved` has those that the plan calls backed up, which is proved again just before they go."""
    steps = []
    for names, batch in in_batches(chosen):
        uuids = uuids_of(batch)
        held = [name for name in names if name in saved]
        step = Step(
            f"Delete {some(names)}",
            Request("DELETE", path("/{}", names)),
            expect(indices_deleted, uuids=uuids),
            guard=expect(indices_deletable, uuids=uuids, saved=held),
            loses=f"{contents(batch)}, in {some(names)}.",
            impacts=[Impact(Effect.DELETED, names)],
            saved=held,
        )
        steps.append(step)
    return steps


def open_step(names: list[str], batch: list[Index]) -> Step:
    request = Request("POST", path("/{}/_open?wait_for_active_shards=0", names))
    return Step(f"Open {some(names)}", request, expect(indices_started, names=names), still_the_same(batch))


def close_step(names: list[str], batch: list[Index]) -> Step:
    request = Request("POST", path("/{}/_close?wait_for_active_shards=0", names))
    check = expect(indices_closed, names=names)
    impacts = [Impact(Effect.CLOSED, names)]
    return Step(f"Close {some(names)}", request, check, still_no_write_index(batch), impacts=impacts)


@condition("indices.unchanged")
def indices_unchanged(reader: Reader, reply: Reply, uuids: dict[str, str | None]) -> Verdict:
    """Each name still stands for the same index."""
    states = read_states(reader, uuids)
    others = [name for name, uuid in uuids.items() if name not in states or states[name].uuid != uuid]
    if others:
        return Verdict("failed", f"Deleted or made anew since the plan: {some(others)}.")
    return Verdict("done")


@condition("indices.no_write_index")
def no_write_index(reader: Reader, reply: Reply, uuids: dict[str, str | None]) -> Verdict:
    """They are the same indices, and no alias or data stream is set to write to them."""
    verdict = indices_unchanged(reader, reply, uuids)
    if verdict.state != "done":
        return verdict
    if writers := read_write_indices(reader, uuids):
        name, front = next(iter(writers.items()))
        return Verdict("failed", f"{name} has become the write index of {front} since the plan.")
    return Verdict("done")


@condition("indices.deletable")
def indices_deletable(
    reader: Reader, reply: Reply, uuids: dict[str, str | None], saved: Sequence[str] = ()
) -> Verdict:
    """They are the same indices, and no write indices. A snapshot holds those in `saved` as they are now."""
    verdict = no_write_index(reader, reply, uuids)
    if verdict.state != "done":
        return verdict
    for name in saved:
        if not read_covers(reader)[name].backed_up:
            return Verdict(
                "failed", f"The plan said that {name} was backed up. Now: {backup_note(reader, name)}."
            )
    return Verdict("done")


@condition("indices.deleted")
def indices_deleted(reader: Reader, reply: Reply, uuids: dict[str, str | None]) -> Verdict:
    states = read_states(reader, uuids)
    if left := [name for name, state in states.items() if uuids[name] in (None, state.uuid)]:
        return Verdict("absent", f"Still there: {some(left)}.")
    return Verdict("done", f"A client has already made {some(states)} again." if states else "")


@condition("indices.closed")
def indices_closed(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    states = read_states(reader, names)
    left = [name for name in names if name not in states or not states[name].closed]
    if not left:
        return Verdict("done")
    refused = any(entry.get("closed") is False for entry in (reply or {}).get("indices", {}).values())
    return Verdict("failed" if refused else "absent", f"Not closed: {some(left)}.")


@condition("indices.started")
def indices_started(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    """The indices are there and open, and every primary shard has started."""
    states = read_states(reader, names)
    if missing := [name for name in names if name not in states or states[name].closed]:
        return Verdict("absent", f"Not there, or closed: {some(missing)}.")
    try:
        health = reader.get("index_health", ",".join(names))["indices"]
    except NotAvailable:  # Serverless, where only the listing says whether every primary has started
        up = {row["index"] for row in reader.get("indices") if row["health"] in ("green", "yellow")}
        red = [name for name in names if name not in up]
        return Verdict("working", f"Not started yet: {some(red)}.") if red else Verdict("done")
    ready = sum(health[name]["active_primary_shards"] for name in names)
    total = sum(health[name]["number_of_shards"] for name in names)
    waiting = [
        name for name in names if health[name]["active_primary_shards"] < health[name]["number_of_shards"]
    ]
    if not waiting:
        return Verdict("done")
    for name in waiting[:1]:
        for shard in range(min(health[name]["number_of_shards"], 5)):
            found = optional(read_explanation, reader, name, shard, True)
            if found and found.hopeless:
                return Verdict("failed", f"{name} exists, but is red: {found.why}")
    return Verdict("working", f"{ready} of {count(total, 'primary shard')} started.", ready / total)


@condition("refresh.refreshed")
def refreshed(reader: Reader, reply: Reply, primaries: int) -> Verdict:
    return judge_refresh(reply, primaries)


def judge_refresh(reply: Reply, primaries: int) -> Verdict:
    if not reply or "_shards" not in reply:
        return Verdict("unknown", "This request leaves no trace by which to tell.")
    shards = reply["_shards"]
    if shards["failed"]:
        reason = some({reason_of(failure.get("reason")) for failure in shards.get("failures", ())}, 1)
        return Verdict("failed", f"{count(shards['failed'], 'shard')} failed. {reason}")
    if shards["successful"] < primaries:
        return Verdict("failed", f"Only {shards['successful']} of {count(primaries, 'shard')} answered.")
    return Verdict("done")


def uuids_of(chosen: Sequence[Index]) -> Uuids:
    return {index.name: index.uuid for index in chosen}
