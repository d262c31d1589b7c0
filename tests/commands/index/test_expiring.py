import re
import time

import pytest

from tests.support.invocations import Invocation, lifecycle_replies
from tests.support.lifecycles import ago, days_left, findings, ilm, ism, ism_policy, slm, snapshot

INVOCATION = Invocation("", lifecycle_replies)


@pytest.mark.needs("opensearch", "no_lifecycle")
def test_a_server_without_the_plugin_is_not_at_fault(hosts, live, proxy, cli):
    report = cli("health", "report", "--json").json
    expiring = cli("index", "expiring", "--json")

    assert {"lifecycle running", "lifecycle errors", "snapshot policies"} <= set(report["not_available"])
    assert not [found for found in report["findings"] if found["severity"] == "unknown"]
    assert (expiring.code, expiring.json) == (0, []) and "Nothing manages indices" in expiring.err
    assert not [request for request in proxy.requests if "_ilm" in request.path or "_slm" in request.path]


def test_expiring_gives_dates_and_backups_and_guesses_no_date_before_rollover(elastic, live, cli):
    entries = {"saved": ilm("month", 25), "reborn": ilm("month", 27), "later": ilm("month", 2)}
    elastic.manage(entries | {"kept": ilm("forever", 99), "head": ilm("rolling", 99, "hot/rollover/check")})
    live.create_repo("r")
    snapshot(live, "s", indices="saved,reborn")
    time.sleep(0.3)  # the clock behind a snapshot's dates ticks five times a second
    live.request("DELETE", "/reborn")
    live.create_index("reborn")
    cli("cache", "refresh")

    rows = cli("index", "expiring", "--within", "7d", "--cached", "--json").json

    assert [(row["name"], days_left(row), row["backed_up"]) for row in rows] == [
        ("reborn", 3, False),
        ("saved", 5, True),
        ("head", None, False),
    ]
    assert rows[2]["note"] == "not rolled over yet"
    elastic.fault(403, path="_snapshot")
    assert cli("index", "expiring", "saved", "--json").json[0]["backed_up"] is None


def test_a_stream_counts_its_effective_retention_from_rollover(elastic, cli):
    error = {"message": '{"type":"x","reason":"too many shards"}', "retry_count": 9}
    entries = {"old": {"rollover_date_millis": ago(5)}, "head": {"error": error}}
    elastic.manage(entries, "/*,.ds-*/_lifecycle/explain")
    backing = [{"index_name": name, "managed_by": "Data stream lifecycle"} for name in entries]
    kept = {"data_retention": "90d", "effective_retention": "7d"}
    elastic.replies["/_data_stream"] = {
        "data_streams": [{"name": "s", "indices": backing, "lifecycle": kept}]
    }
    elastic.replies["/_slm/policy"] = {"nightly": slm()}

    assert "too many shards" in findings(cli, "lifecycle.error")[0]["cause"]
    assert len([one for one in elastic.requests if re.search("_ilm|_slm|_lifecycle", one.path)]) == 5
    assert [days_left(row) for row in cli("index", "expiring", "s", "--json").json] == [2, None]
    assert cli("stream", "list", "--json").json[0]["lifecycle"] == "keep 7d"


def test_ism_counts_each_kind_of_age_from_its_own_start(plugin, live, cli):
    entries = {
        "aged": ism("age", rolled_over=True),
        "head": ism("age"),
        "r-1": ism("rolled", rolled_over=True),
        "stated": ism("state"),
        "sized": ism("size"),
        "pinned": ism("size", policy=ism_policy("size", min_index_age="29d")["policy"]),
    }
    plugin.manage(entries, "/_plugins/_ism/explain")
    live.request("PUT", "/r-1/_alias/r")
    live.request("POST", "/r/_rollover")

    rows = cli("index", "expiring", "--json").json

    assert {row["name"]: days_left(row) or row["note"] for row in rows} == {
        "pinned": 1,
        "aged": 2,
        "r-1": 4,
        "stated": 6,
        "head": "not rolled over yet",
        "sized": "depends on min_size",
    }
    shown = cli("lifecycle", "show", "age", "--json")
    assert shown.json["deletes_after"] == "min_index_age 30d" and "hush" not in shown.out


def test_the_demo_host_answers_which_indices_expire_this_week(cli):
    rows = cli("index", "expiring", "--host", "demo", "--json").json

    assert [row["name"][-5:] for row in rows] == ["03.01", "03.01", "03.02", "03.02", "03.03", "03.03"]
    assert all(row["backed_up"] for row in rows)
    assert cli("lifecycle", "list", "--host", "demo", "--json").json[0]["index_count"] == 62
