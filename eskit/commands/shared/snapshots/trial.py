"""Temporary copies restored from a snapshot, and the indices that they stand in for."""

from typing import Any

from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.recoveries import read_recoveries
from eskit.cluster.model.settings import IndexState, read_states
from eskit.cluster.readers.reader import Reader, parser
from eskit.outcomes import restore


def identity(state: IndexState) -> str:
    """Restoring over a closed index keeps its UUID, and gives it a new history."""
    return f"{state.uuid}/{state.settings.get('index.history.uuid', '')}"


@parser
def read_document_count(reader: Reader, name: str) -> int | None:
    """None unless every shard answered."""
    reply = reader.get("count", name)
    return int(reply["count"]) if reply["_shards"]["successful"] == reply["_shards"]["total"] else None


@condition("drill.counted")
def counted(reader: Reader, reply: Reply, ref: str, copies: dict[str, str]) -> Verdict:
    """Every shard of each copy answers a search. `copies` goes by the names in the snapshot."""
    counts = reader.each(lambda name: read_document_count(reader, name), copies.values())
    found = {name: docs for name, docs in zip(copies, counts, strict=True) if docs is not None}
    if silent := [name for name in copies if name not in found]:
        return Verdict("failed", f"Not every shard answered in the copy of {some(silent)}.")
    each = "; ".join(f"{name}: {count(docs, 'document')}" for name, docs in found.items())
    total = f" In all, {count(sum(found.values()), 'document')}." if len(found) > 1 else ""
    spans = [
        (one.started_millis, one.started_millis + (one.took_millis or 0))
        for one in read_recoveries(reader, copies.values())
        if one.source == ref and one.started_millis
    ]
    if not spans:
        return Verdict("done", f"{each}.{total} The server no longer knows how long the restore took.")
    seconds = (max(end for _, end in spans) - min(start for start, _ in spans)) / 1000
    return Verdict("done", f"{each}.{total} The restore took {seconds:,.2f} s.")


@condition("drill.ours")
def ours(reader: Reader, reply: Reply, ref: str, names: list[str]) -> Verdict:
    """Whatever has one of these names is a temporary copy from this snapshot."""
    states = read_states(reader, names)
    others = [name for name, state in states.items() if state.settings.get("index.hidden") != "true"]
    if others := others or restore.made_otherwise(read_recoveries(reader, states), ref):
        return Verdict("failed", f"Left alone, as not a temporary copy from {ref}: {some(others)}.")
    return Verdict("done")


@condition("drill.removed")
def removed(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    if not (left := read_states(reader, names)):
        return Verdict("done")
    # With ignore_unavailable, the server skips what the account may not delete, and acknowledges.
    why = " The server passed over it: the account may lack delete_index there." if reply else ""
    return Verdict("absent", f"Still there: {some(left)}.{why}")


@condition("drill.intact")
def intact(reader: Reader, reply: Reply, old: dict[str, str]) -> Verdict:
    """Each name still has the index, and the data, that it had when the plan was made."""
    if changed := _changed(reader, old):
        return Verdict("failed", f"Deleted or overwritten since the plan: {some(changed)}.")
    return Verdict("done")


def _changed(reader: Reader, old: dict[str, str]) -> list[str]:
    states = read_states(reader, old)
    return [name for name in old if name not in states or identity(states[name]) != old[name]]


@condition("drill.replaceable")
def replaceable(reader: Reader, reply: Reply, ref: str, old: dict[str, str], copies: list[str]) -> Verdict:
    """The old indices may go, because whole copies of the new ones are in the cluster."""
    if restore.restored(reader, {}, ref, copies, temporary=True).state != "done":
        return Verdict("failed", f"The trial copies are no longer whole: {some(copies)}.")
    return intact(reader, reply, old)


@condition("drill.spare")
def spare(
    reader: Reader,
    reply: Reply,
    ref: str,
    old: dict[str, str],
    copies: list[str],
    destroyed: list[str] | None = None,
) -> Verdict:
    """The copies may go, because each name that this job has touched holds its old data or all of the new."""
    changed = [name for name in _changed(reader, old) if destroyed is None or name in destroyed]
    if changed and restore.restored(reader, {}, ref, changed).state != "done":
        said = f"{some(changed)} did not come back whole, so the snapshot's data is kept in {some(copies)}."
        return Verdict("failed", f"{said} Delete that once a restore with --replace has worked.")
    return ours(reader, reply, ref, copies)


@condition("drill.opened")
def opened(reader: Reader, reply: Reply, names: list[str]) -> Verdict:
    """Open, whatever their health: an index may have been red before it was closed."""
    shut = [name for name, state in read_states(reader, names).items() if state.closed]
    return Verdict("absent", f"Still closed: {some(shut)}.") if shut else Verdict("done")


@condition("drill.aliased")
def aliased(reader: Reader, reply: Reply, actions: list[dict[str, Any]]) -> Verdict:
    wanted = [(action["add"]["index"], action["add"]["alias"]) for action in actions]
    states = read_states(reader, dict(wanted))
    lacking = [alias for index, alias in wanted if index not in states or alias not in states[index].aliases]
    return Verdict("absent", f"Not put back: {some(lacking)}.") if lacking else Verdict("done")
