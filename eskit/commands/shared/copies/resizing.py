"""The steps of a shrink or a split, up to the proof."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from eskit.base.errors import Refused
from eskit.base.text import count
from eskit.base.units import show_size
from eskit.changes.conditions import Reply, Seen, Verdict, condition, expect
from eskit.changes.passes import Passes
from eskit.changes.plan import Step
from eskit.cluster.inference.room import room_for_shards_by_node
from eskit.cluster.model.contents import read_document_count
from eskit.cluster.model.indices import Index
from eskit.cluster.model.nodes import read_nodes
from eskit.cluster.model.settings import Settings, read_states
from eskit.cluster.model.shard_writes import read_marks
from eskit.cluster.model.shards import read_explanation, read_shards
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.requests import Request, path
from eskit.commands.shared.copies.handover import block_steps, expendable, proof, still_blocked
from eskit.commands.shared.copies.identity import is_resized_from, note_copy
from eskit.commands.shared.copies.making import name_is_free, not_ours, refresh, remove_step, settings_step
from eskit.commands.shared.index_settings import settings_steps
from eskit.commands.shared.index_steps import Uuids, indices_started, uuids_of
from eskit.commands.shared.write_block import WRITE

PIN = "index.routing.allocation.require._id"


def gather_steps(cluster: Reader, source: Index, nodes: Collection[str] = ()) -> list[Step]:
    """A shrink needs a copy of every shard on one node. The first step, if there is any, pins the index.

    Any `nodes` are the names of those to choose from.
    """
    node, lacking = cluster.as_first_planned(
        ("shrink on", source.name), lambda: _best_node(cluster, source, nodes)
    )
    if not lacking:
        return []
    id = next(one.id for one in read_nodes(cluster) if one.name == node)
    summary = f"Wait until {node} has every shard of {source.name}"
    wait = Step(summary, None, expect(gathered, source=source.name, node=node), long=True)
    return [replace(step, rolls_back=True) for step in (*settings_steps(cluster, [source], {PIN: id}), wait)]


def _best_node(cluster: Reader, source: Index, nodes: Collection[str]) -> tuple[str, int]:
    """With how many shards it lacks. A node that holds some already is in the right tier."""
    sizes: dict[int, int] = defaultdict(int)
    held: dict[str, set[int]] = defaultdict(set)
    for shard in read_shards(cluster):
        if shard.index == source.name and shard.node and shard.active:
            held[shard.moving_to or shard.node].add(shard.shard)
            sizes[shard.shard] = max(sizes[shard.shard], shard.size_bytes or 0)
    if nodes:
        held = {node: held[node] for node in held if node in nodes} or {node: set() for node in nodes}
    room = optional(room_for_shards_by_node, cluster) or {}
    # The new index shares its files with the old one only until it has merged them.
    needs = {
        node: sum(sizes.values()) + sum(size for shard, size in sizes.items() if shard not in own)
        for node, own in held.items()
    }
    fitting = [node for node in held if room.get(node, needs[node]) >= needs[node]]
    if not fitting:
        message = (
            f"A shrink needs about {show_size(min(needs.values()))} on one node, and none has that much room."
        )
        raise Refused(message, "Free some disk, or add --copy, which spreads the new shards over the nodes.")
    node = max(fitting, key=lambda node: (len(held[node]), room.get(node, 0), node))
    return node, len(sizes) - len(held[node])


def resize_steps(
    cluster: Reader, source: Index, verb: str, dest: str, given: Settings, then: Sequence[Step] = ()
) -> list[Step]:
    """The new index inherits every setting but the number of replicas, so `given` resets those that must go.

    The steps in `then` come before the comparison.
    """
    uuids, old = uuids_of([source]), read_states(cluster, [source.name])[source.name].settings
    copies = ("index.number_of_replicas", "index.auto_expand_replicas")
    settings = {key: old[key] for key in copies if key in old}
    settings |= {WRITE: None, PIN: None} | given
    resize = Step(
        f"{verb.capitalize()} {source.name} into {dest}",
        Request(
            "POST",
            path(f"/{{}}/_{verb}/{{}}?wait_for_active_shards=0", source.name, dest),
            {"settings": settings},
        ),
        expect(resized, uuids=uuids, dest=dest),
        guard=expect(can_resize, uuids=uuids, dest=dest),
        undo=remove_step(dest, expect(expendable, sources=uuids, dest=dest, planned=None)),
        rolls_back=True,
    )
    # The server keeps a null that a resize was given, until it is reset once more.
    steps = [resize, settings_step(dest, {key: None for key, value in settings.items() if value is None})]
    compare = Step(
        f"Compare {dest} with {source.name}",
        None,
        expect(is_whole, source=source.name, dest=dest),
        repeats={"refresh": Request("POST", path("/{}/_refresh", [source.name, dest]))},
        incidental=True,
    )
    return [
        replace(step, cutover="paused") for step in (*block_steps(cluster, [source]), *steps, *then, compare)
    ]


@condition("migrate.gathered")
def gathered(reader: Reader, reply: Reply, source: str, node: str) -> Verdict:
    shards = [shard for shard in read_shards(reader) if shard.index == source]
    numbers = {shard.shard for shard in shards}
    lacking = numbers - {shard.shard for shard in shards if shard.node == node and shard.state == "STARTED"}
    if not numbers:
        return Verdict("failed", f"{source} no longer exists.")
    if not lacking:
        return Verdict("done")
    if not any(shard.state in ("RELOCATING", "INITIALIZING") for shard in shards):
        found = read_explanation(reader, source, min(lacking), True)
        if found.decision == "no":
            why = [one.explanation for one in found.objections if one.node == node] or [found.why]
            return Verdict(
                "failed", f"Shard {found.shard} may not move there: {why[0]}. --copy needs no such move."
            )
    detail = f"{len(numbers) - len(lacking)} of {count(len(numbers), 'shard')} are there."
    return Verdict("working", detail, 1 - len(lacking) / len(numbers))


@condition("migrate.can_resize")
def can_resize(reader: Reader, reply: Reply, uuids: Uuids, dest: str) -> Verdict:
    for verdict in (still_blocked(reader, uuids), name_is_free(reader, None, dest)):
        if verdict.state != "done":
            return verdict
    return Verdict("done", seen={"resized": read_marks(reader, uuids)})


@condition("migrate.resized")
def resized(reader: Reader, reply: Reply, uuids: Uuids, dest: str) -> Verdict:
    state = read_states(reader, [dest]).get(dest)
    if state is None:
        return Verdict("absent", f"There is no {dest}.")
    if not reply and not is_resized_from(reader, dest, *uuids):
        return not_ours(dest)
    return replace(indices_started(reader, reply, [dest]), seen=note_copy(reader, dest))


@condition("migrate.whole")
def is_whole(
    reader: Reader, reply: Reply, source: str, dest: str, seen: Seen = None, passes: Passes | None = None
) -> Verdict:
    """The server made it from the source's own files, and the source has taken no write since."""
    assert passes and seen
    refresh(passes)
    wanted, have = read_document_count(reader, source), read_document_count(reader, dest)
    if have != wanted:
        return Verdict("failed", f"{source} has {count(wanted, 'document')}, and {dest} {have:,}.")
    return proof(reader, seen["resized"], dest, f"Both have {count(have, 'document')}.")
