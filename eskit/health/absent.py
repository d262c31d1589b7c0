"""The nodes that have left. The cluster remembers only their ids; their names come from kept reports."""

from dataclasses import dataclass, replace
from datetime import timedelta

from eskit.base.text import some
from eskit.cluster.inference.stopping import read_voting
from eskit.cluster.model.allocation import read_unassigned
from eskit.cluster.model.nodes import read_member_ids, read_nodes
from eskit.cluster.readers.reader import Reader, optional, parser
from eskit.health.archive import StoredNode, read_roster

MISSED_FOR = timedelta(days=1)  # after that, a node that the cluster does not wait for counts as removed
_NEVER_JOINED = "{bootstrap-placeholder}-"  # in place of a voter's id, followed by its name


@dataclass(frozen=True)
class AbsentNode:
    id: str | None
    name: str | None
    master_eligible: bool = False
    holds_data: bool = False
    left_shards: bool = False  # some are unassigned because it left
    reported: bool = False  # a kept report saw it

    def __str__(self) -> str:
        if self.name is None:
            return f"the node with id {self.id} (neither the cluster nor a kept report knows its name)"
        return f"{self.name} (id {self.id})" if self.id else self.name


@parser
def read_absent(reader: Reader) -> list[AbsentNode]:
    """The nodes whose shards or vote the cluster still waits for, and those that only a report remembers."""
    here = read_member_ids(reader)
    holders = {group.left_with for group in optional(read_unassigned, reader) or () if group.left_with} - here
    voters = _voters(reader) - here
    known = {node.id: _from_report(node) for node in read_roster(reader)}
    recent = [_from_report(node) for node in read_missed(reader) if node.id not in holders | voters]
    awaited = []
    for id in sorted(holders | voters):
        node = known.get(id) or _from_id(id)
        awaited.append(
            replace(
                node,
                master_eligible=node.master_eligible or id in voters,
                holds_data=node.holds_data or id in holders,
                left_shards=id in holders,
            )
        )
    return _match_name_to_id([*awaited, *recent])


@parser
def read_missed(reader: Reader) -> list[StoredNode]:
    """The nodes that went missing in the last day, unless a new node has taken the name."""
    roster = read_roster(reader)
    names = {node.name for node in roster if not node.missed_at}
    recent = [node for node in roster if node.missed_at and reader.now - node.missed_at < MISSED_FOR]
    return [node for node in recent if node.name not in names]


def _voters(reader: Reader) -> set[str]:
    """The voting set shrinks by itself down to three, so a voter can be missing only when two are left."""
    if sum(node.may_be_master for node in read_nodes(reader)) != 2:
        return set()
    voting = optional(read_voting, reader)
    return {id for voters in voting.voters for id in voters} if voting else set()


def _from_report(node: StoredNode) -> AbsentNode:
    return AbsentNode(node.id, node.name, node.master_eligible, node.holds_data, reported=True)


def _from_id(id: str) -> AbsentNode:
    if id.startswith(_NEVER_JOINED):
        return AbsentNode(None, id.removeprefix(_NEVER_JOINED))
    return AbsentNode(id, None)


def _match_name_to_id(nodes: list[AbsentNode]) -> list[AbsentNode]:
    """Older reports hold names without ids. One such name and one unknown id are the same node."""
    nameless = [node for node in nodes if node.name is None]
    idless = [node for node in nodes if node.id is None and node.reported]
    if len(nameless) != 1 or len(idless) != 1:
        return nodes
    rest = [node for node in nodes if node not in (*nameless, *idless)]
    return [replace(nameless[0], name=idless[0].name, reported=True), *rest]


def describe_absent(nodes: list[AbsentNode]) -> str:
    return some(map(str, nodes), 10)


def absence_advice(nodes: list[AbsentNode]) -> str:
    advice = "Start the node again; its log says why it stopped."
    if any(node.reported for node in nodes):
        return f"{advice} `eskit health diff` shows what has changed since a report saw it."
    return f"{advice} `eskit node list` shows who is still here, and the master's log names it (node-left)."
