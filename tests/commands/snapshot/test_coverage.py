"""The three answers to "is it backed up?", and that everything which asks gets the same one."""

import time
from datetime import timedelta

import pytest

from eskit.base.units import from_millis
from eskit.cluster.inference import freshness, namesakes
from eskit.cluster.model import snapshots
from eskit.cluster.model.shard_writes import RECORD_BYTES
from tests.support.backups import take, tick
from tests.support.fake_model import call, say
from tests.support.invocations import Invocation

INVOCATION = Invocation()
WRITES = {
    "index": ("PUT", "/orders/_doc/new", {"n": 1}),
    "update": ("PUT", "/orders/_doc/known", {"n": 2}),
    "delete": ("DELETE", "/orders/_doc/known", None),
}


@pytest.fixture(params=["eskit", "another tool"])
def saved(request, eskit, live):
    live.request("PUT", "/orders/_doc/known", {"n": 1})
    time.sleep(0.25)  # the server dates snapshots by a clock that ticks every 200 ms
    if request.param == "eskit":
        assert eskit("snapshot create b/s --yes").code == 0
    else:
        take(live)
    return request.param


def answer(eskit, name="orders", more=""):
    [row] = eskit(f"snapshot coverage {name} --json {more}").json
    return row["backup"], row["backed_up"]


def restart(live):
    live.request("POST", "/orders/_close?wait_for_active_shards=1")
    live.request("POST", "/orders/_open?wait_for_active_shards=1")


@pytest.mark.every_engine
def test_an_untouched_index_is_unchanged(eskit, saved):
    assert answer(eskit) == ("unchanged", True)
    assert "backup b/s" in (plan := eskit("index delete orders --dry-run").text) and "unchanged since" in plan
    assert eskit("snapshot coverage --missing --json").json == []


@pytest.mark.every_engine
@pytest.mark.parametrize("write", WRITES)
def test_any_write_counts_before_and_after_a_flush(eskit, live, saved, write):
    live.request(*WRITES[write])

    assert answer(eskit) == ("written since", False)
    assert "WRITTEN SINCE" in eskit("index delete orders --dry-run").text
    live.request("POST", "/orders/_flush")
    assert answer(eskit) == ("written since", False)
    [missing] = eskit("snapshot coverage --missing --json").json
    assert (missing["snapshot"], missing["note"]) == ("b/s", "written since b/s")


@pytest.mark.parametrize("written", [False, True])
@pytest.mark.parametrize(
    "hide", [restart, lambda live: live.request("POST", "/orders/_forcemerge?max_num_segments=1")]
)
def test_after_a_merge_or_a_restart_only_eskits_own_record_can_tell(eskit, live, saved, hide, written):
    time.sleep(0.25)
    if written:
        live.request(*WRITES["update"])
    hide(live)

    known = ("written since", False) if written else ("unchanged", True)
    assert answer(eskit) == (known if saved == "eskit" else ("cannot tell", None))


def test_the_next_snapshot_settles_what_could_not_be_told(eskit, live):
    take(live)
    restart(live)
    assert answer(eskit) == ("cannot tell", None)
    assert "cannot tell whether written since" in eskit("index delete orders --dry-run").text
    time.sleep(1)
    take(live, "later")

    assert answer(eskit) == ("unchanged", True)


def test_a_translog_from_long_after_the_snapshot_shows_writes(eskit, live, monkeypatch):
    monkeypatch.setattr(freshness, "LONG_AFTER", freshness.SOON_AFTER / 6)
    take(live)
    time.sleep(1)
    live.request(*WRITES["update"])
    live.request("POST", "/orders/_forcemerge?max_num_segments=1")

    assert answer(eskit) == ("written since", False)


def test_an_index_that_was_closed_before_the_snapshot_is_unchanged(eskit, live):
    live.request("POST", "/orders/_close?wait_for_active_shards=1")
    take(live, indices="orders")

    assert answer(eskit) == ("unchanged", True)


def test_a_restored_index_is_unchanged_until_it_is_written(eskit, live, saved):
    live.request("DELETE", "/orders")
    assert eskit("snapshot restore b/s --yes").code == 0
    assert answer(eskit) == ("unchanged", True)
    live.request(*WRITES["delete"])
    live.request("POST", "/orders/_flush")

    assert answer(eskit) == ("written since", False)


def test_a_write_between_the_plan_and_the_yes_does_not_stop_the_snapshot(terminal, eskit, live):
    session = terminal("snapshot", "create", "b/s")
    session.expect(r"\[y/N\]")
    live.request(*WRITES["index"])
    session.sendline("y")

    assert session.finish() == 0
    assert answer(eskit) == ("unchanged", True)


def test_the_record_fits_the_servers_limit_however_many_indices(eskit, live):
    for number in range(85):
        live.request(
            "PUT", f"/many-{number}?wait_for_active_shards=0", {"settings": {"number_of_replicas": 0}}
        )
    live.get("/_cluster/health?wait_for_status=green")

    assert eskit("snapshot create b/s --yes").code == 0
    record = live.get("/_snapshot/b/s")["snapshots"][0]["metadata"]["writes"]
    assert RECORD_BYTES - 20 < len(record) <= RECORD_BYTES


@pytest.fixture
def misdated(eskit, live, monkeypatch):
    """`late`, and a snapshot that seems to have ended before it was made. The lag is stretched to an hour."""
    monkeypatch.setattr(namesakes, "CLOCK_LAG", timedelta(hours=1))
    monkeypatch.setattr(snapshots, "from_millis", lambda millis: from_millis(millis and millis - 1_800_000))
    live.create_index("late", docs=2)
    assert eskit("snapshot create b/s --yes").code == 0


def test_a_snapshot_dated_before_the_index_that_it_recorded_holds_that_index(eskit, misdated):
    assert answer(eskit, "late") == ("unchanged", True)
    assert "earlier index" not in eskit("snapshot delete b/s --dry-run").text
    assert "backups.uncovered" not in eskit("health report --json").out


def test_but_not_one_that_took_the_name_just_after(eskit, live, misdated):
    live.request("DELETE", "/late")
    live.create_index("late", docs=2)

    assert answer(eskit, "late") == ("none", False)
    assert "earlier index" in eskit("snapshot delete b/s --dry-run").text
    assert "backups.uncovered" in eskit("health report --json").out


def test_statistics_that_cannot_be_read_mean_cannot_tell(eskit, saved, proxy):
    proxy.fault(403, path="/_stats/")

    [row] = eskit("snapshot coverage --json").json
    assert (row["backup"], row["backed_up"], row["snapshot"]) == ("cannot tell", None, "b/s")
    assert "403" in row["note"]


def test_the_cache_and_the_model_get_the_same_answers(eskit, live, hosts, model):
    live.create_index("quiet", docs=2)
    take(live)
    live.request(*WRITES["index"])
    hosts(model.config)
    model.script(call("command_run", command="snapshot coverage", host="test"), say("Done."))
    assert eskit("cache refresh").code == 0

    assert answer(eskit, "quiet", "--cached") == ("unchanged", True)
    assert answer(eskit, "orders", "--cached") == ("written since", False)
    assert eskit("ai backups?").code == 0
    told = model.results()[0]["content"]
    assert (
        '"backup":"written since"' in told and '"backup":"unchanged"' in told and '"written_since":1' in told
    )


def test_an_index_that_was_made_again_is_uncovered(eskit, live):
    def uncovered():
        findings = eskit("health report --json").json["findings"]
        return [(one["severity"], one["resources"]) for one in findings if one["id"] == "backups.uncovered"]

    live.create_index("other", docs=1)
    take(live)
    assert uncovered() == []
    live.request("DELETE", "/orders")
    live.create_index("orders", docs=1)
    assert uncovered() == [("info", ["orders"])] and answer(eskit) == ("none", False)
    take(live, "narrow", indices="other")
    assert uncovered() == [("warning", ["orders"])]
    take(live, "whole")
    assert uncovered() == []


def clone(live, source="s", name="copy"):
    time.sleep(0.25)
    live.request("PUT", f"/_snapshot/b/{source}/_clone/{name}", {"indices": "orders"})


@pytest.mark.every_engine
def test_a_clone_does_not_make_old_data_current(eskit, live, saved):
    live.request(*WRITES["update"])
    live.request("POST", "/orders/_flush")
    clone(live)

    [row] = eskit("snapshot coverage --json").json
    assert (row["backup"], row["snapshot"]) == ("written since", "b/s")
    assert "b/s: it is the last" in eskit("snapshot prune b --keep-last 1 --dry-run").text
    live.request("DELETE", "/_snapshot/b/s")
    [row] = eskit("snapshot coverage --json").json
    assert (row["backup"], row["snapshot"]) == ("cannot tell", "b/copy") and "clone" in row["note"]


def test_a_snapshot_in_a_read_only_repository_may_be_another_clusters(eskit, live, repo, saved):
    live.request("PUT", "/_snapshot/b", {"type": "fs", "settings": {"location": str(repo), "readonly": True}})

    assert answer(eskit) == (("unchanged", True) if saved == "eskit" else ("cannot tell", None))


def test_another_clusters_snapshot_covers_nothing_here(eskit, live):
    live.create_index("other", docs=1)
    take(live, "ours", indices="other")
    take(live, "theirs", metadata={"taken_by": "eskit", "cluster": "another"})

    assert answer(eskit) == ("cannot tell", None)
    findings = eskit("health report --json").json["findings"]
    assert [one["resources"] for one in findings if one["id"] == "backups.uncovered"] == [["orders"]]
    assert "No other complete snapshot was found of: other" in eskit("snapshot delete b/ours --dry-run").text


def test_a_namesake_in_another_repository_is_not_the_snapshot_that_was_restored(eskit, live):
    live.create_repo("a")
    take(live, "nightly")
    live.request(*WRITES["index"])
    time.sleep(0.25)
    live.request("PUT", "/_snapshot/a/nightly?wait_for_completion=true")
    live.request("DELETE", "/orders")
    assert eskit("snapshot restore b/nightly --yes").code == 0

    assert answer(eskit) == ("cannot tell", None)


@pytest.mark.parametrize(
    ("then", "said"),
    [("written", "LACKS LATER WRITES"), ("deleted", "may lack later writes"), ("untouched", None)],
)
def test_deleting_the_newest_snapshot_says_what_the_next_one_lacks(eskit, live, then, said):
    assert eskit("snapshot create b/old --yes").code == 0
    if then != "untouched":
        live.request(*WRITES["index"])
    take(live, "new")
    if then == "deleted":
        live.request("DELETE", "/orders")

    plan = eskit("snapshot delete b/new --dry-run").text
    assert f"of orders goes. The next, b/old, {said}." in plan if said else "later writes" not in plan.lower()
    assert "The newest snapshot" not in eskit("snapshot delete b/old --dry-run").text


@pytest.mark.needs("data_streams")
def test_coverage_includes_streams_and_knows_a_namesake_from_a_backup(cli, backed_up):
    result = cli("snapshot", "coverage", "--json")

    rows = {row["stream"] or row["name"]: row["snapshot"] for row in result.json}
    assert rows == {"bare": None, "reborn": None, "events": "repo/first", "saved": "repo/first"}
    assert "reborn: repo/first holds an earlier index" in result.err and ".secret" in result.err


def test_an_unreadable_repository_makes_coverage_unknown_rather_than_none(cli, backed_up, proxy):
    proxy.fault(403, path="^/_snapshot/repo")

    assert {row["backed_up"] for row in cli("snapshot", "coverage", "--json").json} == {None}


def test_a_snapshot_from_before_a_restore_may_be_of_another_index(eskit, live):
    tick()
    take(live, "s1")
    live.request("DELETE", "/orders")
    live.create_index("orders")
    take(live, "s2")
    live.request("DELETE", "/orders")
    tick()
    assert eskit("snapshot restore b/s1 --yes").code == 0
    assert "may belong to another index" in eskit("index delete orders --dry-run").text
    assert eskit("snapshot coverage --json").json[0]["backed_up"] is None
    tick()
    take(live, "s3")
    assert eskit("snapshot coverage --json").json[0]["backed_up"] is True
