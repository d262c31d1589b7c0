import pytest

from eskit.cluster.model.mappings import DEPTH, FIELDS, MOST_MAPPINGS, NAME_LENGTH, NESTED, measure
from eskit.cluster.model.nodes import Node
from eskit.cluster.model.shards import Shard
from eskit.health.checks import limits
from tests.support.cures import alarms, create, cure, named, set_cluster, set_index, settings_of, write


@pytest.fixture
def orders(live, hosts):
    live.request(*create("orders", shards=2))
    for n in range(5):
        live.request("POST", "/orders/_doc?refresh", {"n": n})


@pytest.mark.parametrize(
    "key", [limits.PER_NODE, pytest.param(limits.IN_ALL, marks=pytest.mark.needs("opensearch"))]
)
def test_a_budget_with_no_room_for_the_templates_next_index(cli, live, orders, key):
    inner = {"settings": {"number_of_shards": 5, "number_of_replicas": 0}}
    live.request("PUT", "/_index_template/web", {"index_patterns": ["web-*"], "template": inner})
    set_cluster(live, {limits.PER_NODE: 6, key: 6})
    cure(cli, live, ("PUT", "/web-1"), key)
    assert key not in live.get("/_cluster/settings?flat_settings")["persistent"]


def test_the_mapping_is_measured_as_the_server_does(live):
    text = {"type": "text", "fields": {"raw": {"type": "keyword"}}}
    lines = {"type": "nested", "properties": {"price": {"properties": {"net": {"type": "long"}}}}}
    mapping = {"properties": {"title": text, "lines": lines, "heading": {"type": "alias", "path": "title"}}}
    for number, (key, used) in enumerate(measure(mapping).used.items()):
        for limit, status in ((used - 1, 400), (used, 200)):
            if key != NAME_LENGTH:  # the server also measures the names of its own fields
                body = {"settings": {key: limit}, "mappings": mapping}
                assert live.status("PUT", f"/m{number}", body) == status, key


@pytest.mark.parametrize(
    ("key", "limit", "document"),
    [
        (FIELDS, 4, dict.fromkeys("abcde", 1)),
        (DEPTH, 2, {"a": {"b": {"c": 1}}}),
        (NAME_LENGTH, 18, {"x" * 30: 1}),
    ],
)
def test_a_lowered_mapping_limit_is_removed(cli, live, orders, key, limit, document):
    set_index(live, "orders", {key: limit})
    cure(cli, live, write("orders", document), "orders", key)
    assert key not in settings_of(live, "orders")


def test_a_lowered_limit_on_nested_fields(cli, live, orders):
    set_index(live, "orders", {NESTED: 0})
    cure(cli, live, ("PUT", "/orders/_mapping", {"properties": {"a": {"type": "nested"}}}), "orders", NESTED)


def test_a_full_mapping_gets_half_as_much_again(cli, live, orders):
    live.request(*write("orders", {f"f{n}": "text" for n in range(499)}))
    cure(cli, live, write("orders", {"more": "text"}), "orders", "999 of 1,000 fields", FIELDS)
    assert settings_of(live, "orders")[FIELDS] == "1500"


def test_the_report_says_how_many_mappings_it_left_out(cli, live, orders, monkeypatch):
    monkeypatch.setattr("eskit.cluster.model.mappings.MOST_MAPPINGS", 1)
    set_index(live, "orders", {FIELDS: 1})
    live.create_index("newer")
    named(cli, "orders", FIELDS)
    assert "The mappings of 1 index were not checked" in cli("health", "report", "--json").out
    assert f"At most {MOST_MAPPINGS} " in limits.mapping_limits.kinds["limits.mappings-unread"]


@pytest.mark.parametrize(
    ("key", "value", "search"),
    [
        ("index.max_result_window", 5, {}),
        ("index.max_terms_count", 1, {"query": {"terms": {"n": [1, 2]}}}),
        ("search.max_buckets", 2, {"aggs": {"n": {"terms": {"field": "n"}}}}),
        ("action.search.shard_count.limit", 1, {}),
        pytest.param(
            "script.context.filter.max_compilations_rate",
            "1/1h",
            {"query": {"script": {"script": "7 > 3"}}},
            marks=pytest.mark.needs("painless", "opensearch"),
        ),
    ],
)
def test_a_limit_that_fails_ordinary_searches(cli, live, orders, key, value, search):
    if key.startswith("index."):
        set_index(live, "orders", {key: value})
    else:
        set_cluster(live, {key: value}, "transient")
    if "compilations" in key:  # use up the one that is allowed
        live.status("POST", "/orders/_search", {"query": {"script": {"script": "8 > 3"}}})
    cure(cli, live, ("POST", "/orders/_search?request_cache=false", search), key)


def test_sensible_guards_raise_no_alarm(cli, live, orders):
    set_index(live, "orders", {"index.max_result_window": 5000, FIELDS: 200})
    set_cluster(
        live, {"search.max_buckets": 10_000, limits.PER_NODE: 600, "action.search.shard_count.limit": 1000}
    )
    assert alarms(cli) == []


@pytest.mark.parametrize(("share", "severities"), [(0.5, []), (0.92, ["warning"]), (0.999, ["critical"])])
def test_documents_and_file_descriptors_on_constructed_data(share, severities):
    shard = Shard("big", 0, True, "STARTED", int(share * 2**31), 1, "a", None, None)
    process = {"open_file_descriptors": int(share * 65535), "max_file_descriptors": 65535}
    node = Node("id", "a", None, None, ["data"], {}, None, {}, None, None, {"process": process})
    assert [found.severity for found in limits.shard_documents.function([shard])] == severities
    assert [found.severity for found in limits.file_descriptors.function([node])] == severities
