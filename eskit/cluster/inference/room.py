"""How many bytes the data nodes can take.

New shards, as from a restore or a drain, must stay under the high watermark. Writes to shards that are
already on a node, as from a merge or a reindex, go on until the flood stage.
"""

from eskit.cluster.model.disks import LEVELS, Disk, read_disks
from eskit.cluster.readers.reader import Reader, optional


def total_room_for_shards(reader: Reader) -> int | None:
    """None if the disks cannot be read."""
    disks = optional(read_disks, reader)
    if not disks:
        return None
    return sum(_room_for_shards(disk) for disk in disks)


def room_for_shards_by_node(reader: Reader) -> dict[str, int]:
    """Empty if the watermarks are switched off. Fails if the disks cannot be read."""
    return {disk.node: _room_for_shards(disk) for disk in read_disks(reader) if disk.enforced}


def total_room_for_writes(reader: Reader) -> int | None:
    """None if the disks cannot be read."""
    disks = optional(read_disks, reader)
    if not disks:
        return None
    return sum(_room_below(disk, "flood_stage") for disk in disks)


def room_for_writes_by_node(reader: Reader) -> dict[str, int]:
    """Empty if the disks cannot be read."""
    disks = optional(read_disks, reader) or []
    return {disk.node: _room_below(disk, "flood_stage") for disk in disks}


def _room_for_shards(disk: Disk) -> int:
    if not disk.enforced:
        return disk.free_bytes
    if disk.is_past("low"):  # the server then allocates no shard to the node
        return 0
    return _room_below(disk, "high")


def _room_below(disk: Disk, level: str) -> int:
    watermark = disk.watermarks[LEVELS.index(level)]
    return max(disk.free_bytes - watermark.free_bytes, 0)
