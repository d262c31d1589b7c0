"""`eskit health wait`."""

from eskit.base.errors import ServerError, Unreachable
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition
from eskit.cluster.model.allocation import read_unassigned
from eskit.cluster.readers.reader import Reader, optional, parser
from eskit.cluster.requests import batches
from eskit.cluster.transport.replies import LoginRejected

_BEST_FIRST = ("green", "yellow", "red")


@condition("health.reached")
def status_reached(reader: Reader, reply: Reply, status: str, nodes: int, names: list[str]) -> Verdict:
    """With no names, of the whole cluster. One that is restarting is waited for."""
    try:
        return _read_health(reader, status, nodes, tuple(names))
    except (Unreachable, ServerError) as error:
        if isinstance(error, LoginRejected) or (isinstance(error, ServerError) and error.status < 429):
            return Verdict("failed", error.message)
        return Verdict("working", error.message)


@parser
def _read_health(reader: Reader, status: str, nodes: int, names: tuple[str, ...]) -> Verdict:
    whole = reader.get("health")
    parts = [whole]
    if names:
        replies = (reader.get("index_health", ",".join(batch)) for batch in batches(names))
        found = {name: part for reply in replies for name, part in reply.get("indices", {}).items()}
        if missing := [name for name in names if name not in found]:
            return Verdict("working", f"No longer there: {some(missing)}.", stalled=True)
        parts = list(found.values())
    worst = max((part["status"] for part in parts), key=_BEST_FIRST.index)
    active, starting, unassigned = (
        sum(part[f"{state}_shards"] for part in parts) for state in ("active", "initializing", "unassigned")
    )
    detail = f"{some(names) or 'The cluster'}: {worst}, with {count(whole['number_of_nodes'], 'node')}."
    if _BEST_FIRST.index(worst) <= _BEST_FIRST.index(status):
        if whole["number_of_nodes"] >= nodes:
            return Verdict("done", detail)
        return Verdict("working", f"{detail} Waiting for {nodes}.", whole["number_of_nodes"] / nodes)
    why = "" if starting else _why_unassigned(reader, names)
    detail += f" Shards: {active:,} started, {starting:,} starting, {unassigned:,} unassigned. {why}"
    return Verdict("working", detail.strip(), active / max(active + starting + unassigned, 1), bool(why))


def _why_unassigned(reader: Reader, names: tuple[str, ...]) -> str:
    for group in optional(read_unassigned, reader) or []:
        own = [shard for shard in group.shards if not names or shard.index in names]
        if own and (found := group.explanation) and found.hopeless:
            return f"Shard {own[0].shard} of {own[0].index} is stuck: {found.why}"
    return ""
