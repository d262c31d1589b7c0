"""Mappings, templates, aliases and volumes: the logic on constructed clusters, and the one search on live ones."""

from datetime import UTC, datetime, timedelta

import pytest

from eskit.health.diagnosis import diagnose
from scripts.sample import SampleReader
from tests.support.constructed import DATE, GUESSED_TEXT, KEYWORD, LONG, TOPICS, Constructed, day
from tests.support.workload import replay

OBJECT = {"properties": {"name": KEYWORD}}
POLICY = {"index.lifecycle.name": "keep"}


def only(cluster):
    (finding,) = cluster.alarms()
    return finding


def changed(older, newer):
    cluster = Constructed()
    for ago, field in ((2, older), (1, older), (0, newer)):
        cluster.add(day(ago), {"@timestamp": DATE, "f": field})
    return cluster


@pytest.mark.parametrize(
    ("older", "newer", "words"),
    [
        (LONG, GUESSED_TEXT, "dynamic mapping"),
        (KEYWORD, OBJECT, "rejected"),
        (OBJECT, OBJECT | {"type": "nested"}, "as nested"),
        ({"type": "float"}, LONG, "Fractions"),
        ({"type": "text"}, {"type": "text", "analyzer": "english"}, "analyzer english"),
        (KEYWORD | {"normalizer": "lowercase"}, KEYWORD, "no normalizer"),
        (DATE, DATE | {"format": "epoch_second"}, "format epoch_second"),
        (KEYWORD, KEYWORD | {"index": False}, "index: false"),
        (GUESSED_TEXT, {"type": "text"}, "no subfield keyword"),
    ],
)
def test_a_conflict_says_who_differs_and_since_when(older, newer, words):
    finding = only(changed(older, newer))

    assert finding.id == "mapping.conflict" and words in finding.cause and f"since {day(0)}" in finding.cause


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ({"type": "integer"}, LONG),
        (LONG, {"type": "double"}),
        (KEYWORD, {"type": "wildcard"}),
        ({"type": "text"}, GUESSED_TEXT),
        (DATE | {"format": "yyyy"}, DATE | {"format": "yyyy||epoch_millis"}),
        (DATE, {"type": "date_nanos"}),
    ],
)
def test_a_widening_is_no_conflict(older, newer):
    assert changed(older, newer).findings() == []


def test_an_analyzer_that_changed_under_its_name_is_a_conflict():
    cluster = Constructed()
    for name, steps in (("books", ["lowercase"]), ("films", ["lowercase", "asciifolding"])):
        settings = {"index.analysis.analyzer.own.filter": steps}
        cluster.add(name, {"title": {"type": "text", "analyzer": "own"}}, settings=settings, aliases=["shop"])

    assert "alias shop" in only(cluster).summary and "asciifolding" in only(cluster).cause


def test_dated_builds_that_an_alias_shows_one_at_a_time_may_differ():
    cluster = Constructed().add("wares_20260301", {"code": LONG})

    assert cluster.add("wares_20260330", {"code": KEYWORD}, aliases=["wares"]).findings() == []


@pytest.mark.parametrize("legacy", [False, True])
def test_a_catch_all_hides_a_specific_template(legacy):
    cluster = Constructed().add(day(0), {"host": {"type": "text"}})
    cluster.template("app", "app-*", {"host": KEYWORD}, priority=1, legacy=legacy)
    cluster.template("all", "*", {"host": {"type": "text"}}, priority=9, legacy=legacy)

    assert only(cluster).id == "templates.hidden" and only(cluster).resources == ["app-*", "app", "all"]


def test_an_exception_and_a_finished_migration_hide_nothing():
    cluster = Constructed().add(day(0), {"host": KEYWORD})
    cluster.template("all", "*", {"other": LONG}, settings=POLICY)
    cluster.template("was", "app-*", {"host": KEYWORD}, legacy=True)

    assert cluster.template("app", "app-*", {"host": KEYWORD}, priority=9).findings() == []


def test_a_series_outgrows_a_pattern():
    cluster = Constructed().template("app", "app-2026.02.*", settings=POLICY)
    cluster.add("app-2026.02.28", settings=POLICY).add("app-2026.03.01")

    assert only(cluster).id == "templates.missed" and "index.lifecycle.name" in only(cluster).cause


def test_a_lost_policy_is_offered_back():
    finding = only(Constructed().add(day(2), settings=POLICY).add(day(1), settings=POLICY).add(day(0)))

    assert finding.id == "templates.drift" and not finding.automatic
    assert finding.fix[0].arguments == {"names": [day(0)], "setting": ["index.lifecycle.name=keep"]}


def test_fewer_shards_that_the_template_asks_for_are_no_warning():
    five = {"index.number_of_shards": "5"}
    cluster = Constructed().add(day(2), settings=five).add(day(1), settings=five).add(day(0))
    cluster.template("app", "app-*", settings={"index.number_of_shards": "1"})

    assert [(one.id, one.severity) for one in cluster.findings()] == [("templates.drift", "info")]


@pytest.mark.parametrize(("dynamic", "words"), [("false", "not indexed"), ("strict", "rejected")])
def test_a_mapping_that_was_closed_keeps_fields_out(dynamic, words):
    finding = only(
        Constructed().add(day(1), {"a": LONG, "b": LONG}).add(day(0), {"a": LONG}, dynamic=dynamic)
    )

    assert finding.id == "mapping.drops" and finding.summary.endswith("takes b") and words in finding.cause


def test_a_date_that_is_named_like_text_was_guessed():
    finding = only(Constructed().add("tickets", {"note": DATE, "opened": DATE}))

    assert (finding.id, finding.evidence) == ("mapping.guessed", {"tickets": ["note"]})


@pytest.mark.parametrize(
    ("counts", "ids"),
    [
        ([900, 1000, 1100, 1000, 600], []),
        ([900, 1000, 1100, 4, 2], ["shape.series-collapsed"]),
        ([900, 1000, 1100, 1000, 2], ["shape.series-collapsed"]),
        ([900, None, 1100, 1000, 600], ["shape.series-gap"]),
        ([900, 3, 1100, 1000, 600], ["shape.series-gap"]),
        ([900, 900, 900, None, None, 900, 600], []),  # a weekend
        ([9, None, 11, 0, 6], []),
    ],
)
def test_the_volume_of_a_daily_series(counts, ids):
    cluster = Constructed()
    for ago, docs in enumerate(reversed(counts)):
        if docs is not None:
            cluster.add(day(ago), docs=docs)

    assert [one.id for one in cluster.alarms()] == ids


def test_keys_that_are_addresses_grow_under_their_parent():
    hosts = {str(n): {"properties": {"1": LONG}} for n in range(50)}
    finding = only(Constructed().add("visits", {"by_ip": {"properties": {"10": {"properties": hosts}}}}))

    assert (finding.id, finding.evidence["parent"]) == ("mapping.grows", "by_ip")


def test_a_wide_schema_that_stays_the_same_does_not_grow():
    wide = {f"sensor_{n}": LONG for n in range(80)}

    assert Constructed().add(day(1), wide).add(day(0), wide).findings() == []


def test_builds_are_judged_by_their_names_where_nothing_may_be_searched():
    finding = only(Constructed().add("shop_v1", aliases=["shop"]).add("shop_v2", aliases=["shop"]))

    assert "no ids were compared" in finding.cause and not finding.automatic
    assert finding.fix[0].arguments == {"alias": "shop", "names": ["shop_v1"]}


def test_an_unfinished_build_gets_no_fix():
    assert not only(
        Constructed().add("shop_v1", aliases=["shop"]).add("shop_v2", docs=600, aliases=["shop"])
    ).fix


@pytest.mark.parametrize("names", [("shop-000001", "shop-000002"), ("shop_2025", "shop_2026"), ("eu", "us")])
def test_slices_behind_an_alias_are_no_duplicates(names):
    assert Constructed().add(names[0], aliases=["shop"]).add(names[1], aliases=["shop"]).findings() == []


@pytest.mark.parametrize(("docs", "ids"), [(1010, ["aliases.stale"]), (300, [])])
def test_an_alias_is_stale_once_the_newer_build_is_complete(docs, ids):
    cluster = Constructed().add("shop_v1", aliases=["shop"]).add("shop_v2", docs=docs)

    assert [one.id for one in cluster.alarms()] == ids


@pytest.mark.parametrize(
    ("current", "newer", "docs", "its_alias"),
    [
        ("shop-blue", "shop-green", 1010, None),
        ("shop_v1", "shop_v2", 990, None),
        ("org-000001", "org-000002", 1010, "another-tenant"),
    ],
)
def test_an_alias_is_not_moved_to_an_idle_build_or_another_tenants_index(current, newer, docs, its_alias):
    cluster = Constructed().add(current, aliases=["shop"])
    cluster.add(newer, docs=docs, aliases=[its_alias] if its_alias else [])

    assert cluster.alarms() == [] and not any(one.fix for one in cluster.findings())


def test_a_read_alias_is_stale_although_the_write_alias_has_moved_on():
    cluster = Constructed().add(day(2), aliases=["app-read"]).add(day(1), aliases=["app-read"])

    assert only(cluster.add(day(0), aliases=["app-write"])).id == "aliases.stale"


def test_an_alias_that_lacks_the_newest_days_is_stale_unless_it_is_for_the_past():
    aliases = ["app", "app-archive"]
    finding = only(Constructed().add(day(2), aliases=aliases).add(day(1), aliases=aliases).add(day(0)))

    assert finding.fix[0].arguments == {"alias": "app", "names": [day(0)]}


def test_a_large_cluster_is_sampled_in_few_requests_and_says_so():
    cluster = Constructed()
    for number in range(60):
        for ago in range(30):
            cluster.add(day(ago, f"team{number}"), {"f": KEYWORD if (number, ago) == (59, 0) else LONG})
    reader = SampleReader(cluster)

    found = {one.id: one for one in diagnose(reader).findings}

    assert "of 1,800 indices" in found["mapping.sampled"].summary
    assert "from a sample" in found["mapping.conflict"].cause
    assert sum(key[0] == "mappings" for key in reader.fetched) <= 4


def fill(live, name, mapping, source, count=50, aliases=None):
    body = {"settings": {"number_of_replicas": 0}, "mappings": mapping, "aliases": aliases or {}}
    live.request("PUT", f"/{name}", body)
    replay(live, [{"path": f"/{name}", "documents": {"count": count, "source": source}}])


@pytest.mark.every_engine
def test_one_search_finds_what_is_dropped_doubled_or_quiet_and_returns_no_value(cli, live, hosts, proxy):
    lenient = {"properties": {"grams": LONG | {"ignore_malformed": True}}}
    fill(live, "parcels", lenient, {"grams": "canary"})
    fill(live, "people", {"dynamic": False, "properties": {"userId": KEYWORD}}, {"user_id": "canary"})
    for name, sku in (("same_1", "a"), ("same_2", "a"), ("apart_v1", "a"), ("apart_v2", "b")):
        alias = name.partition("_")[0]
        fill(live, name, {"properties": {"sku": KEYWORD}}, {"sku": f"canary-{sku}{{i}}"}, aliases={alias: {}})
    then = (datetime.now(UTC) - timedelta(days=5)).isoformat()
    fill(live, "clicks-000001", {}, {"@timestamp": then}, aliases={"clicks": {"is_write_index": True}})

    report = cli("health", "report", "--json")

    found = {
        (one["id"], one["resources"][0]) for one in report.json["findings"] if one["id"].startswith(TOPICS)
    }
    assert found == {
        ("mapping.ignores", "parcels"),
        ("mapping.unfilled", "people"),
        ("aliases.duplicates", "same"),
        ("shape.series-stopped", "clicks-*"),
    }
    assert sum("/_search?" in request.path for request in proxy.requests) == 1
    assert "canary" not in report.out and proxy.writes == []


def test_four_nightly_builds_with_numeric_ids_are_duplicates(cli, live, hosts):
    for night in range(1, 5):
        fill(
            live, f"books_2026120{night}", {"properties": {"id": LONG}}, {"id": "{i}"}, aliases={"books": {}}
        )

    assert cli("health", "fix", "aliases.duplicates", "--yes").code == 0
    assert list(live.get("/_alias/books")) == ["books_20261204"]


def test_a_stale_alias_is_moved_only_by_name(cli, live, hosts):
    fill(live, "shop_v1", {}, {"n": 1}, aliases={"shop": {}})
    fill(live, "shop_v2", {}, {"n": 1})

    assert cli("health", "fix", "--yes").code == 0 and list(live.get("/_alias/shop")) == ["shop_v1"]
    assert cli("health", "fix", "aliases.stale", "--yes").code == 0
    assert list(live.get("/_alias/shop")) == ["shop_v2"]


def test_a_monthly_series_can_stop_too():
    cluster = Constructed().add("bills-2025.12").add("bills-2026.01")

    assert cluster.findings() == []
    reader = SampleReader(cluster.add("bills-2026.02"))
    reader.now -= timedelta(days=10)
    assert "The monthly series bills-* has stopped" in [one.summary for one in diagnose(reader).findings]


def test_one_template_that_hides_another_from_many_series_is_one_finding():
    cluster = Constructed().add(day(0, "app-eu")).add(day(0, "app-us"))
    cluster.template("app", "app-*", settings=POLICY, legacy=True).template("all", "*")

    assert {"app-eu-*", "app-us-*"} < set(only(cluster).resources)
