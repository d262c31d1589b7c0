"""`eskit node check`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from eskit.base.errors import EskitError, NotFound, Refused, UsageError
from eskit.base.text import count, some
from eskit.base.units import show_size
from eskit.changes.plan import Risk
from eskit.cluster.inference.node_loss import disks_after_losing
from eskit.cluster.inference.stopping import read_shards_being_saved, read_voting
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.model.recoveries import read_active_recoveries
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.nodes import one_node
from eskit.registry.declaration import operation
from eskit.registry.parameters import ONE_OR_MORE


@dataclass(frozen=True)
class Concern:
    topic: str
    blocks: bool
    detail: str


@dataclass(frozen=True)
class StopCheck:
    node: str  # all their names, with commas
    safe_to_stop: bool
    concerns: list[Concern]

    @property
    def exit_code(self) -> int:
        return 0 if self.safe_to_stop else Refused.exit_code


@operation("node check", Risk.READ, example="eskit node check node-2", agent=True, cacheable=False)
def node_check(
    cluster: Reader,
    node: Annotated[Sequence[str], "The nodes, by name or id.", ONE_OR_MORE] = (),
    *,
    attribute: Annotated[
        Sequence[str], "Also every node with this attribute, such as zone=a. May be repeated.", ONE_OR_MORE
    ] = (),
) -> StopCheck:
    """Say whether nodes are safe to stop now, all at once: before a restart, or to see what losing a zone would do.

    It looks at sole copies, the master quorum, disks, recoveries and snapshots. Exit 3 means not safe.
    """
    if not node and not attribute:
        raise UsageError("No node is named.", "Name one or more, or give --attribute KEY=VALUE.")
    chosen = [one_node(cluster, name) for name in node]
    for pair in attribute:
        chosen += _with_attribute(cluster, pair)
    going = sorted({one.id: one for one in chosen}.values(), key=lambda one: one.name)
    topics = {
        "copies": _copies,
        "quorum": _quorum,
        "disks": _disks,
        "recoveries": _recoveries,
        "snapshots": _snapshots,
    }
    concerns: list[Concern] = []
    for topic, look in topics.items():
        try:
            concerns += look(cluster, going)
        except EskitError as error:
            concerns.append(Concern(topic, True, f"Could not be checked. {error.message}"))
    names = ", ".join(one.name for one in going)
    return StopCheck(names, not any(concern.blocks for concern in concerns), concerns)


def _with_attribute(cluster: Reader, pair: str) -> list[Node]:
    key, _, value = (part.strip() for part in pair.partition("="))
    if not key or not value:
        raise UsageError(
            f"'{pair}' is not an attribute with a value.", "Write it as KEY=VALUE, such as zone=a."
        )
    key, nodes = key.removeprefix("node.attr."), read_nodes(cluster)
    found = [one_node(cluster, one.id) for one in nodes if one.attributes.get(key) == value]
    if found:
        return found
    values = sorted({one.attributes[key] for one in nodes if key in one.attributes})
    keys = sorted({name for one in nodes for name in one.attributes})
    hint = (
        f"Its values are: {some(values, 20)}."
        if values
        else f"The attributes are: {some(keys, 20) or 'none'}."
    )
    raise NotFound(f"No node has {key}={value}.", hint)


def _copies(cluster: Reader, going: list[Node]) -> Iterator[Concern]:
    names, shards = {node.name for node in going}, read_shards(cluster)
    holders = defaultdict(set)
    for shard in shards:
        if shard.active:
            holders[shard.index, shard.shard].add(shard.node)
    lost = [shard for shard, nodes in holders.items() if nodes <= names]
    if lost:
        red = some(sorted({index for index, _ in lost}), 10)
        held = "It has the only started copy" if len(going) == 1 else "They have every started copy"
        detail = f"{held} of {count(len(lost), 'shard')}, so these turn red: {red}."
        cure = (
            "Add replicas, or use `eskit node drain`."
            if len(going) == 1
            else "Each needs a copy on another node."
        )
        yield Concern("copies", True, f"{detail} {cure}")
    missing = sum(not shard.active for shard in shards)
    if missing:
        detail = f"The cluster is already short of {count(missing, 'shard copy')}. See `eskit health wait`."
        yield Concern("copies", False, detail)


def _quorum(cluster: Reader, going: list[Node]) -> Iterator[Concern]:
    voting, ids = read_voting(cluster), {node.id for node in going}
    staying = [node for node in read_nodes(cluster) if node.may_be_master and node.id not in ids]
    down = f"The cluster would be down until {'it is' if len(going) == 1 else 'they are'} back."
    for voters in voting.voters:
        left, needed = sum(node.id in voters for node in staying), len(voters) // 2 + 1
        if left < needed:
            detail = (
                f"{left} of {count(len(voters), 'voting node')} would be left, and a master needs {needed}."
            )
            yield Concern("quorum", True, f"{detail} {down}")
            return
    if all("voting_only" in node.roles for node in staying):
        yield Concern("quorum", True, f"Only voting-only nodes would be left, and none can be master. {down}")
    elif voting.master in ids:
        who = "It" if len(going) == 1 else next(node.name for node in going if node.id == voting.master)
        yield Concern(
            "quorum", False, f"{who} is the elected master: stopping it causes an election. Do it last."
        )


def _disks(cluster: Reader, going: list[Node]) -> Iterator[Concern]:
    """No restart is held up by this: copies are rebuilt only once a node has stayed away."""
    after = disks_after_losing(cluster, going)
    if after.filled:
        disks = some((f"{disk.node} to {disk.used_percent:.0f}%" for disk in after.filled), 10)
        yield Concern(
            "disks", False, f"Rebuilding the lost copies would fill {disks}, past the low watermark."
        )
    if after.without_room:
        size = show_size(sum(shard.size_bytes or 0 for shard in after.without_room))
        indices = some(sorted({shard.index for shard in after.without_room}), 10)
        detail = f"The other disks have no room to rebuild {size} of copies, so these would stay yellow: {indices}."
        yield Concern("disks", False, detail)


def _recoveries(cluster: Reader, going: list[Node]) -> Iterator[Concern]:
    names, active = {node.name for node in going}, read_active_recoveries(cluster)
    them, their = ("it", "Its") if len(going) == 1 else ("them", "Their")
    sending = sorted({one.index for one in active if one.source in names and one.node not in names})
    if sending:
        yield Concern("recoveries", True, f"Other nodes are still copying from {them}: {some(sending, 10)}.")
    taking = sorted({one.index for one in active if one.node in names})
    if taking:
        yield Concern("recoveries", False, f"{their} own recoveries would start over: {some(taking, 10)}.")


def _snapshots(cluster: Reader, going: list[Node]) -> Iterator[Concern]:
    names, saving = {node.name for node in going}, read_shards_being_saved(cluster)
    primaries = {(one.index, one.shard) for one in read_shards(cluster) if one.primary and one.node in names}
    spoiled = sorted({saving[shard] for shard in saving.keys() & primaries})
    if spoiled:
        them = "it" if len(going) == 1 else "them"
        yield Concern("snapshots", True, f"Stopping {them} would leave a snapshot partial: {some(spoiled)}.")
