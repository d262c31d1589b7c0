"""Costly searches, on constructed replies."""

import json

import pytest

from eskit.cluster.inference.query_costs import costs_of
from tests.support.busy_cluster import BusyCluster, Copy

STAR = {"query": {"wildcard": {"page": {"wildcard": "*PRIVATE*"}}}}


def searched(ms, rise=20, **more):
    total = {"sqto": 1000, "sqti": 1000 * ms}
    return [Copy("visits", 0, "n1", docs=9000, total=total, rise={"sqto": rise, "sqti": rise * ms}, **more)]


def running(body):
    description = f"indices[vis*], search_type[QUERY_THEN_FETCH], source[{json.dumps(body)}]"
    task = {
        "action": "indices:data/read/search",
        "description": description,
        "headers": {"X-Opaque-Id": "shop"},
    }
    return {"nodes": {"n1": {"tasks": {"n1:1": task}}}}


def usage(total, **queries):
    return {"indices": {"search": {"total": total, "queries": queries}}}


@pytest.mark.parametrize(
    ("body", "costs"),
    [
        (STAR, ["a leading wildcard on page"]),
        ({"query": {"wildcard": {"page": {"wildcard": "shelf*"}}}}, []),
        ({"query": {"query_string": {"query": "page:*shelf"}}}, ["a leading wildcard on a query_string"]),
        ({"query": {"query_string": {"query": 'page:* AND *:* AND "a *b" AND c*'}}}, []),
        ({"query": {"bool": {"filter": [{"regexp": {"page": {"value": ".*a"}}}]}}}, ["a regexp on page"]),
        ({"query": {"script": {"script": {"source": "1"}}}}, ["a script"]),
        ({"query": {"term": {"script": {"value": "a"}}}}, []),
        ({"query": {"terms": {"user": list(range(2000))}}}, ["a huge terms list on user"]),
        (
            {"aggregations": {"a": {"terms": {"field": "user", "size": 9999}}}},
            ["a huge terms aggregation on user"],
        ),
        ({"from": 40_000, "size": 10}, ["deep paging with a large from"]),
    ],
)
def test_a_body_gives_its_costly_shapes(body, costs):
    assert sorted(map(str, costs_of(body))) == costs


def test_a_caught_search_gives_its_shape_and_client_and_no_literal():
    found = BusyCluster(searched(20)).findings(searches_second=running(STAR))["searches.costly"]

    assert "a leading wildcard on page, sent with X-Opaque-Id shop" in found.cause
    assert "PRIVATE" not in repr(found)


@pytest.mark.parametrize(("later", "is_named"), [(520, True), (500, False)])
def test_only_rising_usage_counters_name_a_shape(later, is_named):
    found = BusyCluster(searched(20)).findings(
        search_usage=usage(1000, wildcard=500), search_usage_again=usage(1020, wildcard=later)
    )

    assert ("searches.costly" in found) is is_named


def test_searches_that_are_over_or_quick_cost_no_request_and_no_finding():
    for cluster in (BusyCluster(searched(2000, rise=0)), BusyCluster(searched(1))):
        assert "searches.costly" not in cluster.findings(searches_first=running(STAR))
        assert ("searches_first",) not in cluster.reader.fetched


def test_very_slow_searches_are_named_with_no_shape():
    assert BusyCluster(searched(2000)).findings()["searches.costly"].summary == "Searches are slow: visits"


def test_a_raised_window_alone_is_info():
    found = BusyCluster(searched(1), settings={"index.max_result_window": "500000"}).findings()

    assert found["searches.deep-paging"].severity == "info" and "searches.costly" not in found


def test_memory_is_named_by_its_field():
    sizes = {"_id": {"memory_size_in_bytes": 200_000}, "shop": {"memory_size_in_bytes": 200_000}}
    copies = searched(1, fielddata={"fields": sizes})
    copies[0].total["scc"] = 40

    found = BusyCluster(copies).findings()

    assert found["searches.fielddata"].evidence["field"] == "_id"
    assert found["searches.open-scrolls"].evidence == {"open": {"visits": 40}}
