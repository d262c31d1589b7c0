"""Whether indices exist, are open, and have started their shards."""

from collections.abc import Sequence

from eskit.base.errors import NotAvailable
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.inference.coverage import backup_note, read_covers
from eskit.cluster.model.indices import read_write_indices
from eskit.cluster.model.settings import read_states
from eskit.cluster.model.shards import read_explanation
from eskit.cluster.readers.reader import Reader, optional


@condition("indices.unchanged")
def unchanged(reader: Reader, reply: Reply, uuids: dict[str, str | None]) -> Verdict:
    """Each name still stands for the same index."""
    states = read_states(reader, uuids)
    others = [name for name, uuid in uuids.items() if name not in states or states[name].uuid != uuid]
    return (
        Verdict("failed", f"Deleted or made anew since the plan: {some(others)}.")
        if others
        else Verdict("done")
    )


@condition("indices.deletable")
def deletable(
    reader: Reader, reply: Reply, uuids: dict[str, str | None], saved: Sequence[str] = ()
) -> Verdict:
    """They are the same indices, and no write indices. A snapshot holds those in `saved` as they are now."""
    if (verdict := unchanged(reader, reply, uuids)).state != "done":
        return verdict
    if writers := read_write_indices(reader, uuids):
        name, front = next(iter(writers.items()))
        return Verdict("failed", f"{name} has become the write index of {front} since the plan.")
    for name in saved:
        if not read_covers(reader)[name].backed_up:
            return Verdict(
                "failed", f"The plan said that {name} was backed up. Now: {backup_note(reader, name)}."
            )
    return Verdict("done")


@condition("indices.deleted")
def deleted(reader: Reader, reply: Reply, uuids: dict[str, str | None]) -> Verdict:
    states = read_states(reader, uuids)
    if left := [name for name, state in states.items() if uuids[name] in (None, state.uuid)]:
        return Verdict("absent", f"Still there: {some(left)}.")
    return Verdict("done", f"A client has already made {some(states)} again." if states else "")


@condition("indices.closed")
def closed(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    states = read_states(reader, names)
    if not (left := [name for name in names if name not in states or not states[name].closed]):
        return Verdict("done")
    refused = any(entry.get("closed") is False for entry in (reply or {}).get("indices", {}).values())
    return Verdict("failed" if refused else "absent", f"Not closed: {some(left)}.")


@condition("indices.started")
def started(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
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
