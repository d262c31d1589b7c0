"""Disks against their watermarks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import ceil
from typing import Any

from eskit.base.text import count, shell_word, some
from eskit.base.units import show_size
from eskit.changes.plan import Call
from eskit.cluster.model.disks import LEVELS, PREFIX, Disk, Watermark
from eskit.cluster.model.settings import CREATE_BLOCK, ClusterSettings
from eskit.health import facts
from eskit.health.check import check
from eskit.health.finding import Finding
from eskit.health.fixes import lift, set_on_cluster, set_on_indices

IMBALANCE_POINTS = 30
FLOOD_BLOCK = "index.blocks.read_only_allow_delete"
_UNEVEN = (
    "`eskit shard list --sort size` shows the largest shards, and `eskit disk usage --by node` when each "
    "disk fills."
)
_EFFECT = {
    "low": "it takes no new replicas",
    "high": "it takes no new shards, and sheds those it has",
    "flood_stage": "its indices are made read-only",
}


@check(
    "disk space",
    {
        "disk.watermark": "A disk is past the low watermark (a warning), or the high or flood-stage one. The "
        "watermarks are those in effect, max_headroom included.",
        "disk.unguarded": "The disk thresholds are switched off.",
    },
)
def disk_space(
    disks: facts.Disks,
    settings: facts.ClusterSettings,
    index_settings: facts.IndexSettings | None = None,
    shards: facts.Shards | None = None,
    groups: facts.Unassigned | None = None,
    indices: facts.Indices | None = None,
) -> Iterator[Finding]:
    if disks and not disks[0].enforced:
        switch = settings.get("cluster.routing.allocation.disk.threshold_enabled")
        summary = "Nothing stops the disks from filling up"
        yield Finding(
            "disk.unguarded", "info", summary, f"{switch}.", fix=lift(switch, settings), automatic=False
        )
    full = [(disk, disk.passed) for disk in disks if disk.passed]
    if not full:
        return
    worst, mark = max(full, key=lambda pair: LEVELS.index(pair[1].level))
    nodes = [disk.node for disk, _ in full]
    stuck = [
        shard
        for group in groups or ()
        if group.explanation and any(o.decider == "disk_threshold" for o in group.explanation.objections)
        for shard in group.shards
    ]
    past_high = worst.is_past("high")
    blocked = [
        name for name, own in (index_settings or {}).items() if past_high and own.get(FLOOD_BLOCK) == "true"
    ]
    no_creation = past_high and settings.get(CREATE_BLOCK).value == "true"
    effects = [
        f"{count(len(blocked), 'index')} read-only ({FLOOD_BLOCK})" if blocked else "",
        f"no index can be created ({CREATE_BLOCK})" if no_creation else "",
        f"{count(len(stuck), 'shard')} unassigned" if stuck else "",
    ]
    effect = ", ".join(filter(None, effects)) or _EFFECT[mark.level]
    largest: Counter[str] = Counter()
    for shard in shards or ():
        if shard.node in nodes:
            largest[shard.index] += shard.size_bytes or 0
    # Only the server may lift the block of a system index.
    system = {name for name, index in (indices or {}).items() if index.system}
    fix = _reset_watermarks(
        disks, mark, settings, [name for name in blocked if name not in system], no_creation
    )
    yield Finding(
        "disk.watermark",
        "critical" if past_high or any(shard.primary for shard in stuck) else "warning",
        f"{some(nodes)} past the {mark.level} disk watermark: {effect}",
        f"{worst.node} has {show_size(worst.free_bytes)} free of {show_size(worst.total_bytes)}, and "
        f"{mark.setting} demands {show_size(mark.free_bytes)}."
        + (" Without that override, the disk would be within it." if fix else ""),
        [*nodes, *sorted({*blocked, *(shard.index for shard in stuck)})],
        {
            "disks": [_evidence(disk) for disk, _ in full],
            "largest_indices_bytes": dict(largest.most_common(5)),
        },
        fix,
        "" if fix else _advice(worst, mark, largest),
    )


def _reset_watermarks(
    disks: list[Disk], passed: Watermark, settings: ClusterSettings, blocked: list[str], no_creation: bool
) -> list[Call]:
    """If the watermark overrides alone are at fault, remove them, and then the blocks that they caused."""

    def clear_of(level: str) -> bool:
        return all(
            d.free_bytes >= d.watermarks[LEVELS.index(level)].free_bytes_without_overrides for d in disks
        )

    # The server checks the three against each other, so they go together.
    overrides = [setting.key for setting in settings.under(PREFIX) if setting.overridden]
    if not (overrides and clear_of(passed.level)):
        return []
    fix = [set_on_cluster(dict.fromkeys(overrides))]
    if no_creation and clear_of("high"):
        fix.append(set_on_cluster({CREATE_BLOCK: None}))
    if blocked:
        fix.append(set_on_indices(blocked, {FLOOD_BLOCK: None}))
    return fix


def _evidence(disk: Disk) -> dict[str, Any]:
    demands = {f"{mark.level}_demands_free_bytes": mark.free_bytes for mark in disk.watermarks}
    return {"node": disk.node, "total_bytes": disk.total_bytes, "free_bytes": disk.free_bytes, **demands}


def _advice(disk: Disk, mark: Watermark, largest: Counter[str]) -> str:
    if mark.free_bytes >= disk.total_bytes:
        return f"No amount of free space meets it. Correct {mark.setting.key}: a size there means free space."
    top = ", ".join(f"{name} ({show_size(size)})" for name, size in largest.most_common(3))
    need = max(each.free_bytes for each in disk.watermarks) - disk.free_bytes
    advice = (
        f"Free {show_size(need)} on {disk.node}, or add disk or nodes. The server lifts its blocks once "
        "the disk is below the high watermark."
    )
    if top:
        advice += f" Largest there: {top}."
        if 2 * largest.total() < disk.total_bytes - disk.free_bytes:
            advice += " Most of the used space is not in indices."
    unit, power = ("GB", 3) if need > 10 * 1024**3 else ("MB", 2)
    free = f"eskit disk free {ceil(need / 1024**power)}{unit} --node={shell_word(disk.node)}"
    advice += " `eskit disk usage` shows what grows."
    return f"{advice} `{free}` plans what can go without losing data."


@check(
    "disk balance",
    {"disk.imbalance": f"Nodes with the same roles differ by {IMBALANCE_POINTS} points of disk use or more."},
)
def disk_balance(disks: facts.Disks, settings: facts.ClusterSettings) -> Iterator[Finding]:
    tiers: dict[str, list[Disk]] = defaultdict(list)
    for disk in disks:
        tiers[str(sorted(role for role in disk.roles if role.startswith("data")))].append(disk)
    switch = settings.get("cluster.routing.rebalance.enable", "all")
    rebalancing_limited = switch.value != "all"
    for fullest, *_, emptiest in (tier for tier in tiers.values() if len(tier) > 1):
        if fullest.used_percent - emptiest.used_percent >= IMBALANCE_POINTS:
            yield Finding(
                "disk.imbalance",
                "warning" if rebalancing_limited else "info",
                f"{fullest.node} is {fullest.used_percent:.0f}% full, {emptiest.node} {emptiest.used_percent:.0f}%",
                f"{switch}."
                if rebalancing_limited
                else "The shards, or the disks, of these nodes differ in size.",
                [fullest.node, emptiest.node],
                {"disks": [_evidence(fullest), _evidence(emptiest)]},
                lift(switch, settings, "all") if rebalancing_limited else [],
                "" if rebalancing_limited else _UNEVEN,
                automatic=False,
            )
