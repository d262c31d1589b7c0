"""A constructed cluster of several nodes, whose shards have counts that rise between two samples."""

from dataclasses import dataclass, field
from datetime import timedelta

from eskit.cluster.model.shard_counts import _PLACES
from eskit.health.diagnosis import diagnose
from scripts.sample import NOW, Sample, SampleIndex, SampleReader


@dataclass
class Copy:
    """`total` and `rise` go by the columns of `_cat/shards`, such as iito for writes and sqto for searches."""

    index: str
    shard: int
    node: str
    primary: bool = True
    docs: int = 50
    total: dict = field(default_factory=dict)
    rise: dict = field(default_factory=dict)
    fielddata: dict = field(default_factory=dict)


class BusyCluster(Sample):
    def __init__(self, copies, nodes=None, settings=None, age=timedelta(days=9)):
        """`nodes` has, by name, what differs from a plain node."""
        self.copies, self.own_settings = copies, settings or {}
        self.members = nodes or {"n1": {}, "n2": {}, "n3": {}}
        by_index = {}
        for copy in copies:
            by_index.setdefault(copy.index, []).append(copy)
        indices = []
        for name, own in by_index.items():
            docs = [copy.docs for copy in own if copy.primary]
            replicas = len(own) // len(docs) - 1
            indices.append(SampleIndex(name, NOW - age, sum(docs), 100 * sum(docs), replicas, len(docs)))
        super().__init__(indices, [])

    def _node(self, **parts):
        return {
            "nodes": {
                name: {"name": name, "roles": ["data", "master"], **parts, "ip": name, "host": name, **own}
                for name, own in self.members.items()
            }
        }

    def _settings(self, index):
        return super()._settings(index) | self.own_settings

    def shards(self):
        return [
            {
                "index": copy.index,
                "shard": copy.shard,
                "prirep": "p" if copy.primary else "r",
                "node": copy.node,
            }
            | {"state": "STARTED", "docs": copy.docs, "store": 100 * copy.docs, "iito": copy.docs}
            | copy.total
            for copy in self.copies
        ]

    def shard_stats(self, names):
        indices = {name: {"shards": {}} for name in names.split(",")}
        for copy, row in zip(self.copies, self.shards(), strict=True):
            stats = {"routing": {"primary": copy.primary, "node": copy.node}, "fielddata": copy.fielddata}
            for column, (part, key) in _PLACES.items():
                stats.setdefault(part, {})[key] = row.get(column, 0) + copy.rise.get(column, 0)
            if copy.index in indices:
                indices[copy.index]["shards"].setdefault(copy.shard, []).append(stats)
        return {"indices": indices}

    def findings(self, **replies):
        """By id. `replies` stand in for sources."""
        for source, reply in replies.items():
            setattr(self, source, lambda *arguments, reply=reply: reply)
        self.reader = SampleReader(self)
        found = diagnose(self.reader).findings
        assert "check.unknown" not in [finding.id for finding in found], found
        return {finding.id: finding for finding in found}


def in_zones(**zones):
    return {name: {"attributes": {"zone": zone} if zone else {}} for name, zone in zones.items()}
