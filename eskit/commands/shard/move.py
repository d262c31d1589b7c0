"""`eskit shard move`."""

from dataclasses import replace
from typing import Annotated

from eskit.base.errors import NotFound, Refused, UsageError
from eskit.base.text import one_line, some
from eskit.base.units import show_size
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step
from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.shards import Shard, read_explanation, read_shards
from eskit.cluster.readers.reader import Reader
from eskit.cluster.requests import Request, exact
from eskit.commands.shared.nodes import one_node
from eskit.commands.shared.selection import one_index, target_of
from eskit.registry.declaration import operation

# These hold back only the moves that the server makes by itself.
NOT_FOR_MOVES_BY_HAND = ("enable", "cluster_rebalance", "concurrent_rebalance", "rebalance_only_when_active")
IN_WORDS = {
    "same_shard": "It would share a node or a machine with another copy.",
    "filter": "An allocation filter keeps it off that node.",
    "disk_threshold": "That node's disk is too full.",
    "awareness": "Its copies would be spread unevenly over zones.",
    "shards_limit": "That node has as many shards as a limit allows.",
    "data_tier": "That node is in another tier.",
    "node_version": "That node runs an older version.",
    "snapshot_in_progress": "A snapshot is saving it.",
    "max_retry": "It has failed too often; `eskit shard retry` clears that.",
}


@operation("shard move", Risk.MODIFY, example="eskit shard move orders 0 --to node-2", agent=True)
def shard_move(
    cluster: Reader,
    name: Annotated[str, "The index."],
    shard: Annotated[int, "The number of the shard."],
    *,
    to: Annotated[str, "The node that gets the copy, by name or id."],
    from_: Annotated[str | None, "The node that has the copy, if the shard has several."] = None,
) -> Plan:
    """Move one copy of a shard to another node, and wait until it has started there.

    The server's allocator is asked first. If it objects, nothing is sent.
    """
    index, target = one_index(cluster, name), one_node(cluster, to)
    source = one_node(cluster, from_).name if from_ else None
    copies = _copies(cluster, name, shard)
    if not copies:
        raise NotFound(f"{name} has no shard {shard}.", f"Its shards are 0 to {(index.primaries or 1) - 1}.")
    holders = [copy.node for copy in copies if copy.active]
    if target.name in holders and (source == target.name or source not in holders):
        return Plan(f"{target.name} has a copy of shard {shard} of {name} already.")
    copy = _the_copy(copies, source)
    origin = one_node(cluster, str(copy.node))
    if why := _objection(cluster, copy, target):
        message = f"Shard {shard} of {name} cannot move to {target.name}. {why}"
        raise Refused(message, "`eskit shard explain` shows what each node says.")
    step = replace(_step(index, shard, origin, target), undo=_step(index, shard, target, origin))
    size = "" if copy.size_bytes is None else f", {show_size(copy.size_bytes)}"
    notes = [
        f"This copies the {'primary' if copy.primary else 'replica'}{size}. Reads and writes go on meanwhile.",
        "To even out the nodes, the server may then move another shard, or this one back.",
    ]
    return Plan(f"Move shard {shard} of {name} to {target.name}", [target_of(index)], [step], notes)


def _copies(reader: Reader, name: str, shard: int) -> list[Shard]:
    return [copy for copy in read_shards(reader) if (copy.index, copy.shard) == (name, shard)]


def _the_copy(copies: list[Shard], source: str | None) -> Shard:
    what = f"Shard {copies[0].shard} of {copies[0].index}"
    active = [copy for copy in copies if copy.active]
    if not active:
        raise Refused(f"{what} has no started copy to move.", "`eskit shard explain` says why.")
    places = some((f"{copy.node} ({'primary' if copy.primary else 'replica'})" for copy in active), 10)
    chosen = [copy for copy in active if source in (None, copy.node)]
    if not chosen:
        raise NotFound(f"{what} has no started copy on {source}.", f"It is on {places}.")
    if len(chosen) > 1:
        raise UsageError(f"{what} has several copies: {places}.", "Choose one with --from NODE.")
    if chosen[0].moving_to:
        raise Refused(f"{what} is moving to {chosen[0].moving_to} already.", "Try again when it has arrived.")
    return chosen[0]


def _objection(reader: Reader, copy: Shard, target: Node) -> str:
    if not target.holds_data:
        return "That node holds no data."
    found = read_explanation(
        reader, copy.index, copy.shard, copy.primary, one_node(reader, str(copy.node)).id
    )
    reasons = [
        f"{IN_WORDS.get(one.decider, '')} The server says: {one_line(one.explanation).rstrip('.')}.".strip()
        for one in found.objections
        if one.node == target.name and one.decider not in NOT_FOR_MOVES_BY_HAND
    ]
    return " ".join(reasons)


def _step(index: Index, shard: int, source: Node, target: Node) -> Step:
    """The request has ids, as the server would read a name as a pattern."""
    move = {"index": exact(index.name)[0], "shard": shard, "from_node": source.id, "to_node": target.id}
    return Step(
        f"Move shard {shard} of {index.name} from {source.name} to {target.name}",
        Request("POST", "/_cluster/reroute?filter_path=acknowledged", {"commands": [{"move": move}]}),
        expect(moved, name=index.name, shard=shard, source=source.name, target=target.name),
        guard=expect(
            may_move, name=index.name, uuid=index.uuid, shard=shard, source=source.name, target=target.name
        ),
        long=True,
        repeatable=True,
    )


@condition("shard.may_move")
def may_move(
    reader: Reader, reply: Reply, name: str, uuid: str | None, shard: int, source: str, target: str
) -> Verdict:
    index = read_indices(reader).get(name)
    if index is None or index.uuid != uuid:
        return Verdict("failed", f"{name} was deleted or made anew.")
    started = [copy for copy in _copies(reader, name, shard) if copy.state == "STARTED"]
    copy = next((copy for copy in started if copy.node == source), None)
    if copy is None:
        return Verdict("failed", f"Shard {shard} of {name} is not at rest on {source}.")
    why = _objection(reader, copy, one_node(reader, target))
    return Verdict("failed" if why else "done", why)


@condition("shard.moved")
def moved(reader: Reader, reply: Reply, name: str, shard: int, source: str, target: str) -> Verdict:
    copies = _copies(reader, name, shard)
    if any(copy.node == source and copy.moving_to == target for copy in copies):
        return Verdict("working", f"Copying to {target}.")
    arrived = next((copy for copy in copies if copy.node == target and copy.active), None)
    if arrived and arrived.moving_to:
        return Verdict("failed", f"It arrived, and the server is moving it on to {arrived.moving_to}.")
    if arrived:
        return Verdict("done")
    places = some([str(copy.node) for copy in copies if copy.active], 10) or "no node"
    if reply and reply.get("acknowledged"):
        return Verdict("failed", f"The move broke off, or the server moved it again: it is on {places}.")
    return Verdict("absent", f"It is on {places}.")
