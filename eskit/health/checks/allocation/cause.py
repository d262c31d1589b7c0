"""A cause of unassigned shards, and the state of the cluster from which it is worked out."""

import re
from dataclasses import dataclass
from typing import Any

from eskit.cluster.model.allocation import UnassignedGroup
from eskit.cluster.model.disks import Disk
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.settings import ClusterSettings, Setting
from eskit.cluster.model.snapshots import Backups
from eskit.health.absent import AbsentNode
from eskit.health.finding import Finding
from eskit.health.fixes import lift, node_file_advice


@dataclass(frozen=True)
class AllocationState:
    settings: ClusterSettings
    nodes: list[Node]  # those that hold data
    node_ids: set[str]
    node_away: bool
    disks: list[Disk]
    backups: Backups | None
    absent: list[AbsentNode]
    groups: list[UnassignedGroup]  # of all unassigned shards

    def setting(self, group: UnassignedGroup, suffix: str) -> Setting:
        """A setting that exists for both an index and the cluster. The index's value wins."""
        key = f"index.{suffix}"
        own = group.settings.get(key)
        return self.settings.get(f"cluster.{suffix}") if own is None else Setting(key, own, "index")

    def filters(self, group: UnassignedGroup) -> list[Setting]:
        own = [Setting(key, value, "index") for key, value in group.settings.items()]
        return own + self.settings.under("cluster.routing.allocation.")

    def named_in(self, explanation: str, group: UnassignedGroup) -> list[Setting]:
        """The settings that a decider mentions, where someone has set them."""
        keys = dict.fromkeys(re.findall(r"\b(?:index|cluster)\.[\w.]*\w", explanation))
        found = [
            Setting(key, group.settings[key], "index") if key in group.settings else self.settings.get(key)
            for key in keys
        ]
        return [setting for setting in found if setting.origin != "default"]


@dataclass(frozen=True)
class Cause:
    finding: Finding  # without the affected shards, which are added later
    index_fix: dict[str, Any]  # the settings to put on the affected indices

    @property
    def identity(self) -> tuple[str, str]:
        return self.finding.id, self.finding.cause


def cause(id: str, summary: str, why: str, index_fix: dict[str, Any] | None = None, **details: Any) -> Cause:
    return Cause(Finding(id, "warning", summary, why, **details), index_fix or {})


def caused_by(
    setting: Setting,
    state: AllocationState,
    id: str,
    summary: str,
    why: str,
    otherwise: Any = None,
    **details: Any,
) -> Cause:
    """A cause that is cured by removing a setting, wherever it is set."""
    details = {"evidence": {setting.key: setting.value, "set_in": setting.origin}} | details
    if setting.origin == "index":
        return cause(id, summary, f"{setting}. {why}", {setting.key: None}, **details)
    cure: dict[str, Any] = {
        "fix": lift(setting, state.settings, otherwise),
        "advice": node_file_advice(setting),
    }
    return cause(id, summary, f"{setting}. {why}", resources=[setting.key], **cure | details)
