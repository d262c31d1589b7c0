"""Every request that a read can make. None of them changes the cluster."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Source:
    """A request. Each `{}` takes an argument; `{all}` is where blocked indices can be left out."""

    path: str
    shape: type = dict
    body: Callable[..., Any] | None = None  # made from the arguments
    method: str = "GET"
    costly: bool = False  # never repeated after a timeout or a tripped breaker
    secrets: bool = False  # the reply can hold some, so it is masked
    skips_system: bool = False  # system indices are left out, or the server would log a warning


METADATA_BLOCK = "9"  # its id in the reply about blocks
_CAT = "format=json&bytes=b"
_INDEX_COLUMNS = (
    "health,status,index,uuid,pri,rep,docs.count,store.size,pri.store.size,dataset.size,creation.date"
    ",docs.deleted"
)
_SHARD_COLUMNS = "index,shard,prirep,state,docs,store,node,unassigned.reason"
# By their short names, which each row repeats. `model/shard_counts.py` says what they are.
_SHARD_COUNTS = "iito,idto,iiti,gto,sqto,sqti,sfti,scc,scto,mtd,fm,refresh.external_total&time=ms"
_PAGE = "sort=start_time&size=500"
_NODE_STATS = "/_nodes/stats/os,jvm,fs,process,breaker,thread_pool,http,indexing_pressure,indices/search"
_RATES = "filter_path=indices.*.total.search.query_t*,indices.*.primaries.indexing.index_t*"
_FLAT = "flat_settings=true"
_EVERY = "expand_wildcards=all"
MOST_COUNTED = 20_000  # documents of a shard
_COUNTS_ONLY = (
    f"size=0&terminate_after={MOST_COUNTED}&timeout=2s&request_cache=false&ignore_unavailable=true"
    "&filter_path=timed_out,_shards.failed,aggregations"
)


def _only(prefix: str, *fields: str) -> str:
    return "filter_path=" + ",".join(f"{prefix}.{field}" for field in fields)


_STARTS = _only(
    "*.shards",
    "id",
    "primary",
    "type",
    "start_time_in_millis",
    "source.repository",
    "source.snapshot",
    "source.index",
)
_WRITES = _only(
    "indices.*.shards.*",
    "routing.primary",
    "seq_no.max_seq_no",
    "commit.user_data.max_seq_no",
    "commit.user_data.history_uuid",
    "translog.operations",
    "translog.earliest_last_modified_age",
    "merges.total",
    "indexing.index_total",
    "indexing.delete_total",
)
_SHARD_STATS = _only(
    "indices.*.shards.*",
    "routing",
    "indexing",
    "get.total",
    "search",
    "refresh.external_total",
    "merges.total_docs",
    "fielddata",
)
_ONE_SHARD = (
    "/{}/_search?preference=_shards:{}&allow_partial_search_results=false&request_cache=false"
    "&track_total_hits=false&filter_path=timed_out,terminated_early,_shards.successful"
)
_VERSIONS = "hits.hits._id,hits.hits._routing,hits.hits._version,hits.hits._seq_no"
_SEARCH_USAGE = "/_cluster/stats?filter_path=indices.search"
_SEARCH_TASKS = "/_tasks?detailed=true&actions=indices:data/read/search"


def _privileges(index: str, *privileges: str) -> dict[str, Any]:
    return {"index": [{"names": [index], "privileges": list(privileges)}]}


def _aggregations(indices: str, aggregations: str) -> dict[str, Any]:
    return {"aggs": json.loads(aggregations)}


def _shard(index: str, shard: str, copy: str, node: str = "") -> dict[str, Any]:
    where = {"current_node": node} if node else {}
    return {"index": index, "shard": int(shard), "primary": copy == "p", **where}


def _field_range(index: str, field: str) -> dict[str, Any]:
    return {"aggs": {end: {end: {"field": field}} for end in ("min", "max")}}


def _with_ids(index: str, ids: str) -> dict[str, Any]:
    return {"query": {"ids": {"values": json.loads(ids)}}}


def _in_ranges(ranges: list[list[int]]) -> dict[str, Any]:
    return {"bool": {"should": [{"range": {"_seq_no": {"gte": start, "lt": end}}} for start, end in ranges]}}


def _range_counts(index: str, shard: str, within: str, ranges: str) -> dict[str, Any]:
    parts = [{"from": start, "to": end} for start, end in json.loads(ranges)]
    counts = {"range": {"field": "_seq_no", "ranges": parts}}
    return {"size": 0, "query": _in_ranges(json.loads(within)), "aggs": {"ranges": counts}}


def _range_versions(index: str, shard: str, ranges: str, size: str) -> dict[str, Any]:
    fields = {"_source": False, "version": True, "seq_no_primary_term": True}
    return {"size": int(size), "query": _in_ranges(json.loads(ranges)), "sort": ["_doc"], **fields}


SOURCES = {
    # The cluster
    "info": Source("/"),
    "health": Source("/_cluster/health"),
    "cluster_settings": Source(f"/_cluster/settings?include_defaults=true&{_FLAT}", secrets=True),
    "blocks": Source("/_cluster/state/blocks"),
    "state_version": Source("/_cluster/state/version"),
    "health_report": Source("/_health_report?verbose=false"),
    "license": Source("/_license?filter_path=license.type,license.expiry_date_in_millis"),
    "certificates": Source("/_ssl/certificates", list),
    "privileges": Source("/_security/user/_has_privileges", body=_privileges),
    "own_privileges": Source("/_security/user/_privileges"),
    "deprecations": Source("/_migration/deprecations", costly=True, secrets=True),
    # Nodes
    "clock": Source("/_nodes/_local/stats/process?filter_path=nodes.*.timestamp"),
    "nodes": Source(f"/_nodes/settings,jvm,process?{_FLAT}", secrets=True),
    "node_stats": Source(_NODE_STATS),
    "node_stats_again": Source("/_nodes/stats/breaker,thread_pool,indexing_pressure"),
    "hot_threads": Source("/_nodes/{}/hot_threads?threads=3", str, costly=True),
    # Indices
    "indices": Source(f"/_cat/indices{{all}}?{_CAT}&{_EVERY}&h={_INDEX_COLUMNS}", list, costly=True),
    "matching": Source("/_cat/indices/{}?expand_wildcards={}&format=json&h=index", list, costly=True),
    "resolve": Source(f"/_resolve/index/*?{_EVERY}"),
    "settings": Source(f"{{all}}/_settings?{_FLAT}&{_EVERY}", costly=True, secrets=True, skips_system=True),
    "index_state": Source(f"/_cluster/state/metadata/{{}}?{_FLAT}&{_EVERY}", secrets=True),
    "index_health": Source(f"/_cluster/health/{{}}?level=indices&timeout=0s&{_EVERY}"),
    "mappings": Source("/{}/_mapping?ignore_unavailable=true", costly=True),
    "field_counts": Source(f"/{{}}/_search?{_COUNTS_ONLY}", body=_aggregations, costly=True),
    "activity": Source(f"{{all}}/_stats/search,indexing?expand_wildcards=open,hidden&{_RATES}", costly=True),
    "aliases": Source(f"{{all}}/_alias?{_EVERY}", skips_system=True),
    "streams": Source("/_data_stream"),
    "hidden_streams": Source(f"/_data_stream?{_EVERY}"),
    "index_templates": Source("/_index_template", secrets=True),
    "component_templates": Source("/_component_template", secrets=True),
    "legacy_templates": Source("/_template", secrets=True),
    # Documents. Only `index peek` reads these, and no capture holds them.
    "searchable_fields": Source("/{}/_field_caps?fields=*&allow_no_indices=false", costly=True),
    "peek": Source(
        "/{}/_search?allow_no_indices=false",
        body=lambda name, body: json.loads(body),
        method="POST",
        costly=True,
    ),
    # Pipelines
    "pipelines": Source("/_ingest/pipeline", secrets=True),
    "search_pipelines": Source("/_search/pipeline", secrets=True),
    "ingest_stats": Source(
        "/_nodes/stats/ingest?filter_path=*.*.*.pipelines.*.count,*.*.*.pipelines.*.failed"
    ),
    # Shards
    "shards": Source(f"/_cat/shards{{all}}?{_CAT}&h={_SHARD_COLUMNS},{_SHARD_COUNTS}", list, costly=True),
    "shard_stats": Source(
        "/{}/_stats/indexing,get,search,refresh,merge,fielddata"
        f"?level=shards&fielddata_fields=*&ignore_unavailable=true&{_SHARD_STATS}",
        costly=True,
    ),
    "shard_health": Source(f"/_cluster/health/{{}}?level=shards&timeout=0s&{_EVERY}"),
    "recoveries": Source("/{}/_recovery"),
    "starts": Source(f"{{all}}/_recovery?{_EVERY}&{_STARTS}", costly=True),
    "shard_writes": Source(
        f"{{all}}/_stats/translog,merge,indexing?level=shards&forbid_closed_indices=false&{_EVERY}&{_WRITES}",
        costly=True,
    ),
    "writes_of": Source(
        f"/{{}}/_stats/translog,merge,indexing?level=shards&forbid_closed_indices=false&{_WRITES}"
    ),
    "active_recoveries": Source("/_recovery?active_only=true"),
    "explain": Source("/_cluster/allocation/explain", body=_shard, method="POST", secrets=True),
    # Searches
    "search_usage": Source(_SEARCH_USAGE, costly=True),
    "search_usage_again": Source(_SEARCH_USAGE, costly=True),
    "searches_first": Source(_SEARCH_TASKS, secrets=True),
    "searches_second": Source(_SEARCH_TASKS, secrets=True),
    "searches_third": Source(_SEARCH_TASKS, secrets=True),
    # Lifecycle
    "ilm_status": Source("/_ilm/status"),
    "ilm_policies": Source("/_ilm/policy", secrets=True),
    "ilm_explain": Source(f"/*/_ilm/explain?only_managed=true&{_EVERY}", costly=True, secrets=True),
    "stream_lifecycle": Source(f"/*,.ds-*/_lifecycle/explain?{_EVERY}", costly=True, secrets=True),
    "ism_policies": Source("/_plugins/_ism/policies?size=10000", secrets=True),
    "ism_explain_policies": Source(
        "/_plugins/_ism/explain?size=10000&show_policy=true", costly=True, secrets=True
    ),
    "rollovers": Source("/_cluster/state/metadata?filter_path=metadata.indices.*.rollover_info", costly=True),
    "slm_status": Source("/_slm/status"),
    "slm_policies": Source("/_slm/policy", secrets=True),
    "sm_policies": Source("/_plugins/_sm/policies?size=1000", secrets=True),
    "sm_explain": Source("/_plugins/_sm/policies/*/_explain", secrets=True),
    # Long jobs
    "task": Source("/_tasks/{}", secrets=True),
    "task_slices": Source("/_tasks?detailed=true&parent_task_id={}", secrets=True),
    "tasks_doing": Source("/_tasks?detailed=true&actions={}", secrets=True),
    "definition": Source(f"/{{}}?{_FLAT}"),  # never shown or kept as it is: see `read_definition`
    "count": Source("/{}/_count"),
    # These two hold users' documents: they are compared, and never shown or kept.
    "sample": Source("/{}/_search?size=100&sort=_doc"),
    "documents": Source("/{}/_search?size=1000", body=_with_ids, method="POST"),
    "field_range": Source("/{}/_search?size=0", body=_field_range, method="POST", costly=True),
    "sequence_numbers": Source("/{}/_stats/docs?level=shards"),
    "range_counts": Source(
        f"{_ONE_SHARD},aggregations.*.buckets.doc_count", body=_range_counts, method="POST"
    ),
    "range_versions": Source(f"{_ONE_SHARD},{_VERSIONS}", body=_range_versions, method="POST"),
    "segments": Source("/{}/_segments", costly=True),
    "voting": Source(
        "/_cluster/state/master_node,metadata?filter_path=*_node,metadata.cluster_coordination", costly=True
    ),
    "running_snapshots": Source("/_snapshot/_status", costly=True, secrets=True),
    # Backups
    "features": Source("/_features"),
    "repositories": Source("/_snapshot", secrets=True),
    "snapshots": Source("/_snapshot/{}/_all", costly=True, secrets=True),
    "snapshot": Source("/_snapshot/{}/{}", secrets=True),
    "snapshot_details": Source("/_snapshot/{}/{}?index_details=true", costly=True, secrets=True),
    "snapshot_status": Source("/_snapshot/{}/{}/_status", costly=True, secrets=True),
    "snapshot_deletions": Source("/_cluster/state/customs?filter_path=snapshot_deletions"),
    "snapshots_first": Source(f"/_snapshot/{{}}/_all?{_PAGE}", costly=True, secrets=True),
    "snapshots_after": Source(f"/_snapshot/{{}}/_all?{_PAGE}&after={{}}", costly=True, secrets=True),
}
