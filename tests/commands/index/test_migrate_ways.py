"""Which way a migration takes, what it keeps, and what it refuses."""

import json

import pytest

from eskit.commands.shared.copies.overlay import laid_over
from tests.support.migrations import (
    Application,
    Moments,
    killed_at_each,
    leftovers,
    own_indices,
    said,
    settings_of,
)

TITLE = {"type": "text", "fields": {"raw": {"type": "keyword", "ignore_above": 9}}}
MAPPING = {
    "_meta": {"owner": "shop"},
    "dynamic_templates": [{"codes": {"match": "code*", "mapping": {"type": "keyword"}}}],
    "properties": {
        "price": {"type": "long", "coerce": False, "copy_to": ["title"]},
        "title": TITLE,
        "loose": {"type": "object", "dynamic": "false"},
        "user": {"properties": {"id": {"type": "long"}}},
    },
}


@pytest.fixture
def orders(live, hosts):
    body = {"settings": {"number_of_shards": 4, "number_of_replicas": 0}, "mappings": MAPPING}
    live.request("PUT", "/orders-v1", body | {"aliases": {"orders": {}}})


def mapping_of(live):
    return next(iter(live.get("/orders/_mapping").values()))["mappings"]


def with_file(tmp_path, body):
    (tmp_path / "m.json").write_text(json.dumps(body))
    return ["--mapping", tmp_path / "m.json"]


def field(name, **options):
    return {"properties": {name: options}}


@pytest.mark.parametrize(
    "asked, way, why",
    [
        ("--setting refresh_interval=5s", "in place", "open index"),
        ("--field fresh=keyword", "in place", "open index"),
        ("--field user.name=keyword", "in place", "open index"),
        (field("title", search_analyzer="keyword", analyzer=None), "in place", "open index"),
        ({"_meta": {"team": "a"}, "dynamic": "strict"}, "in place", "open index"),
        ("--shards 2", "shrink", "2 divides 4"),
        ("--shards 8", "split", "8 is a multiple of 4"),
        ("--shards 3", "copy", "divides 4"),
        ("--shards 12", "copy", "divides 1024"),
        ("--shards 2 --copy", "copy", "--copy"),
        ("--shards 2 --setting codec=best_compression", "copy", "index.codec"),
        ("--field price=double", "copy", "type of price"),
        ("--field user=nested", "copy", "type of user"),
        ("--field loose.x=keyword", "copy", "would not be found by loose.x"),
        ("--field title.exact=keyword", "copy", "would not be found by title.exact"),
        (field("title.raw", ignore_above=99), "copy", "ignore_above of title.raw"),
        (field("loose", dynamic=True), "copy", "dynamic of loose"),
        ({"properties": {"price": None}}, "copy", "cannot be removed"),
    ],
)
def test_it_takes_the_cheapest_way_and_says_why(cli, orders, tmp_path, asked, way, why):
    words = asked.split() if isinstance(asked, str) else with_file(tmp_path, asked)

    plan = cli("index", "migrate", "orders", *words, "--dry-run", "--json").json["plan"]

    assert plan["summary"].endswith(way) and why in plan["notes"][0]


@pytest.mark.parametrize("asked", ["--field price=long --shards 4", field("price", index=True), MAPPING])
def test_what_is_so_already_is_no_change(cli, orders, proxy, tmp_path, asked):
    words = asked.split() if isinstance(asked, str) else with_file(tmp_path, asked)

    assert cli("index", "migrate", "orders", *words, "--yes", "--json").json["status"] == "unchanged"
    assert not proxy.writes


@pytest.mark.needs("reindex")
def test_a_copy_keeps_every_definition_that_was_not_named(cli, live, orders, tmp_path):
    live.request("PUT", "/orders/_settings", {"index.routing.allocation.require._name": live.node})
    before, file = mapping_of(live), with_file(tmp_path, field("title", type="keyword"))

    result = cli("index", "migrate", "orders", *file, "--field", "price=double", "--yes")

    assert result.code == 0, said(result)
    before["properties"]["price"]["type"] = "double"
    before["properties"]["title"]["type"] = "keyword"
    assert mapping_of(live) == before and leftovers(live, "orders-v2") == []
    kept = [settings_of(live, name) for name in ("orders-v1", "orders-v2")]
    differing = {key.split(".")[-1] for key in kept[0] | kept[1] if kept[0].get(key) != kept[1].get(key)}
    assert differing == {"uuid", "creation_date", "provided_name", "write", "_name"}


@pytest.mark.every_engine
def test_a_change_in_place_is_checked_and_undone(cli, live, orders, tmp_path):
    before = mapping_of(live)
    file = with_file(tmp_path, {"mappings": field("title", fielddata=True) | {"_meta": {"team": "a"}}})

    assert cli("index", "migrate", "orders", *file, "--setting", "refresh_interval=5s", "--yes").code == 0
    assert mapping_of(live)["properties"]["title"] == TITLE | {"fielddata": True}
    assert mapping_of(live)["_meta"] == {"owner": "shop", "team": "a"}
    assert cli("undo", "--yes").code == 0
    assert mapping_of(live) == before and "index.refresh_interval" not in settings_of(live, "orders-v1")


@pytest.mark.every_engine
@pytest.mark.parametrize("shards", ["2", "8"])
def test_a_shrink_or_split_loses_no_write(cli, live, orders, monkeypatch, shards):
    app = Application(live, "orders").fill(100)
    Moments(monkeypatch).act = lambda *_: app.write()

    result = cli("index", "migrate", "orders", "--shards", shards, "--field", "fresh=ip", "--yes")

    assert result.code == 0, said(result)
    assert settings_of(live, "orders-v2")["index.number_of_shards"] == shards
    assert app.found() == app.documents and leftovers(live, "orders-v2") == []
    assert mapping_of(live)["properties"]["fresh"] == {"type": "ip"}


@pytest.mark.every_engine
def test_a_shrink_resumes_after_a_kill_at_any_moment_and_raises_no_alarm(cli, live, orders, monkeypatch):
    with Application(live, "orders").fill(100) as app:
        result, _ = killed_at_each(cli, Moments(monkeypatch), ("index", "migrate", "orders", "--shards", "1"))

    assert result.code == 0 and app.found() == app.documents, said(result)
    findings = cli("health", "report", "--json").json["findings"]
    assert {one["severity"] for one in findings if "orders-v1" in one["resources"]} <= {"info"}


@pytest.mark.needs("reindex")
def test_a_shrunk_index_can_be_copied_although_its_sequence_numbers_repeat(cli, live, orders, monkeypatch):
    app = Application(live, "orders").fill(400)
    assert cli("index", "migrate", "orders", "--shards", "1", "--yes").code == 0
    Moments(monkeypatch).act = lambda *_: [app.write() for _ in range(3)]

    assert cli("index", "migrate", "orders", "--field", "price=double", "--yes").code == 0
    assert list(live.get("/_alias/orders")) == ["orders-v3"] and app.found() == app.documents


def test_a_server_that_cannot_copy_is_left_as_it_was(cli, live, orders, proxy):
    proxy.fault((400, {"error": "no handler found for uri [/_reindex] and method [POST]"}), path="^/_reindex")

    result = cli("index", "migrate", "orders", "--field", "price=double", "--yes")

    assert result.code == 1 and "_reindex" in said(result)
    assert own_indices(live) == ["orders-v1"] and leftovers(live, "orders-v1") == []


@pytest.mark.parametrize(
    "words, code, why",
    [
        ("orders", 2, "Nothing to change"),
        ("orders --field price", 2, "FIELD=TYPE"),
        ("orders --field price=Double", 2, "lower case"),
        ("orders --field a=long,b=long", 2, "one field to a --field"),
        ("orders --field a=long --field a=ip", 2, "given twice"),
        ("orders --shards 2 --setting blocks.write=true", 2, "would stop the job"),
        ("orders --shards 2 --into other", 3, "already an index"),
        ("orders --setting refresh_interval=2s --into x", 2, "--copy"),
        ("both --shards 2", 2, "several indices"),
        ("other --field n=double", 3, "read_only"),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_is_sent(cli, live, orders, proxy, words, code, why):
    live.create_index("other", docs=1)
    live.request("PUT", "/orders-v1,other/_alias/both")
    live.request("PUT", "/other/_settings", {"index.blocks.read_only": True})

    result = cli("index", "migrate", *words.split(), "--yes")

    assert (result.code, why in said(result), proxy.writes) == (code, True, []), said(result)


@pytest.mark.parametrize(
    "name, dest",
    [("a", "a-v2"), ("a_v9", "a_v10"), ("a-000003", "a-v2-000003"), ("a-v2-000003", "a-v3-000003")],
)
def test_the_new_index_is_the_next_version(cli, live, hosts, name, dest):
    live.create_index(name)

    assert f"into {dest}," in cli("index", "migrate", name, "--shards", "2", "--dry-run").out


@pytest.mark.parametrize(
    "old, kind, new",
    [
        ({"type": "keyword", "ignore_above": 9, "store": True}, "long", {"store": True}),
        (
            {"type": "long", "null_value": 0, "ignore_malformed": True},
            "double",
            {"null_value": 0, "ignore_malformed": True},
        ),
        ({"type": "keyword", "null_value": "none", "doc_values": False}, "text", {}),
        ({"type": "date", "format": "yyyy"}, "date_nanos", {"format": "yyyy"}),
        ({"properties": {"x": {"type": "ip"}}}, "nested", {"properties": {"x": {"type": "ip"}}}),
        ({"properties": {"x": {"type": "ip"}}}, "flattened", {}),
    ],
)
def test_a_field_keeps_the_options_that_its_new_type_takes(old, kind, new):
    assert laid_over({"properties": {"a": old}}, field("a", type=kind)) == field("a", type=kind, **new)


@pytest.mark.parametrize("kind", ["Keyword", "keyword ", "", None])
def test_a_misspelt_type_in_a_file_is_refused(cli, orders, tmp_path, kind):
    result = cli("index", "migrate", "orders", *with_file(tmp_path, field("title", type=kind)), "--dry-run")

    assert result.code == 2 and "the type of title" in said(result)


def test_dropping_a_definition_is_destructive(cli, orders):
    proposal = cli("index", "migrate", "orders", "--field", "title=flattened", "--dry-run", "--json").json

    assert (
        proposal["risk"] == "destructive" and "sub-field title.raw" in proposal["plan"]["steps"][0]["loses"]
    )
