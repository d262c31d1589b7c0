from dataclasses import replace
from datetime import timedelta

import pexpect
import pytest

from eskit.health import archive
from tests.support.invocations import local

INVOCATION = local("", lambda s: s.cli("index", "refresh", s.names["orders"], "--yes"))
REFRESH = "index.refresh_interval"


@pytest.fixture
def logs(live, hosts):
    live.create_index("logs", replicas=1)
    live.create_index("other", settings={REFRESH: "5s"})


def settings(server, index):
    return server.get(f"/{index}/_settings?flat_settings=true")[index]["settings"]


def test_history_tells_who_sent_what_over_which_values(cli, logs):
    cli("index", "set", "other", "--setting", "refresh_interval=9s", "--yes")
    cli("index", "set", "other", "--setting", "no_such_setting=1", "--yes")

    failed, done = cli("history", "--json").json

    assert (failed["outcome"], done["outcome"], done["host"], done["front_end"]) == (
        "failed",
        "done",
        "test",
        "cli",
    )
    assert done["steps"][0]["request"]["body"] == {REFRESH: "9s"} and done["steps"][0]["previous"] == {
        REFRESH: "5s"
    }
    assert done["user"] and "PUT /other/_settings" in cli("history", done["id"][-7:]).out


def test_history_takes_several_hosts_and_names_those_that_have_no_change(cli, logs):
    cli("index", "close", "other", "--yes")

    assert [change["host"] for change in cli("history", "--host", "prod,test", "--json").json] == ["test"]
    assert cli("history", "--host", "prod").err == "No change has been made through eskit on prod.\n"


def test_undo_gives_each_index_its_own_old_value_and_walks_back(cli, live, logs):
    cli("cluster", "set", "--setting", "cluster.max_shards_per_node=900", "--yes")
    cli("index", "set", "logs", "other", "--setting", "refresh_interval=9s", "--yes")
    cli("index", "close", "other", "--yes")

    assert [cli("undo", "--yes").code for _ in range(4)] == [0, 0, 0, 1]

    assert (settings(live, "logs").get(REFRESH), settings(live, "other")[REFRESH]) == (None, "5s")
    assert live.get("/_cluster/settings")["persistent"] == {}
    assert live.get("/other/_count")["count"] == 0


def test_undoing_a_fix_brings_the_replica_count_back(cli, live, logs):
    cli("health", "fix", "--yes")
    assert settings(live, "logs")["index.number_of_replicas"] == "0"

    assert cli("undo", "--yes").code == 0

    assert settings(live, "logs")["index.number_of_replicas"] == "1"


@pytest.mark.parametrize("meanwhile", ["another value", "another index"])
def test_undo_refuses_when_things_have_changed_since(cli, live, logs, proxy, meanwhile):
    cli("index", "set", "other", "--setting", "refresh_interval=9s", "--yes")
    if meanwhile == "another index":
        live.request("DELETE", "/other")
        live.create_index("other", settings={REFRESH: "9s"})
    else:
        live.request("PUT", "/other/_settings", {REFRESH: "2s"})
    proxy.clear()

    result = cli("undo", "--yes")

    assert result.code == 3 and "changed since" in result.err and proxy.writes == []


def test_undo_says_plainly_that_a_delete_is_final(cli, logs):
    cli("index", "delete", "other", "--yes")

    result = cli("undo", "--yes")

    assert result.code == 3 and "cannot be undone" in result.err


def test_undo_passes_the_gate(cli, logs, configure, proxy):
    change = cli("index", "close", "other", "--yes", "--json").json["id"]
    proxy.clear()

    assert cli("undo", change, stdin="y\n").code == 3
    assert cli("undo", change, "--host", "prod", "--yes").code == 2
    configure(f'[hosts.test]\nurl = "{proxy.url}"\nallow = ["index close"]\n')
    assert cli("undo", change, "--yes").code == 3
    assert proxy.writes == []


def test_a_change_killed_after_sending_is_checked_and_not_sent_again(cli, terminal, live, logs, proxy):
    stall = proxy.fault("stall", method="DELETE", forward=True, times=1)
    session = terminal("index", "delete", "other", "--yes")
    while not stall.hits or "other" in live.index_names():
        session.expect([r"(?!)", pexpect.TIMEOUT], timeout=0.05)
    assert "Another eskit" in cli("resume").err
    session.close(force=True)
    assert cli("history", "--json").json[0]["outcome"] in ("unfinished", "unknown")

    assert cli("resume").code == 0

    assert cli("history", "--json").json[0]["outcome"] == "done" and len(proxy.writes) == 1


def test_diff_shows_what_came_went_and_changed(cli, live, logs):
    assert "no earlier report" in cli("health", "diff").err
    cli("health", "report")
    live.request("DELETE", "/logs")
    live.create_index("new")
    live.request("PUT", "/other/_settings", {REFRESH: "2s"})
    live.request("PUT", "/_cluster/settings", {"transient": {"cluster.routing.allocation.enable": "none"}})

    diff = cli("health", "diff", "--json").json

    assert [f["id"] for f in diff["new_findings"]] == ["allocation.disabled"]
    assert [f["id"] for f in diff["cured_findings"]] == ["allocation.too-few-nodes"]
    assert (diff["indices_come"], diff["indices_gone"]) == (["new"], ["logs"])
    assert [tuple(change.values()) for change in diff["settings_changed"]] == [
        ("cluster.routing.allocation.enable", "cluster", None, "none"),
        (REFRESH, "other", "5s", "2s"),
    ]


def test_diff_counts_the_days_until_the_watermark(cli, logs):
    cli("health", "report")
    (path,) = archive.stored("test").values()
    kept = archive.load(path)
    ((node, disk),) = kept.disks.items()
    room = disk.free_bytes - disk.watermarks["low"]
    earlier = {node: replace(disk, free_bytes=disk.free_bytes + room)}
    archive.keep("test", replace(kept, captured_at=kept.captured_at - timedelta(days=4), disks=earlier))

    (growth,) = cli("health", "diff", "--since", "1d", "--json").json["disks"]

    assert growth["next_watermark"] == "low" and growth["days_left"] == pytest.approx(4, abs=0.5)


def test_kept_reports_are_bounded_and_still_reach_back(cli, logs):
    cli("health", "report")
    kept = archive.load(*archive.stored("test").values())

    for number in range(1, 300):
        archive.keep("test", replace(kept, captured_at=kept.captured_at + timedelta(minutes=10 * number)))

    times = list(archive.stored("test"))
    assert len(times) == archive.MOST_REPORTS
    assert any(timedelta(hours=24) <= times[-1] - time <= timedelta(hours=30) for time in times)
