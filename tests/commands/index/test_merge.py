"""Merging: every document is kept, and none overwrites another."""

import pytest

from tests.support.invocations import change
from tests.support.migrations import Moments, killed_at_each, leftovers, own_indices, said

DAYS = ["logs-01", "logs-02", "logs-03"]
MERGE = ("index", "merge", "logs-0*", "--into", "month")
pytestmark = pytest.mark.needs("reindex")


def two_days(stage):
    for name in ("work", "spare"):
        stage.send(f"DELETE /{{{name}}}")
        stage.send(f"PUT /{{{name}}}", {"settings": {"number_of_replicas": 0}})


INVOCATION = change("{work} {spare} --into {new}", two_days, needs=["reindex"])


@pytest.fixture
def days(live, hosts):
    for name in DAYS:
        live.create_index(name, docs=5, settings={"refresh_interval": -1})
    live.request("PUT", "/logs-0*/_alias/logs", {"filter": {"exists": {"field": "n"}}})
    live.request("PUT", "/logs-01/_alias/first")
    live.request("PUT", "/logs-02/_doc/unrefreshed", {"only_here": True})


def documents(live, names):
    live.request("POST", f"/{names}/_refresh")
    return {hit["_id"]: hit["_source"] for hit in live.get(f"/{names}/_search?size=99")["hits"]["hits"]}


def assert_as_before(live):
    assert own_indices(live) == DAYS and sorted(live.get("/_alias/logs")) == DAYS
    assert [leftovers(live, name) for name in DAYS] == [[]] * 3


@pytest.mark.every_engine
def test_it_joins_the_documents_the_fields_and_the_shared_aliases_until_it_is_undone(cli, live, days):
    result = cli(*MERGE, "--yes")

    assert result.code == 0 and "all 16 documents" in said(result)
    assert documents(live, "month") == documents(live, "logs-0*")
    assert live.get("/_alias/logs") == {
        "month": {"aliases": {"logs": {"filter": {"exists": {"field": "n"}}}}}
    }
    assert list(live.get("/_alias/first")) == ["logs-01"] and leftovers(live, "month") == []
    assert cli("undo", "--yes").code == 0
    assert_as_before(live)


def test_it_resumes_after_a_kill_at_any_moment(cli, live, days, monkeypatch):
    result, moments = killed_at_each(cli, Moments(monkeypatch), MERGE)

    assert result.code == 0 and len(moments) == 10, said(result)
    assert documents(live, "month") == documents(live, "logs-0*")


def test_two_documents_with_one_id_roll_it_back(cli, live, days):
    for name in DAYS[1:]:
        live.request("PUT", f"/{name}/_doc/twin", {"n": 1})

    result = cli(*MERGE, "--yes")

    assert result.code == 1 and "Document twin: more than one" in said(result)
    assert_as_before(live)


@pytest.mark.parametrize(
    "one, other, why",
    [
        ({"type": "keyword"}, {"type": "long"}, "field x is"),
        ({"type": "keyword"}, {"properties": {"y": {"type": "long"}}}, "field x is"),
        ({"type": "text"}, {"type": "text", "analyzer": "keyword"}, "analyzer"),
    ],
)
def test_conflicting_mappings_are_refused(cli, live, days, proxy, one, other, why):
    live.request("PUT", "/logs-01/_mapping", {"properties": {"x": one}})
    live.request("PUT", "/logs-03/_mapping", {"properties": {"x": other}})

    result = cli(*MERGE, "--yes")

    assert result.code == 3 and not proxy.writes
    assert all(words in said(result) for words in (why, "logs-01", "logs-03"))


def test_a_write_index_is_refused(cli, live, days, proxy):
    live.request("PUT", "/logs-03/_alias/incoming", {"is_write_index": True})

    assert cli(*MERGE, "--yes").code == 3 and not proxy.writes
