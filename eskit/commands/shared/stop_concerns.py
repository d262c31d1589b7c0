"""What speaks against stopping some nodes now."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from eskit.base.errors import EskitError
from eskit.base.text import count, some
from eskit.base.units import show_size
from eskit.cluster.inference.node_loss import disks_after_losing
from eskit.cluster.inference.stopping import read_shards_being_saved, read_voting
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.model.recoveries import read_active_recoveries
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader


@dataclass(frozen=True)
class Concern:
    topic: str
    blocks: bool
    detail: str
    _unread: bool = False


def concerns_about(cluster: Reader, going: list[Node], without: Collection[str] = ()) -> list[Concern]:
    """`without` names topics to leave out. What cannot be read blocks."""
    topics = {
        "copies": _copies,
        "quorum": _quorum,
        "disks": _disks,
        "recoveries": _recoveries,
        "snapshots": _snapshots,
    }
    concerns: list[Concern] = []
    for topic, look in topics.items():
        if topic in without:
            continue
        try:
            concerns += look(cluster, going)
        except EskitError as error:
            concerns.append(Concern(topic, True, f"Could not be checked. {error.message}", True))
    return concerns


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
