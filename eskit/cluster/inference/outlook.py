"""When the disks of a node or a tier reach their watermarks, if each series goes on as it does."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Literal

from eskit.base.units import show_size
from eskit.cluster.inference.growth import Growth
from eskit.cluster.inference.series import Series
from eskit.cluster.model.disks import LEVELS, Disk, read_disks
from eskit.cluster.model.shards import read_bytes_on_nodes
from eskit.cluster.readers.reader import Reader


@dataclass(frozen=True)
class Outlook:
    name: str  # of the tier or the node
    nodes: int
    used_bytes: int
    total_bytes: int
    used_percent: float
    bytes_per_day: int | None  # less what retention deletes
    days_until_low: float | None  # 0 if it is past
    days_until_high: float | None
    days_until_flood_stage: float | None
    unknown_growth_bytes: int  # in indices whose growth cannot be told, and is left out
    note: str | None


def outlooks(
    reader: Reader, measured: Sequence[tuple[Series, Growth]], by: Literal["tier", "node"]
) -> list[Outlook]:
    disks, placed = read_disks(reader), read_bytes_on_nodes(reader)
    tier_of = {disk.node: disk.tier for disk in disks}
    name_of = {disk.node: disk.tier if by == "tier" else disk.node for disk in disks}
    rates: dict[str, dict[float, float]] = defaultdict(
        lambda: defaultdict(float)
    )  # by the day that each ends
    unknown: Counter[str] = Counter()
    known: set[str] = set()
    for series, growth in measured:
        copies = [placed[index.name] for index in series.members if index.name in placed]
        sizes: Counter[str] = Counter()
        for nodes in copies:
            sizes.update({node: size for node, size in nodes.items() if node in name_of})
        for node, size in sizes.items():
            if growth.trend == "unknown":
                unknown[name_of[node]] += size
            else:
                known.add(name_of[node])
        if growth.trend == "growing" and growth.bytes_per_day and sizes:
            # Data passes through the early tiers, and piles up where the oldest index is.
            resting = {tier_of.get(node) for node in copies[0]}
            shares = {node: size for node, size in sizes.items() if tier_of[node] in resting} or sizes
            total = sum(shares.values())
            for node, size in shares.items():
                rates[name_of[node]][growth.level_in_days or inf] += growth.bytes_per_day * size / total
    groups: dict[str, list[Disk]] = defaultdict(list)
    for disk in disks:
        groups[name_of[disk.node]].append(disk)
    return [_outlook(name, own, rates[name], unknown[name], name in known) for name, own in groups.items()]


def _outlook(
    name: str, disks: list[Disk], rates: dict[float, float], unknown: int, any_known: bool
) -> Outlook:
    total, free = sum(disk.total_bytes for disk in disks), sum(disk.free_bytes for disk in disks)
    low, high, flood_stage = (
        _days_until(free - sum(disk.watermarks[level].free_bytes for disk in disks), rates)
        for level in range(len(LEVELS))
    )
    cannot_tell = bool(unknown) and not any_known
    notes = []
    if cannot_tell:
        notes.append("the growth of its indices cannot be told")
    elif not rates:
        notes.append("no series is seen to grow there")
    elif flood_stage is None:
        notes.append("retention holds it level before the flood stage")
    if unknown and not cannot_tell:
        notes.append(f"the growth of {show_size(unknown)} is unknown, and left out")
    if len(disks) > 1 and disks[0].passed:
        notes.append(f"{disks[0].node} is already past the {disks[0].passed.level} watermark")
    if not disks[0].enforced:
        notes.append("the watermarks are switched off")
    return Outlook(
        name=name,
        nodes=len(disks),
        used_bytes=total - free,
        total_bytes=total,
        used_percent=round(100 * (1 - free / total), 1),
        bytes_per_day=None if cannot_tell else round(sum(rates.values())),
        days_until_low=low,
        days_until_high=high,
        days_until_flood_stage=flood_stage,
        unknown_growth_bytes=unknown,
        note="; ".join(notes) or None,
    )


def _days_until(room: float, rates: dict[float, float]) -> float | None:
    """Each rate lasts until the day that is its key. None if they never use the room up."""
    if room <= 0:
        return 0
    day, rate = 0.0, sum(rates.values())
    for end in sorted(rates):
        if rate > 0 and day + room / rate <= end:
            return max(round(day + room / rate, 1), 0.1)
        room -= rate * (end - day)
        day, rate = end, rate - rates[end]
    return None
