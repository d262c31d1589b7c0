"""`eskit health wait`."""

from typing import Annotated, Literal

from eskit.base.errors import ServerError, Unreachable
from eskit.base.text import count, some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Risk
from eskit.changes.waiting import Waited
from eskit.cluster.model.allocation import read_unassigned
from eskit.cluster.readers.opening import verify_cluster_identity
from eskit.cluster.readers.reader import Reader, optional, parser
from eskit.cluster.requests import batches
from eskit.cluster.transport.replies import LoginRejected
from eskit.commands.shared.filters import ALL
from eskit.commands.shared.listing import at_least
from eskit.commands.shared.selection import select
from eskit.commands.shared.waits import Timeout, wait_until
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation

_BEST_FIRST = ("green", "yellow", "red")


@operation(
    "health wait",
    Risk.READ,
    example="eskit health wait --status green --timeout 30m",
    agent=True,
    view="waiting",
    options=(),
)
def health_wait(
    caller: Caller,
    *,
    status: Annotated[Literal["green", "yellow"], "The status to wait for; a better one counts."] = "green",
    nodes: Annotated[int | None, "Also wait until the cluster has at least this many nodes."] = None,
    index: Annotated[list[str] | None, "Watch only these indices or patterns. May be repeated."] = None,
    timeout: Timeout = None,
) -> Waited:
    """Wait until the cluster has a status, as between the restarts of a rolling upgrade.

    Exit 1 when the timeout comes first. With a timeout, a host that is not up yet is waited for too.
    """
    at_least(1, nodes=nodes)
    reader = caller.open_reader()
    if not timeout:
        verify_cluster_identity(reader)
    names = [found.name for found in select(reader, index, ALL, must_match=True)] if index else []
    caller.pass_on_notices(reader)
    check = expect(status_reached, status=status, nodes=nodes or 1, names=names)
    come_back = "Run this again to wait on; `eskit health report` shows the causes."
    return wait_until(caller, reader, check, timeout, f"Wait for {status}", come_back)


@condition("health.reached")
def status_reached(reader: Reader, reply: Reply, status: str, nodes: int, names: list[str]) -> Verdict:
    """With no names, the status of the whole cluster. A cluster that is restarting counts as working."""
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
        found = group.explanation
        if own and found and found.hopeless:
            return f"Shard {own[0].shard} of {own[0].index} is stuck: {found.why}"
    return ""
