import json
import re
import zipfile
from datetime import UTC, datetime

import pytest

from eskit.cluster.model.recoveries import parse_recoveries
from eskit.cluster.model.snapshots import parse_snapshot, read_deletions, read_progress, read_sizes
from eskit.cluster.readers.live import LiveReader
from eskit.commands.shared.snapshots.restoring import indices_restored, names_free
from eskit.commands.shared.snapshots.taking import snapshot_taken
from eskit.config.loading import load_config
from tests.support.backups import add_red_index, add_stream, damage, documents, take, throttle
from tests.support.invocations import change

INVOCATION = change("{backups}/{new} --index {orders}")


@pytest.fixture
def run(cli, repo):
    def invoke(line):
        result = cli("snapshot", *line.split())
        result.text = " ".join((result.out + result.err).split())
        return result

    return invoke


@pytest.fixture
def reader(repo):
    return LiveReader(load_config(None).host(None))


@pytest.mark.needs("data_streams")
def test_create_takes_all_that_is_not_hidden_by_name(run, live, proxy):
    add_stream(live)
    live.create_index("secret", settings={"hidden": True})
    live.create_index("shut", docs=1)
    live.request("POST", "/shut/_close?wait_for_active_shards=1")
    result = run("create b/all-{date}-{time} --yes")
    assert result.code == 0, result.text
    [(method, path, body, _)] = proxy.writes
    at = datetime.fromisoformat(body.pop("metadata")["planned_at"])
    assert (method, path) == ("PUT", f"/_snapshot/b/all-{at:%Y.%m.%d-%H%M%S}")
    assert body == {"indices": ["orders", "shut", "events"], "include_global_state": False, "partial": False}
    assert re.search(r"Left out, hidden[^:]*: secret\.", result.text)
    [taken] = live.get("/_snapshot/b/_all")["snapshots"]
    assert (taken["state"], taken["data_streams"], len(taken["indices"])) == ("SUCCESS", ["events"], 4)


@pytest.mark.parametrize(
    "options, names",
    [
        ("--index ev*", ["events"]),
        ("--index events --index o*", ["orders", "events"]),
        ("--exclude ev*", ["orders"]),
    ],
)
@pytest.mark.needs("data_streams")
def test_create_selects_streams_as_it_does_indices(run, live, options, names):
    add_stream(live)
    [step] = run(f"create b/s {options} --dry-run --json").json["plan"]["steps"]
    assert step["request"]["body"]["indices"] == names


@pytest.mark.parametrize(
    "line, code, said",
    [
        ("create s", 2, "REPO/NAME"),
        ("create b/Upper", 2, "lower case"),
        ("create b/x-{week}", 2, "placeholder"),
        ("create c/new", 1, "no repository named 'c'"),
        ("create b/s", 3, "already a snapshot"),
        ("create b/new --index nothing*", 1, "No index matches"),
        ("create b/new --index shop", 2, "is an alias"),
        ("delete b/_all", 1, "no snapshot named"),
        ("delete b/x*", 1, "No snapshot matches"),
        ("restore b/s --index nothing*", 1, "matches 'nothing*'"),
        ("restore b/s", 3, "already an index named orders"),
        ("restore b/s --prefix UP", 2, "lower case"),
    ],
)
def test_bad_input_sends_nothing(run, live, proxy, line, code, said):
    take(live)
    result = run(f"{line} --yes")
    assert (result.code, proxy.writes) == (code, [])
    assert said in result.text


def test_a_red_index_is_named_rather_than_skipped(run, live):
    add_red_index(live)
    assert "missing from broken" in run("create b/s --yes").text
    result = run("create b/s --exclude broken --yes")
    assert result.code == 0
    assert "Left out, by the filters: broken" in result.text


def test_a_partial_snapshot_fails_and_only_its_whole_indices_restore(run, live, reader):
    add_red_index(live)
    take(live, partial=True, metadata={"planned_at": "m"})
    verdict = snapshot_taken(reader, {"accepted": True}, "b", "s", "m", ["orders", "broken"])
    assert verdict.state == "failed"
    assert "PARTIAL" in verdict.detail
    assert "broken: primary shard is not allocated" in verdict.detail
    assert list(run("show b/s --json").json["failures"]) == ["broken"]
    assert run("restore b/s --prefix c- --yes").code == 3
    assert run("restore b/s --prefix c- --index orders --yes").code == 0


def test_a_running_snapshot_shows_progress_and_can_be_aborted(run, live, repo, reader):
    throttle(live, repo)
    assert run("create b/s --yes --no-wait --json").json["status"] == "running"
    mark = live.get("/_snapshot/b/s")["snapshots"][0]["metadata"]["planned_at"]
    verdict = snapshot_taken(reader, None, "b", "s", mark, ["orders"])
    assert (verdict.state, verdict.fraction < 1) == ("working", True)
    assert "0 of 1 shard done" in verdict.detail
    assert run("restore b/s --prefix c- --yes").code == 3
    assert run("delete b/s --yes").code == 0
    assert live.get("/_snapshot/b/_all")["snapshots"] == []


@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize("line", ["create b/new", "delete b/s", "restore b/s --prefix c-"])
def test_after_a_lost_reply_only_the_cluster_decides(run, live, proxy, line, arrives):
    take(live)
    proxy.fault("drop", {"c": "PUT", "d": "DELETE", "r": "POST"}[line[0]], "^/_snapshot", forward=arrives)
    result = run(f"{line} --yes --json")
    assert (result.code, result.json["status"]) == ((0, "done") if arrives else (1, "unknown"))
    assert len(proxy.writes) == 1


def test_other_work_of_the_same_name_is_not_taken_for_ours(live, reader):
    take(live)
    assert snapshot_taken(reader, None, "b", "s", datetime.now(UTC).isoformat(), ["orders"]).state == "failed"
    assert indices_restored(reader, None, "b/s", ["orders"]).state == "failed"
    live.request("POST", "/orders/_close")
    assert names_free(reader.again(), None, ["orders"]).state == "failed"
    live.request("POST", "/orders/_open")
    assert indices_restored(reader.again(), None, "b/s", ["orders"]).state == "unknown"


def test_list_is_newest_first_and_delete_names_a_last_backup(run, live, proxy):
    live.create_index("gone", docs=1)
    take(live, "a-1")
    live.request("DELETE", "/gone")
    take(live, "a-2")
    take(live, "keep")
    assert [row["snapshot"] for row in run("list --json").json] == ["b/keep", "b/a-2", "b/a-1"]
    assert [row["name"] for row in run("list b/a-* --index go* --json").json] == ["a-1"]
    result = run("delete b/a-* --yes")
    assert "lost for good: gone." in result.text
    assert [request[:2] for request in proxy.writes] == [("DELETE", f"/_snapshot/b/a-{n}") for n in (1, 2)]
    assert [row["name"] for row in run("list b --json").json] == ["keep"]


@pytest.mark.every_engine
def test_a_renamed_copy_matches_its_source_and_brings_nothing_else(run, live, proxy):
    take(live)
    live.request("PUT", "/_ingest/pipeline/newer", {"processors": []})
    assert run("restore b/s --index ord* --prefix $1- --yes").code == 0
    [(method, path, body, _)] = proxy.writes
    assert (method, path) == ("POST", "/_snapshot/b/s/_restore")
    assert "index.lifecycle.name" in body.pop("ignore_index_settings")
    assert body == {
        "indices": ["orders"],
        "include_aliases": False,
        "include_global_state": False,
        "partial": False,
        "rename_pattern": "(?s)(.+)",
        "rename_replacement": r"\$1-$1",
    }
    assert documents(live, "$1-orders") == documents(live, "orders")
    assert list(live.get("/_alias/shop")) == ["orders"]
    assert "newer" in live.get("/_ingest/pipeline")


def test_extras_come_only_when_asked(run, live):
    take(live)
    proposal = run("restore b/s --prefix c- --aliases --keep-lifecycle --global-state --dry-run --json").json
    body = proposal["plan"]["steps"][0]["request"]["body"]
    assert (body["include_aliases"], body["include_global_state"]) == (True, True)
    assert "ignore_index_settings" not in body
    assert proposal["risk"] == "destructive"


@pytest.mark.every_engine
def test_a_closed_index_is_not_overwritten_and_a_deleted_one_returns_with_its_alias(run, live):
    take(live)
    live.request("POST", "/orders/_close")
    assert run("restore b/s --yes").code == 3
    live.request("DELETE", "/orders")
    assert run("restore b/s --yes").code == 0
    assert len(documents(live, "shop")) == 20


@pytest.mark.needs("data_streams")
def test_a_stream_is_restored_whole_or_by_backing_index(run, live):
    add_stream(live)
    take(live)
    assert run("restore b/s --index events --yes").code == 3
    result = run("restore b/s --index ev* --prefix c- --yes")
    assert result.code == 0, result.text
    assert documents(live, "c-events") == documents(live, "events")
    result = run("restore b/s --index .ds-events-*1 --prefix d- --yes")
    assert result.code == 0, result.text


def test_a_restore_that_no_node_may_take_fails_with_the_rule(run, live):
    live.request("PUT", "/orders/_settings", {"index.routing.allocation.require._name": "nowhere"})
    take(live)
    result = run("restore b/s --prefix c- --yes")
    assert result.code == 1
    assert "nowhere" in result.text


def test_a_restore_from_damaged_files_fails_with_the_reason(run, live, repo):
    take(live)
    damage(repo)
    result = run("restore b/s --prefix c- --yes")
    assert result.code == 1
    assert "NoSuchFile" in result.text


def test_a_running_restore_is_not_reported_done(run, live, repo, reader):
    take(live)
    throttle(live, repo)
    assert run("restore b/s --prefix c- --yes --no-wait --json").json["status"] == "running"
    assert "0 of 1 primary shard started" in indices_restored(reader, None, "b/s", ["c-orders"]).detail


def test_a_restore_needs_room_below_the_watermark(run, live, proxy):
    take(live)
    full = {f"cluster.routing.allocation.disk.watermark.{mark}": "900tb" for mark in ("low", "high")}
    proxy.fault((200, {"transient": {}, "persistent": full}), "GET", "^/_cluster/settings")
    result = run("restore b/s --prefix c- --yes")
    assert (result.code, proxy.writes) == (3, [])
    assert "room for 0 B" in result.text


def test_recorded_snapshots_parse(reply):
    [entry] = json.loads(reply("eskit-demo/snapshots_DemoHost2_test_repo.json").read_text())["snapshots"]
    found = parse_snapshot("r", entry)
    assert (found.complete_indices, found.shards) == (("log-2026.05.13", "log-2026.05.12"), 2)


def test_recorded_status_and_recovery_parse(reply, proxy, reader):
    proxy.fault((200, reply("spec/examples/snapshot.status.1.json").read_text()), "GET", "_status")
    progress = read_progress(reader, "b", "s")
    assert (progress.done_shards, progress.copied_bytes) == (1, 5969)
    proxy.fault((200, {"snapshots": [{}]}), "GET", "index_details")  # so that the status is asked
    assert read_sizes(reader, "b", "s") == {"index_1": 6024}
    [found] = parse_recoveries(json.loads(reply("spec/examples/indices.recovery.1.json").read_text()))
    assert (found.source, round(found.fraction, 3)) == ("my_repository/my_snapshot", 0.871)


def test_backing_indices_are_told_by_elasticsearchs_names():
    names = [
        ".ds-logs-a-2026.01.02-000001",
        "partial-.ds-logs-a-2025.01.02-000002",
        ".ds-logs-000003",
        "logs-a",
    ]
    found = parse_snapshot(
        "r", {"snapshot": "s", "uuid": "u", "indices": names, "data_streams": ["logs", "logs-a"]}
    )
    assert found.stream_of == {names[0]: "logs-a", names[1]: "logs-a", names[2]: "logs"}


def test_elasticsearch_gives_sizes_cheaply_and_keeps_its_system_indices(run, live, proxy, reply):
    take(live)
    proxy.fault((200, reply("eskit-demo/root.json").read_text()), "GET", "^/$")
    # Constructed from the specification of `index_details`.
    details = {"snapshots": [{"index_details": {"orders": {"shard_count": 1, "size_in_bytes": 2048}}}]}
    proxy.fault((200, details), "GET", "index_details")
    proxy.fault((200, {"data_streams": []}), "GET", "^/_data_stream")
    plan = run("restore b/s --prefix c- --global-state --dry-run --json").json["plan"]
    assert plan["targets"][0]["note"] == "from orders, 2.0 KB"
    assert plan["steps"][0]["request"]["body"]["feature_states"] == ["none"]
    assert not [request for request in proxy.requests if "_status" in request.path]


def test_a_listing_pages_through_thousands(run, proxy, reply):
    proxy.fault((200, reply("eskit-demo/root.json").read_text()), "GET", "^/$")
    # Constructed from the specification: each page gives the `after` of the next, and the last gives none.
    for page in range(7):
        entries = [
            {"snapshot": f"s-{n}", "uuid": f"u{n}", "state": "SUCCESS", "start_time_in_millis": n + 1}
            for n in range(page * 500, page * 500 + 500)
        ]
        more = {"next": f"p+{page + 1}="} if page < 6 else {}
        proxy.fault(
            (200, {"snapshots": entries, **more}), "GET", f"after=p%2B{page}%3D$" if page else "size=500$"
        )
    assert [row["name"] for row in run("list b --json").json] == [f"s-{n}" for n in reversed(range(3500))]
    assert len([request for request in proxy.requests if "/_all" in request.path]) == 7


def test_repository_secrets_reach_neither_the_screen_nor_the_disk(eskit, live, repo, isolated):
    secrets = {"secret_key": "hunter2-a", "sas_token": "hunter2-b", "endpoint": "https://u:hunter2-c@store"}
    live.request("PUT", "/_snapshot/b", {"type": "fs", "settings": {"location": str(repo), **secrets}})
    assert str(live.get("/_snapshot")).count("hunter2") == 3
    lines = ["cache refresh", "repo list", "repo show b", "repo show b --cached", "health report"]
    lines += ["repo verify b --yes", "repo delete b --dry-run"]
    lines = [line + form for line in lines for form in ("", " --json")]
    for line in [*lines, "repo delete b --yes", "history --json"]:
        result = eskit(line)
        assert result.code == 0 and "hunter2" not in result.text, line
    written = [path.read_bytes() for path in isolated.rglob("*") if path.is_file()]
    with zipfile.ZipFile(next(isolated.rglob("test.zip"))) as cache:
        written += map(cache.read, cache.namelist())
    assert sum(b"secret_key" in text for text in written) >= 2  # the cache and the history
    assert not any(b"hunter2" in text for text in written)


@pytest.mark.parametrize("line", ["create b/new", "restore b/s --prefix c-", "verify b/s"])
def test_an_empty_selection_is_never_sent_as_everything(run, live, proxy, line):
    take(live)
    assert (run(f"{line} --exclude * --yes").code, proxy.writes) == (0, [])


def test_an_index_that_is_being_snapshotted_is_not_reported_deleted(eskit, live, repo):
    throttle(live, repo)
    live.request("PUT", "/_snapshot/b/s")
    result = eskit("index delete orders --yes")
    assert (result.code, live.index_names()) == (1, ["orders"])
    assert "being snapshotted" in result.text


def test_a_partial_snapshot_is_not_judged_by_its_status(run, live, proxy):
    add_red_index(live)
    take(live, partial=True)
    assert [row["state"] for row in run("list b --json").json] == ["PARTIAL"]
    assert not [request for request in proxy.requests if "_status" in request.path]
    assert "lacks shards of broken" in run("verify b/s --yes").text


def test_global_state_erases_newer_definitions_and_says_so_first(run, live):
    live.request("PUT", "/_ingest/pipeline/older", {"processors": []})
    take(live, "t")
    live.request("PUT", "/_ingest/pipeline/newer", {"processors": []})
    assert (
        "pipelines"
        in run("restore b/t --replace --global-state --dry-run --json").json["plan"]["steps"][3]["loses"]
    )
    assert run("restore b/t --replace --global-state --yes").code == 0
    assert list(live.get("/_ingest/pipeline")) == ["older"]


@pytest.mark.needs("data_streams")
def test_a_stream_restored_without_its_template_comes_with_a_warning(run, live):
    add_stream(live)
    take(live)
    live.request("DELETE", "/_data_stream/events")
    live.request("DELETE", "/_index_template/events")
    result = run("restore b/s --index events --yes")
    assert result.code == 0 and "needs a matching template" in result.text
    assert live.status("POST", "/events/_rollover") == 400


def test_the_list_of_deletions_is_read_as_the_server_nests_it(live, reader):
    take(live)
    live.request("DELETE", "/_snapshot/b/s")
    assert read_deletions(reader, "b") == set()
