"""What the other disks would hold once the copies on some nodes were rebuilt there.

It is an estimate: each copy goes to the node of its tier that has the most room, whatever filters and zones say.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

from eskit.cluster.model.disks import Disk, read_disks
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.shards import Shard, read_shards
from eskit.cluster.readers.reader import Reader


@dataclass(frozen=True)
class AfterLoss:
    filled: list[Disk]  # those that take copies, and end past the low watermark
    without_room: list[Shard]


def disks_after_losing(reader: Reader, going: list[Node]) -> AfterLoss:
    roles = {node.name: node.roles for node in going}
    before = {disk.node: disk for disk in read_disks(reader) if disk.node not in roles}
    shards = [shard for shard in read_shards(reader) if shard.active]
    holders = defaultdict(set)
    for shard in shards:
        if shard.node not in roles:
            holders[shard.index, shard.shard].add(shard.node)
    rebuilt = [shard for shard in shards if shard.node in roles and holders[shard.index, shard.shard]]
    disks, without_room = dict(before), []
    for shard in sorted(rebuilt, key=lambda shard: -(shard.size_bytes or 0)):
        taken = holders[shard.index, shard.shard]
        others = [disk for disk in disks.values() if disk.node not in taken]
        candidates = [disk for disk in others if _share_a_tier(disk.roles, roles[str(shard.node)])]
        if not candidates:
            continue  # it lacks a node, not room
        roomiest = max(candidates, key=lambda disk: disk.free_bytes - disk.watermarks[0].free_bytes)
        fuller = replace(roomiest, free_bytes=roomiest.free_bytes - (shard.size_bytes or 0))
        if roomiest.enforced and (roomiest.is_past("low") or fuller.is_past("high")):
            without_room.append(shard)
        else:
            disks[fuller.node] = fuller
            taken.add(fuller.node)
    filled = [disk for disk in disks.values() if disk != before[disk.node] and disk.is_past("low")]
    return AfterLoss(filled, without_room)


def _share_a_tier(roles: list[str], others: list[str]) -> bool:
    if "data" in roles or "data" in others:
        return True
    return any(role.startswith("data_") and role in others for role in roles)
