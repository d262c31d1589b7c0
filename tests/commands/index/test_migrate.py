"""Migrating by a copy: every acknowledged write ends in the new index, or the aliases stay."""

import json
from contextlib import suppress

import pytest

from eskit.changes import waiting
from eskit.commands.shared.copies import making
from tests.support.invocations import change, fresh_index
from tests.support.migrations import Application, Killed, Moments, leftovers, own_indices, said, settings_of

INVOCATION = change("{work} --setting refresh_interval=7s", fresh_index)
MIGRATE = ("index", "migrate", "orders", "--field", "price=double", "--yes")
pytestmark = pytest.mark.needs("reindex")


@pytest.fixture
def app(live, hosts, monkeypatch):
    monkeypatch.setattr(waiting, "GRACE_SECONDS", 0.3)
    live.create_index("orders-v1", settings={"number_of_shards": 2, "refresh_interval": -1})
    live.request("PUT", "/orders-v1/_alias/orders", {"is_write_index": True})
    return Application(live, "orders").fill(300)


@pytest.fixture
def moments(monkeypatch):
    return Moments(monkeypatch)


def behind(live):
    return list(live.get("/_alias/orders"))


def fields(live):
    return next(iter(live.get("/orders/_mapping").values()))["mappings"]["properties"]


def assert_untouched(live, app):
    assert behind(live) == ["orders-v1"] and leftovers(live, "orders-v1") == []
    assert app.write() and app.found() == app.documents


@pytest.mark.every_engine
def test_writes_between_any_two_requests_reach_the_new_index(cli, live, app, moments):
    view = {"filter": {"term": {"note": "first"}}, "index_routing": "1", "search_routing": "1,2"}
    live.request("PUT", "/orders-v1/_alias/firsts", view)
    before = fields(live)
    moments.act = lambda *_: [app.write() for _ in range(4)]

    result = cli(*MIGRATE, "--json")

    assert result.code == 0, result.out
    assert app.found() == app.documents
    assert min(app.counts[kind] for kind in ("created", "updated", "deleted", "refused with 403")) > 3
    assert fields(live) == before | {"price": {"type": "double"}}
    aliases = {"orders": {"is_write_index": True}, "firsts": view}
    assert live.get("/orders-v*/_alias") == {"orders-v1": {"aliases": {}}, "orders-v2": {"aliases": aliases}}
    assert (
        leftovers(live, "orders-v2") == []
        and settings_of(live, "orders-v2")["index.refresh_interval"] == "-1"
    )
    assert result.json["pause_seconds"] > 0


@pytest.mark.parametrize("into", ["orders-v2", "sales"])
def test_the_old_index_raises_no_alarm(cli, live, app, into):
    def alarms():
        found = cli("health", "report", "--json").json["findings"]
        return {one["id"] for one in found if one["severity"] != "info" or (one["fix"] and one["automatic"])}

    before = alarms()
    assert cli(*MIGRATE, "--into", into).code == 0
    assert alarms() <= before
    cli("health", "fix", "--yes")
    assert leftovers(live, "orders-v1") == ["index.blocks.write"]


@pytest.mark.parametrize("how", ["same version", "lower version", "other routing"])
def test_a_document_that_is_deleted_and_made_anew_is_copied_again(cli, live, app, moments, how):
    live.request("PUT", "/orders-v1/_settings", {"index.gc_deletes": -1})
    if how == "lower version":
        live.request("PUT", "/orders/_doc/d7", {"price": 1})

    def remake():
        live.request("DELETE", "/orders/_doc/d7")
        routing = "?routing=elsewhere" if how == "other routing" else ""
        assert live.request("PUT", f"/orders/_doc/d7{routing}", {"price": -1})["_version"] == 1
        app.documents["d7"] = {"price": -1}

    moments.once("before", "/_block/write", remake)

    assert cli(*MIGRATE).code == 0
    assert app.found() == app.documents


def test_fields_that_the_source_gains_keep_their_types(cli, live, app, moments):
    def add():
        live.request("PUT", "/orders/_mapping", {"properties": {"code": {"type": "keyword"}}})
        live.request("PUT", "/orders/_doc/x", {"code": 7})

    moments.once("before", "/_block/write", add)

    assert cli(*MIGRATE).code == 0
    assert fields(live)["code"] == {"type": "keyword"}


def test_nested_documents_and_a_small_result_window(cli, live, app, moments):
    live.request("PUT", "/orders/_mapping", {"properties": {"parts": {"type": "nested"}}})
    live.request("PUT", "/orders-v1/_settings", {"index.max_result_window": 20})
    live.request("PUT", "/orders/_doc/x", {"parts": [{"a": 1}, {"a": 2}]})
    moments.once("before", "/_block/write", lambda: live.request("DELETE", "/orders/_doc/d1"))

    result = cli(*MIGRATE)

    assert result.code == 0 and "the same 300 documents" in said(result)


def test_a_mapping_that_the_documents_do_not_fit_fails_on_the_sample(cli, live, app, proxy):
    result = cli("index", "migrate", "orders", "--field", "note=long", "--yes")

    assert result.code == 1 and "failed to parse field [note]" in said(result)
    assert not [one for one in proxy.writes if "wait_for_completion" in one.path or "_block" in one.path]
    assert own_indices(live) == ["orders-v1"]
    assert_untouched(live, app)


def test_a_last_document_that_does_not_fit_lifts_the_block_and_can_be_resumed(cli, live, app, moments):
    moments.once("before", "/_block/write", lambda: live.request("PUT", "/orders/_doc/big", {"price": 2**40}))

    result = cli("index", "migrate", "orders", "--field", "price=integer", "--yes")

    assert result.code == 1 and "big" in said(result)
    live.request("DELETE", "/orders/_doc/big")
    assert_untouched(live, app)
    assert cli("resume", "--yes").code == 0
    assert behind(live) == ["orders-v2"] and app.found() == app.documents


def test_two_documents_with_one_id_are_never_made_one(cli, live, app):
    for routing in "abcd":
        live.request("PUT", f"/orders/_doc/twin?routing={routing}", {"price": 1})
    live.request("POST", "/orders/_refresh")
    assert live.get("/orders/_count?q=_id:twin")["count"] == 2

    result = cli(*MIGRATE, "--shards", "1")

    assert result.code == 1 and "twin" in said(result)
    assert behind(live) == ["orders-v1"] and leftovers(live, "orders-v1") == []


def test_it_gives_up_at_the_longest_pause(cli, live, app):
    result = cli(*MIGRATE, "--max-pause", "0.001s", "--json")

    assert result.code == 1 and "--max-pause" in json.dumps(result.json["steps"])
    assert_untouched(live, app)
    assert cli("undo", "--yes").code == 0 and own_indices(live) == ["orders-v1"]


@pytest.mark.parametrize("lifted_before", ["/_refresh", "/_settings"])
def test_a_write_that_slips_past_the_block_keeps_the_aliases(cli, live, app, moments, lifted_before):
    def meddle():
        live.request("PUT", "/orders-v1/_settings", {"index.blocks.write": None})
        live.request("PUT", "/orders/_doc/late", {"price": 1})
        app.documents["late"] = {"price": 1}
        live.request("PUT", "/orders-v1/_block/write")

    moments.once("after", "/_block/write", lambda: moments.once("before", lifted_before, meddle))

    assert cli(*MIGRATE).code == 1
    assert_untouched(live, app)


def test_a_copy_that_was_put_to_use_by_hand_is_neither_overwritten_nor_deleted(cli, live, app, moments):
    moments.kill_at("before", "/_block/write")
    with pytest.raises(Killed):
        cli(*MIGRATE)
    assert cli("alias", "set", "orders", "orders-v2", "--move", "--yes").code == 0
    live.request("PUT", "/orders/_doc/mine", {"price": 1})
    id = next(one["id"] for one in cli("history", "--json").json if one["operation"] == "index migrate")

    assert cli("resume", id, "--yes").code == 1 and cli("undo", id, "--yes").code == 3
    assert live.get("/orders/_doc/mine")["found"]


def test_undo_goes_back_only_while_the_new_index_has_taken_no_write(cli, live, app):
    assert cli(*MIGRATE).code == 0
    assert cli("undo", "--yes").code == 0
    assert own_indices(live) == ["orders-v1"]
    assert_untouched(live, app)

    assert cli(*MIGRATE).code == 0
    live.request("DELETE", "/orders/_doc/d299")
    refused = cli("undo", "--yes")

    assert refused.code == 3 and "migrate again" in said(refused)
    assert behind(live) == ["orders-v2"] and leftovers(live, "orders-v2") == []


def test_a_write_just_before_an_undo_is_not_left_behind(cli, live, app, moments):
    assert cli(*MIGRATE).code == 0
    moments.act = lambda *_: app.write()

    assert cli("undo", "--yes").code == 1
    assert behind(live) == ["orders-v2"] and app.write() and app.found() == app.documents


def test_an_index_with_no_alias_becomes_one(cli, live, hosts, moments):
    app = Application(live, "plain").fill(50)
    line = ("index", "migrate", "plain", "--field", "price=double")
    assert cli(*line, "--dry-run", "--json").json["risk"] == "destructive"
    moments.act = lambda *_: app.write()

    assert cli(*line, "--yes").code == 0
    assert own_indices(live) == ["plain-v2"] and app.found() == app.documents
    assert cli("undo", "--yes").code == 3 and own_indices(live) == ["plain-v2"]


def test_an_index_on_the_keep_list_does_not_become_an_alias(cli, live, hosts):
    hosts('keep = ["plain"]')
    live.create_index("plain", docs=1)

    assert cli("index", "migrate", "plain", "--field", "n=double", "--yes").code == 3
    assert own_indices(live) == ["plain"]


@pytest.mark.needs("ingest")
def test_no_document_passes_a_pipeline_twice(cli, live, app, moments):
    live.request("PUT", "/_ingest/pipeline/p", {"processors": [{"append": {"field": "seen", "value": "x"}}]})
    live.request("PUT", "/orders-v1/_settings", {"index.final_pipeline": "p"})
    moments.kill_at("after", "/orders-v2/_settings")
    with pytest.raises(Killed):
        cli(*MIGRATE)
    moments.once("after", "/orders-v1/_settings", lambda: live.request("PUT", "/orders/_doc/x", {}))

    assert cli("resume", "--yes").code == 0
    live.request("PUT", "/orders/_doc/y", {})
    assert [live.get(f"/orders/_doc/{id}")["_source"] for id in "xy"] == [{"seen": ["x"]}] * 2


@pytest.mark.parametrize("path", ["/_reindex$", "wait_for_completion", "/_delete_by_query", "/_aliases"])
@pytest.mark.parametrize("forward", [True, False])
def test_a_lost_reply_loses_no_write(cli, live, app, proxy, moments, path, forward):
    moments.act = lambda *_: app.write()
    proxy.fault("drop", method="POST", path=path, forward=forward, times=1)

    assert cli(*MIGRATE).code == 0 or cli("resume", "--yes").code == 0
    assert behind(live) == ["orders-v2"] and app.found() == app.documents


def template(live, **body):
    live.request("PUT", "/_index_template/orders", {"index_patterns": ["orders-*"], "template": body})


@pytest.mark.parametrize("member", [{}, {"is_hidden": True}])
def test_a_template_that_names_the_alias_holds_up_no_write(cli, live, app, moments, member):
    live.request(
        "POST", "/_aliases", {"actions": [{"add": {"index": "orders-v1", "alias": "orders", **member}}]}
    )
    template(live, aliases={"orders": member})
    moments.act = lambda *_: app.write()

    assert cli(*MIGRATE).code == 0
    assert "refused with 400" not in app.counts and app.found() == app.documents
    assert live.get("/_alias/orders") == {"orders-v2": {"aliases": {"orders": member}}}


@pytest.mark.parametrize("killed", [True, False])
def test_undo_leaves_an_alias_that_a_template_names_as_it_was(cli, live, app, moments, killed):
    live.request("PUT", "/orders-v1/_alias/orders")
    template(live, aliases={"orders": {}})
    if killed:
        moments.kill_at("after", "/orders-v2?")
    with suppress(Killed):
        cli(*MIGRATE)
    assert not killed or app.write()

    assert cli("undo", "--yes").code == 0
    assert live.get("/orders-v*/_alias") == {"orders-v1": {"aliases": {"orders": {}}}}
    assert_untouched(live, app)


def test_the_plan_names_a_template_that_has_the_old_type(cli, live, app):
    template(live, mappings={"properties": {"price": {"type": "long"}, "note": {"type": "text"}}})

    assert "Template orders has another type for price, which" in said(cli(*MIGRATE, "--dry-run"))


@pytest.mark.parametrize("change", [("--field", "price=double"), ("--shards", "1", "--copy")])
def test_no_finding_asks_to_migrate_or_unblock_the_old_index(cli, live, hosts, change):
    live.create_index("orders-v1", settings={"number_of_shards": 20 if "--copy" in change else 1})
    live.request("PUT", "/orders-v1/_alias/orders")
    Application(live, "orders").fill(30)
    assert "index migrate orders-v1" in said(cli("health", "report"))

    assert cli("index", "migrate", "orders", *change, "--yes").code == 0
    assert "orders-v1" not in json.dumps(cli("health", "report", "--json").json["findings"])


def test_the_sample_is_not_copied_twice(cli, live, app):
    result = cli(*MIGRATE)

    assert "Left for you to delete, with writes blocked: orders-v1." in said(result)
    assert live.get("/orders-v2/_stats/indexing")["_all"]["primaries"]["indexing"]["index_total"] == 300


def test_big_documents_are_copied_a_few_at_a_time(cli, live, app, proxy, monkeypatch):
    monkeypatch.setattr(making, "BATCH_BYTES", 2000)
    live.request("POST", "/orders/_refresh")

    assert cli(*MIGRATE).code == 0 and app.found() == app.documents
    bodies = [one.body for one in proxy.writes if "_reindex" in one.path]
    assert max(max(body["source"]["size"], body.get("max_docs", 0)) for body in bodies) < 300


def test_a_second_run_points_to_the_unfinished_first(cli, live, app):
    first = cli(*MIGRATE, "--rate", "100", "--no-wait", "--json").json
    second = cli(*MIGRATE)

    assert "the skipped steps do not happen" in first["hint"]
    assert second.code == 3 and f"eskit resume {first['id']}" in said(second)
    assert cli("undo", "--yes").code == 0 and cli(*MIGRATE, "--dry-run").code == 0


def test_a_pause_of_nothing_is_refused(cli, live, app, proxy):
    assert cli(*MIGRATE, "--max-pause", "0s").code == 2 and not proxy.writes
