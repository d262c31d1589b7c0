"""Each data node's disk against the watermarks in effect."""

from dataclasses import dataclass, replace

from eskit.base.units import parse_size
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.nodes import Node, read_nodes
from eskit.cluster.model.settings import ClusterSettings, Setting, read_cluster_settings
from eskit.cluster.readers.reader import Reader, optional, parser

PREFIX = "cluster.routing.allocation.disk.watermark."
LEVELS = ("low", "high", "flood_stage")
TIERS = ("hot", "warm", "cold", "content")
_TIER_ATTRIBUTES = ("temp", "box_type", "data", "node_type", "tier")
# The server leaves a default out of its reply once it is overridden, so they are stated here.
_DEFAULTS = {"low": ("85%", "200GB"), "high": ("90%", "150GB"), "flood_stage": ("95%", "100GB")}


@dataclass(frozen=True)
class Watermark:
    level: str
    setting: Setting
    free_bytes: int  # the free space that it demands
    free_bytes_without_overrides: int


@dataclass(frozen=True)
class Disk:
    node: str
    roles: list[str]
    total_bytes: int
    free_bytes: int
    watermarks: list[Watermark]  # mildest first
    enforced: bool
    tiers: tuple[str, ...] = ()  # those that it is set aside for; none, if it takes any data

    @property
    def tier(self) -> str:
        return "+".join(self.tiers) or "data"

    @property
    def used_percent(self) -> float:
        return round(100 * (1 - self.free_bytes / self.total_bytes), 1)

    @property
    def passed(self) -> Watermark | None:
        """The worst watermark that the disk is past."""
        return next((mark for mark in reversed(self.watermarks) if self.free_bytes < mark.free_bytes), None)

    def is_past(self, level: str) -> bool:
        return self.passed is not None and LEVELS.index(self.passed.level) >= LEVELS.index(level)


def _demand(settings: ClusterSettings, level: str, total: int, has_headroom: bool) -> int:
    watermark, headroom = _DEFAULTS[level]
    setting = settings.get(PREFIX + level, watermark)
    text = str(setting.value).strip()
    try:
        used = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return parse_size(text)  # a size is the free space itself
    # Setting a watermark turns its default headroom off.
    by_default = headroom if has_headroom and setting.origin == "default" else "-1"
    cap = settings.get(f"{PREFIX}{level}.max_headroom")
    cap_text = str(by_default if cap.origin == "default" else cap.value)
    demand = round(total * (1 - used))
    return demand if cap_text.startswith("-") else min(demand, parse_size(cap_text))


def _disk(node: Node, settings: ClusterSettings, has_headroom: bool) -> Disk:
    total = node.disk_total_bytes or 0
    bare = replace(settings, transient={}, persistent={}, defaults={})
    watermarks = [
        Watermark(
            level,
            settings.get(PREFIX + level, _DEFAULTS[level][0]),
            _demand(settings, level, total, has_headroom),
            _demand(bare, level, total, has_headroom),
        )
        for level in LEVELS
    ]
    enforced = settings.get("cluster.routing.allocation.disk.threshold_enabled").value != "false"
    return Disk(node.name, node.roles, total, node.disk_free_bytes or 0, watermarks, enforced, _tiers(node))


def _tiers(node: Node) -> tuple[str, ...]:
    """By its roles or, as on OpenSearch, by a customary attribute."""
    if "data" not in node.roles:
        return tuple(tier for tier in TIERS if f"data_{tier}" in node.roles)
    marked = {node.attributes.get(key) for key in _TIER_ATTRIBUTES}
    return tuple(tier for tier in TIERS if tier in marked)


@parser
def read_disks(reader: Reader) -> list[Disk]:
    """Fullest first. Nodes of the frozen tier alone are left out: their cache fills the disk by design."""
    settings = read_cluster_settings(reader)
    identity = optional(read_identity, reader)
    has_headroom = bool(identity and identity.is_elasticsearch(8, 5))
    nodes = [node for node in read_nodes(reader) if node.holds_data and node.disk_total_bytes]
    nodes = [node for node in nodes if {role for role in node.roles if "data" in role} != {"data_frozen"}]
    return sorted(
        (_disk(node, settings, has_headroom) for node in nodes), key=lambda disk: -disk.used_percent
    )
