import re
from datetime import UTC, datetime

import pytest

from eskit.commands.shared.snapshots.restoring import indices_restored, names_free
from eskit.commands.shared.snapshots.taking import snapshot_taken
from tests.support.backups import add_red_index, add_stream, take
from tests.support.invocations import change

INVOCATION = change("{backups}/{new} --index {orders}")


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
