"""`eskit node check`: whether a node can be stopped."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from eskit.base.errors import EskitError, Refused
from eskit.base.text import count, some
from eskit.changes.plan import Risk
from eskit.cluster.inference.stopping import read_shards_being_saved, read_voting
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.model.recoveries import read_active_recoveries
from eskit.cluster.model.shards import read_shards
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.nodes import NodeName, one_node
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class Concern:
    topic: str
    blocks: bool
    detail: str


@dataclass(frozen=True)
class StopCheck:
    node: str
    safe_to_stop: bool
    concerns: list[Concern]

    @property
    def exit_code(self) -> int:
        return 0 if self.safe_to_stop else Refused.exit_code


@operation("node check", Risk.READ, example="eskit node check node-2", agent=True, cacheable=False)
def node_check(cluster: Reader, node: NodeName) -> StopCheck:
    """Say whether a node is safe to stop now, as before each restart of a rolling upgrade.

    It looks at sole copies, the master quorum, recoveries and snapshots. Exit 3 means not safe.
    """
    found = one_node(cluster, node)
    concerns: list[Concern] = []
    topics = {"copies": _copies, "quorum": _quorum, "recoveries": _recoveries, "snapshots": _snapshots}
    for topic, look in topics.items():
        try:
            concerns += look(cluster, found)
        except EskitError as error:
            concerns.append(Concern(topic, True, f"Could not be checked. {error.message}"))
    return StopCheck(found.name, not any(concern.blocks for concern in concerns), concerns)


def _copies(cluster: Reader, node: Node) -> Iterator[Concern]:
    shards = read_shards(cluster)
    copies = Counter((shard.index, shard.shard) for shard in shards if shard.active)
    held = [shard for shard in shards if shard.active and shard.node == node.name]
    if sole := [shard for shard in held if copies[shard.index, shard.shard] == 1]:
        names = some(sorted({shard.index for shard in sole}), 10)
        detail = f"It has the only started copy of {count(len(sole), 'shard')}, so these turn red: {names}."
        yield Concern("copies", True, f"{detail} Add replicas, or use `eskit node drain`.")
    if missing := sum(not shard.active for shard in shards):
        detail = f"The cluster is already short of {count(missing, 'shard copy')}. See `eskit health wait`."
        yield Concern("copies", False, detail)


def _quorum(cluster: Reader, node: Node) -> Iterator[Concern]:
    voting = read_voting(cluster)
    staying = {other.id for other in read_nodes(cluster) if other.may_be_master} - {node.id}
    for voters in voting.voters:
        left, needed = len(staying.intersection(voters)), len(voters) // 2 + 1
        if left < needed:
            detail = (
                f"{left} of {count(len(voters), 'voting node')} would be left, and a master needs {needed}."
            )
            yield Concern("quorum", True, f"{detail} The cluster would be down until it is back.")
            return
    if voting.master == node.id:
        yield Concern(
            "quorum", False, "It is the elected master: stopping it causes an election. Do it last."
        )


def _recoveries(cluster: Reader, node: Node) -> Iterator[Concern]:
    active = read_active_recoveries(cluster)
    if sending := sorted({found.index for found in active if found.source == node.name}):
        yield Concern("recoveries", True, f"Other nodes are still copying from it: {some(sending, 10)}.")
    if taking := sorted({found.index for found in active if found.node == node.name}):
        yield Concern("recoveries", False, f"Its own recoveries would start over: {some(taking, 10)}.")


def _snapshots(cluster: Reader, node: Node) -> Iterator[Concern]:
    saving = read_shards_being_saved(cluster)
    primaries = {(s.index, s.shard) for s in read_shards(cluster) if s.primary and s.node == node.name}
    if spoiled := sorted({saving[shard] for shard in saving.keys() & primaries}):
        yield Concern("snapshots", True, f"Stopping it would leave a snapshot partial: {some(spoiled)}.")
