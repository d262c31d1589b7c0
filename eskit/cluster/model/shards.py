"""Shards, and the server's account of why one is not assigned."""

from dataclasses import dataclass
from sys import intern
from typing import Any

from eskit.base.text import one_line
from eskit.cluster.readers.reader import Reader, number, parser


@dataclass(frozen=True, slots=True)
class Shard:
    index: str
    shard: int
    primary: bool
    state: str
    docs: int | None
    size_bytes: int | None
    node: str | None
    moving_to: str | None
    unassigned_reason: str | None

    @property
    def active(self) -> bool:
        return self.state in ("STARTED", "RELOCATING")


@dataclass(frozen=True)
class Objection:
    """An allocation decider that keeps a shard off a node."""

    node: str
    decider: str
    explanation: str


@dataclass(frozen=True)
class Explanation:
    index: str
    shard: int
    primary: bool
    state: str
    node: str | None
    decision: str | None  # such as no, throttled, allocation_delayed or no_valid_shard_copy
    explanation: str
    unassigned_reason: str | None
    details: str | None  # the last failure, in the server's words
    objections: list[Objection]
    _raw: dict[str, Any]

    @property
    def hopeless(self) -> bool:
        """Whether waiting will not help."""
        return self.state == "unassigned" and self.decision in ("no", "no_valid_shard_copy")

    @property
    def why(self) -> str:
        reasons = dict.fromkeys(objection.explanation for objection in self.objections)
        return one_line("; ".join(reasons) or self.explanation)


@parser
def read_shards(reader: Reader) -> list[Shard]:
    shards = []
    for row in reader.get("shards"):
        # A moving shard's node reads `source -> address id target`.
        node, _, move = (row.get("node") or "").partition(" -> ")
        shards.append(
            Shard(
                index=intern(row["index"]),
                shard=int(row["shard"]),
                primary=row["prirep"] == "p",
                state=intern(row["state"]),
                docs=number(row.get("docs")),
                size_bytes=number(row.get("store")),
                node=intern(node) if node else None,
                moving_to=move.split(" ", 2)[-1] if move else None,
                unassigned_reason=row.get("unassigned.reason") or None,
            )
        )
    return shards


@parser
def read_bytes_on_nodes(reader: Reader) -> dict[str, dict[str, int]]:
    """By index, what its copies take on each node."""
    found: dict[str, dict[str, int]] = {}
    for shard in read_shards(reader):
        if shard.node and shard.size_bytes:
            nodes = found.setdefault(shard.index, {})
            nodes[shard.node] = nodes.get(shard.node, 0) + shard.size_bytes
    return found


@parser
def read_explanation(reader: Reader, index: str, shard: int, primary: bool, on: str = "") -> Explanation:
    """`on` picks the copy that a node holds."""
    arguments = [index, str(shard), "p" if primary else "r"]
    if on:
        arguments.append(on)
    reply = reader.get("explain", *arguments)
    unassigned = reply.get("unassigned_info", {})
    node = reply.get("current_node", {}).get("name")
    deciders = [(node, reply.get("can_remain_decisions", []))]
    deciders += [(n["node_name"], n.get("deciders", [])) for n in reply.get("node_allocation_decisions", [])]
    words = ("allocate_explanation", "move_explanation", "rebalance_explanation", "explanation")
    return Explanation(
        index=reply["index"],
        shard=reply["shard"],
        primary=reply["primary"],
        state=reply["current_state"],
        node=node,
        decision=reply.get("can_allocate") or reply.get("can_move_to_other_node"),
        explanation=next((reply[key] for key in words if key in reply), ""),
        unassigned_reason=unassigned.get("reason"),
        details=unassigned.get("details"),
        objections=[
            Objection(name, decider["decider"], decider["explanation"])
            for name, found in deciders
            for decider in found
            if decider["decision"] == "NO"
        ],
        _raw=reply,
    )
