"""Reindexing and merging: whatever fails, no document is lost and no success is claimed."""

import json
import re
import signal
from collections import Counter

import pytest

from eskit.agent.tools.toolbox import Person, Toolbox, ToolCall
from eskit.changes import waiting
from eskit.config.loading import load_config
from tests.support.invocations import change

INVOCATION = change("{orders} {new}", needs=["reindex"])
SWAP = ("index", "reindex", "old", "new", "--swap-alias", "orders", "--yes")
KEYWORD = {"properties": {"n": {"type": "keyword"}}}
WRITES = [("PUT", r"^/new\?"), ("POST", "/_refresh"), ("POST", "/_reindex"), ("POST", "/_aliases")]
pytestmark = pytest.mark.needs("reindex")


@pytest.fixture(autouse=True)
def orders(live, hosts, monkeypatch):
    monkeypatch.setattr(waiting, "GRACE_SECONDS", 0.3)
    live.create_index("old", docs=40, settings={"number_of_shards": 2, "refresh_interval": -1})
    live.request("PUT", "/old/_alias/orders", {"is_write_index": True})


def documents(live, index):
    return {hit["_id"]: hit["_source"] for hit in live.get(f"/{index}/_search?size=1000")["hits"]["hits"]}


def behind(live):
    return list(live.get("/_alias/orders"))


def settings_of(live, index):
    return live.get(f"/{index}/_settings?flat_settings=true")[index]["settings"]


def start_slowly(cli, rate=2):
    started = cli(*SWAP, "--rate", rate, "--no-wait")
    assert started.code == 0 and "eskit resume" in started.err
    return re.search(r"Task (\S+) is running", started.out)[1]


def hurry(live, task):
    live.status("POST", f"/_reindex/{task}/_rethrottle?requests_per_second=-1")


def test_the_copy_matches_document_for_document_and_takes_the_alias(cli, live):
    live.request("PUT", "/old/_mapping", {"properties": {"parts": {"type": "nested"}}})
    live.request("PUT", "/old/_doc/unrefreshed", {"parts": [{"a": 1}, {"a": 2}]})
    live.request("PUT", "/old/_settings", {"index.blocks.write": True})

    result = cli(*SWAP)

    assert result.code == 0 and "Both have 41 documents" in result.out
    assert documents(live, "new") == documents(live, "old")
    assert live.get("/_alias/orders") == {"new": {"aliases": {"orders": {"is_write_index": True}}}}
    assert live.get("/new/_mapping")["new"] == live.get("/old/_mapping")["old"]
    carried = settings_of(live, "new")
    assert carried["index.number_of_shards"] == "2" and "index.blocks.write" not in carried


def test_analysis_settings_that_look_like_secrets_are_copied_whole(cli, live):
    analysis = {"analysis.tokenizer.short": {"type": "standard", "max_token_length": 5}}
    live.create_index("texts", docs=1, settings=analysis)

    assert cli("index", "reindex", "texts", "new", "--setting", "number_of_shards=3", "--yes").code == 0

    carried = settings_of(live, "new")
    assert carried["index.analysis.tokenizer.short.max_token_length"] == "5"
    assert carried["index.number_of_shards"] == "3"


@pytest.mark.parametrize("form", [KEYWORD, {"mappings": KEYWORD}, {"other": {"mappings": KEYWORD}}])
def test_a_mapping_file_in_any_form_as_windows_saves_it(cli, live, tmp_path, form):
    file = tmp_path / "mapping.json"
    file.write_text(json.dumps(form, indent=2), encoding="utf-8-sig", newline="\r\n")

    assert cli(*SWAP, "--mapping", file).code == 0
    assert live.get("/new/_mapping")["new"]["mappings"] == KEYWORD


@pytest.mark.parametrize("value, cause", [("oops", "line 3"), ("NaN", "has NaN"), ('1, "n": 2', "twice")])
def test_a_faulty_mapping_file_is_refused_with_its_cause(cli, proxy, tmp_path, value, cause):
    (tmp_path / "m.json").write_text('{\n"properties": {\n"n": ' + value + "}}")

    result = cli(*SWAP, "--mapping", tmp_path / "m.json")

    assert result.code == 2 and cause in result.err and not proxy.writes


def test_a_model_is_never_offered_the_file_argument(hosts, proxy):
    hosts('[ai]\nallow = ["index reindex"]')
    box = Toolbox(load_config(None), Person(approve=pytest.fail))

    result = box.call(ToolCall("1", "index_reindex", {"source": "old", "dest": "new", "mapping": "m.json"}))

    assert set(box.definitions[0]["input_schema"]["properties"]) & {"dest", "mapping"} == {"dest"}
    assert result.is_error and not proxy.requests


@pytest.mark.parametrize("kept", [{"enabled": False}, {"excludes": ["body"]}, {"includes": ["n"]}])
def test_a_source_that_cannot_be_read_back_whole_is_refused(cli, live, proxy, kept):
    live.request("PUT", "/thin", {"mappings": {"_source": kept}})

    result = cli("index", "reindex", "thin", "new", "--yes")

    assert result.code == 3 and "_source" in result.err and not proxy.writes


def test_an_existing_destination_is_refused(cli, live, proxy):
    live.create_index("new")

    assert cli(*SWAP).code == 3 and not proxy.writes


@pytest.mark.needs("reindex", "ingest")
def test_pipelines_and_templates_leave_the_documents_and_aliases_alone(cli, live):
    live.request("PUT", "/_ingest/pipeline/stamp", {"processors": [{"set": {"field": "again", "value": 1}}]})
    live.request("PUT", "/old/_settings", {"index.default_pipeline": "stamp"})
    template = {"settings": {"final_pipeline": "stamp"}, "aliases": {"everything": {}, "{index}-view": {}}}
    live.request("PUT", "/_index_template/news", {"index_patterns": ["new*"], "template": template})

    result = cli(*SWAP)

    assert result.code == 0 and "everything" in result.err
    assert documents(live, "new") == documents(live, "old")
    assert list(live.get("/new/_alias")["new"]["aliases"]) == ["orders"]
    assert {settings_of(live, "new")[f"index.{kind}_pipeline"] for kind in ("default", "final")} == {"stamp"}


def test_a_rejected_document_fails_the_job_with_its_reason(cli, live, tmp_path):
    live.request("PUT", "/old/_doc/big", {"n": 70000})
    (tmp_path / "m.json").write_text('{"properties": {"n": {"type": "byte"}}}')

    result = cli(*SWAP, "--mapping", tmp_path / "m.json")

    assert result.code == 1 and "Document big" in result.err and "out of range" in result.err
    assert behind(live) == ["old"]
    assert cli("undo", "--yes").code == 0 and "new" not in live.index_names()


def test_an_update_during_the_copy_keeps_the_alias_where_it_is(cli, live):
    task = start_slowly(cli)
    live.request("PUT", f"/old/_doc/{next(iter(documents(live, 'old')))}", {"n": -1})
    hurry(live, task)

    result = cli("resume", "--yes")

    assert result.code == 1 and "took 1 write" in result.err and behind(live) == ["old"]


def test_a_write_after_the_comparison_still_stops_the_swap(cli, live, proxy, monkeypatch):
    from eskit.commands.index.reindex import conditions

    compare = conditions.complete

    def compare_then_write(*args, **kwargs):
        verdict = compare(*args, **kwargs)
        live.request("PUT", "/orders/_doc/late", {"n": 1})
        return verdict

    monkeypatch.setattr(conditions, "complete", compare_then_write)

    assert cli(*SWAP).code == 1 and behind(live) == ["old"]


def test_a_cancelled_copy_is_a_failure(cli, live):
    assert cli("task", "cancel", start_slowly(cli), "--yes").code == 0

    result = cli("resume", "--yes")

    assert result.code == 1 and "cancelled" in result.err and behind(live) == ["old"]


@pytest.mark.parametrize("method, path", WRITES)
@pytest.mark.parametrize("kind, forward", [(403, False), ("drop", False), ("drop", True)])
def test_a_failure_at_any_step_loses_nothing(cli, live, proxy, method, path, kind, forward):
    before = documents(live, "old")
    fault = proxy.fault(kind, method, path, forward=forward)

    result = cli(*SWAP)

    assert fault.hits == 1 and max(Counter(write.path for write in proxy.writes).values()) == 1
    assert documents(live, "old") == documents(live, "orders") == before
    assert (result.code == 0) == (behind(live) == ["new"]) == (forward and path != "/_refresh")


@pytest.mark.parametrize("path", ["/_tasks", "/new/_count", "/old/_stats"])
def test_a_result_that_cannot_be_read_is_no_success_and_can_be_resumed(cli, live, proxy, path):
    proxy.fault(403, "GET", path, after=2 if path == "/old/_stats" else 0)

    assert cli(*SWAP).code == 1 and behind(live) == ["old"]
    proxy.heal()
    assert cli("resume", "--yes").code == 0 and behind(live) == ["new"]


@pytest.mark.parametrize("then", ["resume", "undo"])
@pytest.mark.parametrize("reply_lost", [False, True])
def test_a_killed_job_is_finished_or_rolled_back(cli, live, proxy, terminal, then, reply_lost):
    if reply_lost:
        proxy.fault("drop", "POST", "/_reindex", forward=True)
    job = terminal(*SWAP, "--rate", 4, columns=200)
    job.expect(r"Task (\S+) is running")
    job.kill(signal.SIGKILL)
    job.finish()
    if then == "resume":
        hurry(live, cli("task", "list", "--action", "reindex", "--json").json[0]["id"])

    result = cli(then, "--yes")

    assert result.code == 0, result.err
    assert len(documents(live, "old")) == 40 and documents(live, "orders") == documents(live, "old")
    assert behind(live) == ["new" if then == "resume" else "old"]
    assert ("new" in live.index_names()) == (then == "resume")
    assert max(Counter((write.method, write.path) for write in proxy.writes).values()) == 1


def test_ctrl_c_names_the_task_and_the_way_back(cli, terminal):
    job = terminal(*SWAP, "--rate", 2, columns=200)
    job.expect("is running")
    job.sendintr()

    assert job.finish() == 130 and "eskit resume" in job.text
    assert cli("task", "cancel", re.search(r"It is task (\S+):", job.text)[1], "--yes").code == 0


def test_undo_moves_the_alias_back_and_removes_the_copy(cli, live):
    cli(*SWAP)

    assert cli("undo", "--yes").code == 0
    assert behind(live) == ["old"] and "new" not in live.index_names()


@pytest.mark.parametrize(
    "method, path, body", [("PUT", "/orders/_doc/later", {"n": 1}), ("DELETE", "/old", None)]
)
def test_undo_keeps_a_copy_that_has_what_the_source_lacks(cli, live, method, path, body):
    cli(*SWAP)
    live.request(method, path, body)

    assert cli("undo", "--yes").code == 3 and behind(live) == ["new"]


def test_undo_keeps_a_copy_that_was_put_behind_an_alias(cli, live):
    cli("index", "reindex", "old", "new", "--yes")
    live.request("PUT", "/new/_alias/reports")

    assert cli("undo", "--yes").code == 1 and "new" in live.index_names()


@pytest.mark.parametrize("forward, code, segments", [(None, 0, 1), (True, 0, 1), (False, 1, 3)])
def test_a_merge_is_judged_by_the_segments(cli, live, proxy, forward, code, segments):
    live.create_index("logs")
    for n in range(3):
        live.request("POST", "/logs/_doc?refresh=true", {"n": n})
    if forward is not None:
        proxy.fault("drop", "POST", "/_forcemerge", forward=forward)

    assert cli("index", "forcemerge", "logs", "--yes").code == code
    assert len(live.get("/_cat/segments/logs?format=json")) == segments
    assert ("Nothing to do" in cli("index", "forcemerge", "logs", "--dry-run").out) == (code == 0)


def test_a_write_index_is_not_merged(cli, proxy):
    assert cli("index", "forcemerge", "old", "--yes").code == 3 and not proxy.writes
