"""Nodes: what they are, and how they are doing."""

from dataclasses import dataclass
from typing import Any, Literal

from eskit.base.text import count, some
from eskit.cluster.model.settings import Settings, flatten
from eskit.cluster.readers.reader import Reader, optional, parser
from eskit.cluster.transport.replies import reason_of


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    ip: str | None
    host: str | None
    roles: list[str]
    attributes: dict[str, str]
    version: str | None
    settings: Settings  # from its own file
    disk_total_bytes: int | None
    disk_free_bytes: int | None  # what the server may use, which is what watermarks go by
    stats: dict[str, Any]  # the node's part of `_nodes/stats`; empty if it did not answer

    @property
    def holds_data(self) -> bool:
        return any(role.startswith("data") for role in self.roles)

    @property
    def may_be_master(self) -> bool:
        return "master" in self.roles or "cluster_manager" in self.roles

    @property
    def disk_used_percent(self) -> float | None:
        if not self.disk_total_bytes or self.disk_free_bytes is None:
            return None
        return round(100 * (1 - self.disk_free_bytes / self.disk_total_bytes), 1)

    def cpu_percent(self, of: Literal["os", "process"]) -> int | None:
        """The server gives -1 where it cannot measure."""
        percent: int = self.stats.get(of, {}).get("cpu", {}).get("percent", -1)
        return percent if percent >= 0 else None

    @property
    def heap_used_percent(self) -> int | None:
        percent: int | None = self.stats.get("jvm", {}).get("mem", {}).get("heap_used_percent")
        return percent


@parser
def read_node_info(reader: Reader) -> dict[str, dict[str, Any]]:
    return dict(reader.get("nodes")["nodes"])


@parser
def read_start_times(reader: Reader) -> dict[str, int]:
    """When the JVM of each node that answered started, in milliseconds, by the node's name."""
    return {node["name"]: node["jvm"]["start_time_in_millis"] for node in read_node_info(reader).values()}


@parser
def read_silence(reader: Reader) -> str:
    """Which nodes gave no statistics, and why. The server answers 200 all the same."""
    head = reader.get("node_stats").get("_nodes", {})
    if not head.get("failed"):
        return ""
    why = some(map(reason_of, head.get("failures", ())), 2) or "no reason was given"
    return f"{head['failed']} of {count(head['total'], 'node')} did not answer: {why}."


@parser
def read_member_ids(reader: Reader) -> set[str]:
    """A node that is too busy to answer is still in the cluster."""
    failures = reader.get("node_stats").get("_nodes", {}).get("failures", ())
    silent = {failure["node_id"] for failure in failures if "node_id" in failure}
    return silent | {node.id for node in read_nodes(reader)}


@parser
def read_nodes(reader: Reader) -> list[Node]:
    """The nodes that answered, in order of name."""
    stats = reader.get("node_stats")["nodes"]
    if silence := read_silence(reader):
        reader.notices.append(silence)
    infos = optional(read_node_info, reader) or {}
    nodes = []
    for id in stats.keys() | infos.keys():
        node = stats.get(id, {}) | infos.get(id, {})
        disk = stats.get(id, {}).get("fs", {}).get("total", {})
        nodes.append(
            Node(
                id=id,
                name=node.get("name", id),
                ip=infos.get(id, {}).get("ip"),
                host=node.get("host"),
                roles=node.get("roles", []),
                attributes=node.get("attributes", {}),
                version=node.get("version"),
                settings=flatten(node.get("settings", {})),
                disk_total_bytes=disk.get("total_in_bytes"),
                disk_free_bytes=disk.get("available_in_bytes"),
                stats=stats.get(id, {}),
            )
        )
    return sorted(nodes, key=lambda node: node.name)
