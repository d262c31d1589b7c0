"""A bounded look at the documents of an index."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eskit.base.secrets import mask
from eskit.base.units import from_millis
from eskit.cluster.readers.reader import Reader, parser
from eskit.cluster.transport.replies import reason_of

SEARCH_SECONDS = 10
MOST_GROUPS = 100
LONGEST_TEXT = 500
LONGEST_LIST = 20


@dataclass(frozen=True)
class SearchableField:
    types: frozenset[str]
    is_aggregatable: bool


@dataclass(frozen=True)
class Search:
    query: str | None
    since: datetime | None
    time_field: str | None
    group_field: str | None
    documents: int


@dataclass(frozen=True)
class Group:
    value: Any
    count: int
    newest: datetime | None


@dataclass(frozen=True)
class Found:
    count: int
    oldest: datetime | None
    newest: datetime | None
    groups: list[Group]
    documents: list[dict[str, Any]]
    in_other_groups: int
    without_group: int
    gaps: list[str]  # why it may not cover every document


@parser
def read_searchable_fields(reader: Reader, name: str) -> dict[str, SearchableField]:
    fields = reader.get("searchable_fields", name)["fields"]
    return {
        field: SearchableField(frozenset(by_type), all(one["aggregatable"] for one in by_type.values()))
        for field, by_type in fields.items()
    }


@parser
def read_search(reader: Reader, name: str, search: Search) -> Found:
    reply = reader.get("peek", name, json.dumps(_body(search)))
    sums = reply.get("aggregations", {})
    terms = sums.get("groups", {})
    groups = [_group(str(search.group_field), bucket) for bucket in terms.get("buckets", ())]
    documents = [
        {"_index": hit["_index"], "_id": hit.get("_id"), **_shortened(mask(hit.get("_source", {})))}
        for hit in reply["hits"]["hits"]
    ]
    return Found(
        count=reply["hits"]["total"]["value"],
        oldest=_moment(sums.get("oldest")),
        newest=_moment(sums.get("newest")),
        groups=groups,
        documents=documents,
        in_other_groups=terms.get("sum_other_doc_count", 0),
        without_group=sums.get("without_group", {}).get("doc_count", 0),
        gaps=_gaps(reply),
    )


def _group(field: str, bucket: dict[str, Any]) -> Group:
    name = field.removesuffix(".keyword")
    value = mask({name: bucket.get("key_as_string", bucket["key"])})[name]
    return Group(value, bucket["doc_count"], _moment(bucket.get("newest")))


def _body(search: Search) -> dict[str, Any]:
    conditions: list[dict[str, Any]] = []
    if search.query:
        conditions.append({"query_string": {"query": search.query, "allow_leading_wildcard": False}})
    if search.since and search.time_field:
        bound = {"gte": int(search.since.timestamp() * 1000), "format": "epoch_millis"}
        conditions.append({"range": {search.time_field: bound}})
    body: dict[str, Any] = {
        "query": {"bool": {"filter": conditions}},
        "size": search.documents,
        "track_total_hits": True,
        "timeout": f"{SEARCH_SECONDS}s",
        "aggs": {},
    }
    newest = {"newest": {"max": {"field": search.time_field}}}
    if search.time_field:
        body["sort"] = [
            {search.time_field: {"order": "desc", "unmapped_type": "date", "numeric_type": "date"}}
        ]
        body["aggs"] |= newest | {"oldest": {"min": {"field": search.time_field}}}
    if search.group_field:
        groups: dict[str, Any] = {"terms": {"field": search.group_field, "size": MOST_GROUPS}}
        if search.time_field:
            groups["terms"]["order"] = {"newest": "asc"}
            groups["aggs"] = newest
        body["aggs"] |= {"groups": groups, "without_group": {"missing": {"field": search.group_field}}}
    return body


def _moment(aggregate: dict[str, Any] | None) -> datetime | None:
    millis = aggregate and aggregate["value"]
    return from_millis(int(millis)) if millis else None


def _gaps(reply: dict[str, Any]) -> list[str]:
    gaps = []
    if reply["timed_out"]:
        gaps.append(f"The search was stopped after {SEARCH_SECONDS} s. Narrow it with --since.")
    shards = reply["_shards"]
    silent = shards["total"] - shards["successful"]
    if silent:
        reasons = [reason_of(failure.get("reason")) for failure in shards.get("failures", ())]
        why = reasons[0] if reasons else "`eskit health report` may show why."
        gaps.append(f"{silent} of {shards['total']} shards did not answer. {why}")
    return gaps


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        items = [_shortened(item) for item in value[:LONGEST_LIST]]
        return [*items, "…"] if len(value) > LONGEST_LIST else items
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        return value[:LONGEST_TEXT] + "…"
    return value
