"""A constructed Elasticsearch 8 cluster of one node: the replies that it would give, from a short description."""

import base64
import hashlib
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from eskit.cluster.readers.live import LiveReader
from eskit.cluster.readers.sources import MOST_COUNTED, SOURCES
from eskit.config import Host

NOW = datetime(2026, 3, 31, 14, 0, tzinfo=UTC)
GB = 1024**3
VERSION = "8.19.4"
NODE, REPO, POLICY = "sample-node-1", "backups", "keep-35-days"


def uuid(name):
    return base64.urlsafe_b64encode(hashlib.sha256(name.encode()).digest()).decode()[:22]


def millis(moment):
    return int(moment.timestamp() * 1000)


@dataclass
class SampleIndex:
    name: str
    created: datetime
    docs: int
    size: int
    replicas: int = 0
    shards: int = 1
    managed: bool = False
    fields: dict = field(default_factory=dict)  # beside @timestamp and message


@dataclass
class SampleSnapshot:
    name: str
    started: datetime
    indices: list


@dataclass
class Sample:
    """Each public method is the reply for the source of that name."""

    all: list
    backups: list
    disk_bytes: int = 500 * GB
    by_name: dict = field(init=False)

    def __post_init__(self):
        self.by_name = {index.name: index for index in self.all}

    def info(self):
        version = {"number": VERSION, "build_flavor": "default"}
        return {
            "name": NODE,
            "cluster_name": "sample-data",
            "cluster_uuid": uuid("cluster"),
            "version": version,
        }

    def health(self):
        unassigned = sum(index.shards * index.replicas for index in self.all)
        return {
            "cluster_name": "sample-data",
            "status": "yellow" if unassigned else "green",
            "number_of_nodes": 1,
            "number_of_data_nodes": 1,
            "active_shards": sum(index.shards for index in self.all),
            "unassigned_shards": unassigned,
            "initializing_shards": 0,
            "relocating_shards": 0,
            "number_of_pending_tasks": 0,
        }

    def cluster_settings(self):
        defaults = {"cluster.routing.allocation.enable": "all", "cluster.max_shards_per_node": "1000"}
        return {"persistent": {}, "transient": {}, "defaults": defaults}

    def health_report(self):
        status = self.health()["status"]
        symptom = (
            "Some replica shards are unavailable." if status == "yellow" else "All shards are available."
        )
        return {"indicators": {"shards_availability": {"status": status, "symptom": symptom}}}

    def license(self):
        return {"license": {"type": "basic"}}

    def deprecations(self):
        return {"cluster_settings": [], "node_settings": [], "ml_settings": [], "index_settings": {}}

    def certificates(self):
        return []

    def tasks_doing(self, action):
        return {"nodes": {}}

    def blocks(self):
        return {"blocks": {}}

    def _node(self, **parts):
        roles = ["data", "ingest", "master"]
        return {"nodes": {uuid(NODE): {"name": NODE, "host": "192.0.2.10", "roles": roles, **parts}}}

    def nodes(self):
        return self._node(ip="192.0.2.10", version=VERSION, settings={"node.name": NODE})

    def node_stats(self):
        used = sum(index.size for index in self.all) + 40 * GB
        memory = {
            "heap_used_percent": 46,
            "heap_used_in_bytes": 46 * 8 * GB // 100,
            "heap_max_in_bytes": 8 * GB,
        }
        return self._node(
            timestamp=millis(NOW),
            fs={"total": {"total_in_bytes": self.disk_bytes, "available_in_bytes": self.disk_bytes - used}},
            jvm={"uptime_in_millis": 52 * 86_400_000, "mem": memory},
            os={"cpu": {"percent": 9}},
            process={"open_file_descriptors": 912, "max_file_descriptors": 65535, "cpu": {"percent": 7}},
            breakers={},
            thread_pool={},
        )

    def indices(self):
        return [
            {
                "health": "yellow" if index.replicas else "green",
                "status": "open",
                "index": index.name,
                "uuid": uuid(index.name),
                "pri": str(index.shards),
                "rep": str(index.replicas),
                "docs.count": str(index.docs),
                "docs.deleted": "0",
                "store.size": str(index.size),
                "pri.store.size": str(index.size),
                "creation.date": str(millis(index.created)),
            }
            for index in self.all
        ]

    def resolve(self):
        indices = [{"name": index.name, "attributes": ["open"]} for index in self.all]
        return {"indices": indices, "aliases": [], "data_streams": []}

    def _settings(self, index):
        return {
            "index.creation_date": str(millis(index.created)),
            "index.number_of_replicas": str(index.replicas),
            "index.number_of_shards": str(index.shards),
            "index.provided_name": index.name,
            "index.routing.allocation.include._tier_preference": "data_content",
            "index.uuid": uuid(index.name),
            "index.version.created": "8500010",
        } | ({"index.lifecycle.name": POLICY} if index.managed else {})

    def settings(self):
        return {index.name: {"settings": self._settings(index)} for index in self.all}

    def index_state(self, names):
        found = [self.by_name[name] for name in names.split(",") if name in self.by_name]
        states = {
            index.name: {"state": "open", "settings": self._settings(index), "aliases": []} for index in found
        }
        return {"metadata": {"indices": states}}

    def mappings(self, names):
        def mapping(name):
            own = self.by_name[name].fields
            return {"properties": {"@timestamp": {"type": "date"}, "message": {"type": "text"}, **own}}

        return {name: {"mappings": mapping(name)} for name in names.split(",")}

    def field_counts(self, names, aggregations):
        def answer(asked):
            docs = min(self.by_name[asked["filter"]["term"]["_index"]].docs, MOST_COUNTED)
            buckets = {key: {"doc_count": 0} for key in asked["aggs"]["fields"]["filters"]["filters"]}
            return {"doc_count": docs, "fields": {"buckets": buckets}}

        return {"aggregations": {key: answer(asked) for key, asked in json.loads(aggregations).items()}}

    def aliases(self):
        return {index.name: {"aliases": {}} for index in self.all}

    def starts(self):
        def primaries(index):
            start = {"primary": True, "type": "EMPTY_STORE", "start_time_in_millis": millis(index.created)}
            return {"shards": [start | {"id": number} for number in range(index.shards)]}

        return {index.name: primaries(index) for index in self.all}

    def clock(self):
        return {"nodes": {uuid(NODE): {"timestamp": millis(NOW)}}}

    def shard_writes(self):
        """A day's index is written on that day. The others are written still, but for the nearly empty."""

        def primary(index):
            last_write = index.created + timedelta(days=1)
            unflushed = 40 if last_write > NOW or (not index.managed and index.docs > 100) else 0
            total = index.docs // index.shards
            age = 0 if unflushed else millis(NOW) - millis(last_write)
            commit = {"max_seq_no": str(total - 1 - unflushed), "history_uuid": uuid(index.name)}
            return {
                "routing": {"primary": True},
                "seq_no": {"max_seq_no": total - 1},
                "commit": {"user_data": commit},
                "translog": {"operations": unflushed, "earliest_last_modified_age": age},
                "merges": {"total": 1},
                "indexing": {"index_total": total, "delete_total": 0},
            }

        shards = {one.name: {str(n): [primary(one)] for n in range(one.shards)} for one in self.all}
        return {"indices": {name: {"shards": own} for name, own in shards.items()}}

    def hidden_streams(self):
        return {"data_streams": []}

    def index_templates(self):
        def template(name, replicas):
            settings = {"index": {"number_of_replicas": str(replicas), "lifecycle": {"name": POLICY}}}
            body = {"index_patterns": [f"{name}-*"], "priority": 150, "template": {"settings": settings}}
            return {"name": name, "index_template": body}

        return {"index_templates": [template("filebeat", 0), template("metricbeat", 1)]}

    def component_templates(self):
        return {"component_templates": []}

    def legacy_templates(self):
        return {}

    def pipelines(self):
        return {}

    def search_pipelines(self):
        return {}

    def ingest_stats(self):
        return {}

    def shards(self):
        rows = []
        for index in self.all:
            for number in range(index.shards):
                shard = {"index": index.name, "shard": str(number)}
                size = {"docs": str(index.docs // index.shards), "store": str(index.size // index.shards)}
                counts = {"iito": size["docs"], "iiti": str(index.docs // index.shards // 20)}
                rows.append({**shard, "prirep": "p", "state": "STARTED", **size, **counts, "node": NODE})
                waiting = {"prirep": "r", "state": "UNASSIGNED", "unassigned.reason": "INDEX_CREATED"}
                rows += [shard | waiting] * index.replicas
        return rows

    def shard_stats(self, names):
        def primary(index):
            writes = index.docs // index.shards
            indexing = {"index_total": writes, "index_time_in_millis": writes // 20}
            return {"routing": {"primary": True, "node": uuid(NODE)}, "indexing": indexing}

        found = [self.by_name[name] for name in names.split(",")]
        shards = {one.name: {str(n): [primary(one)] for n in range(one.shards)} for one in found}
        return {"indices": {name: {"shards": own} for name, own in shards.items()}}

    def search_usage(self):
        return {"indices": {"search": {"total": 0, "queries": {}, "sections": {}}}}

    def searches_first(self):
        return {"nodes": {}}

    search_usage_again = search_usage
    searches_second = searches_third = searches_first

    def explain(self, index, shard, copy):
        reason = "this node already holds a copy of the shard"
        deciders = [{"decider": "same_shard", "decision": "NO", "explanation": reason}]
        return {
            "index": index,
            "shard": int(shard),
            "primary": copy == "p",
            "current_state": "unassigned",
            "unassigned_info": {"reason": "INDEX_CREATED"},
            "can_allocate": "no",
            "allocate_explanation": "No node is allowed to take this shard.",
            "node_allocation_decisions": [{"node_name": NODE, "node_decision": "no", "deciders": deciders}],
        }

    def ilm_status(self):
        return {"operation_mode": "RUNNING"}

    def ilm_policies(self):
        phases = {
            "hot": {"min_age": "0ms", "actions": {"set_priority": {"priority": 100}}},
            "delete": {"min_age": "35d", "actions": {"delete": {"delete_searchable_snapshot": True}}},
        }
        return {POLICY: {"version": 1, "policy": {"phases": phases}}}

    def ilm_explain(self):
        def entry(index):
            dates = dict.fromkeys(("lifecycle_date_millis", "phase_time_millis"), millis(index.created))
            where = {"phase": "hot", "action": "complete", "step": "complete"}
            return {"index": index.name, "managed": True, "policy": POLICY, **dates, **where}

        return {"indices": {index.name: entry(index) for index in self.all if index.managed}}

    def slm_policies(self):
        return {}

    def repositories(self):
        return {REPO: {"type": "fs", "settings": {"location": "/srv/backups/elasticsearch"}}}

    def snapshots_first(self, repo):
        return self.snapshots_after(repo, "0")

    def snapshots_after(self, repo, after):
        end = int(after) + 500
        page = {"snapshots": [self._snapshot(snapshot) for snapshot in self.backups[int(after) : end]]}
        return page | ({"next": str(end)} if end < len(self.backups) else {})

    def _snapshot(self, snapshot):
        shards = len(snapshot.indices)
        return {
            "snapshot": snapshot.name,
            "uuid": uuid(snapshot.name),
            "state": "SUCCESS",
            "indices": snapshot.indices,
            "include_global_state": False,
            "start_time_in_millis": millis(snapshot.started),
            "end_time_in_millis": millis(snapshot.started + timedelta(minutes=4)),
            "failures": [],
            "shards": {"total": shards, "failed": 0, "successful": shards},
        }


class SampleReader(LiveReader):
    """Answers from a Sample, so that a capture is made the way the cache is."""

    def __init__(self, sample):
        super().__init__(Host(name="demo"), NOW)
        self._sample = sample

    def get(self, source, *arguments):
        self.fetched[source, *arguments] = NOW
        return super().get(source, *arguments)

    def _fetch(self, spec, arguments):
        name = next(name for name, source in SOURCES.items() if source is spec)
        reply = getattr(self._sample, name)(*arguments)
        return reply.encode() if isinstance(reply, str) else json.dumps(reply).encode()
