"""ILM, SLM, ISM and their kin.

Indices and snapshots are real. The lifecycle replies are constructed from the specifications, except where a
test reads a recorded one.
"""

import json
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from eskit.cluster.model.indices import Alias
from eskit.cluster.model.managed import ManagedIndices
from eskit.health.checks import lifecycle
from tests.support.invocations import Invocation, lifecycle_replies
from tests.support.pretender import Pretender

INVOCATION = Invocation("", lifecycle_replies)
DELETE = {"delete": {"min_age": "30d", "actions": {"delete": {}}}}
ROLLOVER = {"hot": {"actions": {"rollover": {"max_age": "1d"}}}}
ILM_POLICIES = {
    name: {"policy": {"phases": phases}}
    for name, phases in {"month": DELETE, "rolling": ROLLOVER | DELETE, "forever": ROLLOVER}.items()
}


def ago(days):
    return int((time.time() - days * 86400) * 1000)


def days_left(row):
    left = row["expires_at"] and datetime.fromisoformat(row["expires_at"]) - datetime.now(UTC)
    return None if left is None else round(left / timedelta(days=1))


@pytest.fixture
def proxy(live):
    with Pretender(live) as running:
        yield running


@pytest.fixture
def elastic(proxy, hosts):
    proxy.replies = {
        "/": {"cluster_name": "c", "cluster_uuid": "u", "version": {"number": "8.19.4"}},
        "/_data_stream": {"data_streams": []},
        "/_ilm/status": {"operation_mode": "RUNNING"},
        "/_ilm/policy": ILM_POLICIES,
        "/*/_ilm/explain": {"indices": {}},
        "/_slm/status": {"operation_mode": "RUNNING"},
        "/_slm/policy": {},
    }
    return proxy


def ilm(policy, age, where="hot/complete/complete", error=None):
    phase, action, step = where.split("/")
    entry = {
        "managed": True,
        "policy": policy,
        "lifecycle_date_millis": ago(age),
        "phase_time_millis": ago(0),
    }
    entry |= {"phase": phase, "action": action, "step": step}
    return entry | ({"step": "ERROR", "failed_step": step, "step_info": {"reason": error}} if error else {})


def findings(cli, id):
    return [found for found in cli("health", "report", "--json").json["findings"] if found["id"] == id]


def snapshot(live, name, **body):
    live.request("PUT", f"/_snapshot/r/{name}?wait_for_completion=true", body)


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


def test_a_stopped_ilm_is_started_only_by_someone_who_saw_what_is_due(elastic, cli):
    elastic.manage({"overdue": ilm("month", 31), "young": ilm("month", 1)})
    elastic.replies["/_ilm/status"] = {"operation_mode": "STOPPED"}
    elastic.effects["/_ilm/start"] = {"/_ilm/status": {"operation_mode": "RUNNING"}}

    (found,) = findings(cli, "lifecycle.stopped")
    assert found["fix"] == ["eskit lifecycle start --host test"] and not found["automatic"]
    plan = cli("lifecycle", "start", "--dry-run", "--json").json
    assert plan["risk"] == "destructive"
    assert "No backup is known of overdue." in str(plan) and "young" not in str(plan)
    assert cli("lifecycle", "start", "--yes").code == 0
    assert findings(cli, "lifecycle.stopped") == []


def test_errors_are_grouped_by_cause_and_a_retry_that_deletes_is_never_unattended(elastic, cli):
    shrink = {name: ilm("month", 9, "warm/shrink/shrink", f"[{name}] has no room") for name in ("a", "b")}
    doomed = {
        "doomed": ilm("month", 40, "delete/delete/delete", "blocked"),
        "overdue": ilm("month", 40, "warm/forcemerge/forcemerge", "disk full"),
    }
    orphan = {"managed": True, "policy": "gone", "step_info": {"reason": "policy [gone] does not exist"}}
    elastic.manage(shrink | doomed | {"orphan": orphan})
    elastic.effects["/a,b/_ilm/retry"] = {"/*/_ilm/explain": {"indices": doomed}}

    stuck = {tuple(found["resources"]): found for found in findings(cli, "lifecycle.error")}
    assert list(stuck) == [("a", "b"), ("doomed",), ("overdue",)] and not stuck["doomed",]["automatic"]
    assert "has no room" in stuck["a", "b"]["cause"]
    assert "index.lifecycle.name = gone" in findings(cli, "lifecycle.missing-policy")[0]["cause"]
    assert len(cli("lifecycle", "explain", "--errors", "--json").json) == 5

    cli("health", "fix", "lifecycle.error", "--yes")
    assert [request.path for request in elastic.writes] == ["/a,b/_ilm/retry"]


def test_a_retry_that_leaves_the_error_is_no_success(elastic, cli, monkeypatch):
    monkeypatch.setattr("eskit.changes.waiting.GRACE_SECONDS", 0)
    elastic.manage({"a": ilm("month", 9, "warm/shrink/shrink", "no room")})
    elastic.effects["/a/_ilm/retry"] = {}

    result = cli("lifecycle", "retry", "a", "--yes", "--json")

    assert result.code == 1 and "Still in error" in result.out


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


def test_a_stream_whose_explanation_is_refused_keeps_its_dates_and_is_unknown(elastic, live, cli):
    elastic.manage({"a": ilm("month", 25)})
    for name in ("s-000001", "s-000002"):
        live.create_index(name)
    backing = [{"index_name": f"s-00000{n}", "managed_by": "Data stream lifecycle"} for n in (1, 2)]
    stream = {"name": "s", "indices": backing, "lifecycle": {"data_retention": "3d"}}
    elastic.replies["/_data_stream"] = {"data_streams": [stream]}
    elastic.fault(403, path="/_lifecycle/explain", times=None)

    explained = cli("lifecycle", "explain", "--json")

    assert explained.code == 1
    assert [(row["failed"], days_left(row)) for row in explained.json] == [
        (False, 5),
        (None, 3),
        (None, None),
    ]
    assert "stream lifecycle errors" in findings(cli, "check.unknown")[0]["resources"]


def test_a_retry_is_done_once_the_step_runs_again(elastic, cli):
    elastic.manage({"a": ilm("month", 9, "warm/shrink/shrink", "no room")})
    again = ilm("month", 9, "warm/shrink/shrink")
    again |= {"failed_step_retry_count": 4, "previous_step_info": {"reason": "no room"}}
    elastic.effects["/a/_ilm/retry"] = {"/*/_ilm/explain": {"indices": {"a": again}}}

    assert cli("lifecycle", "retry", "a", "--yes", "--json").json["status"] == "done"


def test_a_frozen_index_has_the_size_of_its_data_set(elastic, cli):
    row = {
        "index": "partial-a",
        "status": "open",
        "docs.count": "9",
        "store.size": "0",
        "pri.store.size": "0",
    }
    elastic.replies["/_cat/indices"] = [row | {"dataset.size": "5000"}]

    assert cli("index", "list", "--json").json[0]["size_bytes"] == 5000
    assert any("dataset.size" in request.path for request in elastic.requests)


def slm(success=1, failure=3, **retention):
    details = '{"type":"snapshot_exception","reason":"bucket is gone","stack_trace":"at org.elasticsearch"}'
    return {
        "policy": {"repository": "r", "schedule": "0 30 1 * * ?", "retention": retention},
        "last_success": {"time": ago(success)},
        "last_failure": {"time": ago(failure), "details": details},
    }


def test_a_policy_is_failing_only_if_its_failure_is_the_later(elastic, live, cli):
    live.create_repo("r")
    elastic.replies["/_slm/policy"] = {"mended": slm(), "broken": slm(success=3, failure=1)}

    (found,) = findings(cli, "backups.policy-failing")
    assert found["cause"] == "The server says: bucket is gone."
    assert [row["status"] for row in cli("snapshot", "policies", "--json").json] == ["failing", "ok"]

    snapshot(live, "now")
    elastic.replies["/_slm/policy/broken/_execute"] = {"snapshot_name": "now"}
    assert cli(*found["fix"][0].split()[1:], "--yes").code == 0


@pytest.mark.parametrize(("most", "risk"), [(2, "modifying"), (1, "destructive")])
def test_starting_slm_is_destructive_if_retention_would_delete(elastic, live, cli, most, risk):
    live.create_repo("r")
    for name in ("first", "second"):
        snapshot(live, name, metadata={"policy": "nightly"})
    elastic.replies |= {
        "/_slm/policy": {"nightly": slm(max_count=most)},
        "/_slm/status": {"operation_mode": "STOPPED"},
    }
    elastic.effects["/_slm/start"] = {"/_slm/status": {"operation_mode": "RUNNING"}}

    assert findings(cli, "backups.policy-stopped")[0]["automatic"] == (risk == "modifying")
    assert cli("lifecycle", "start", "--snapshots", "--dry-run", "--json").json["risk"] == risk
    assert cli("lifecycle", "start", "--snapshots", "--yes").code == 0


def test_the_specifications_examples_and_a_recorded_explain_are_read(elastic, live, cli, reply):
    for path, file in {
        "/_ilm/policy": "spec/examples/ilm.get_lifecycle.1.json",
        "/_slm/policy": "spec/examples/slm.get_lifecycle.1.json",
        "/*/_ilm/explain": "elasticsearch_exporter/ilm_explain.6.6.0.json",
    }.items():
        elastic.replies[path] = json.loads(reply(file).read_text())

    shown = cli("lifecycle", "show", "my_policy", "--json").json
    assert (shown["deletes_after"], shown["indices"]) == ("30d", ["facebook"])
    assert cli("lifecycle", "explain", "--json").json[0]["expires_at"] == "2022-09-17T05:05:38Z"
    assert cli("snapshot", "policies", "--json").json[0]["repo"] == "my_repository"


def ism_policy(name, actions=(), **conditions):
    hot = {
        "name": "hot",
        "actions": actions,
        "transitions": [{"state_name": "end", "conditions": conditions}],
    }
    states = [hot, {"name": "end", "actions": [{"retry": {"count": 3}, "delete": {}}]}]
    hook = {"destination": {"slack": {"url": "https://hooks.example.com/services/hush"}}}
    return {"_id": name, "policy": {"default_state": "hot", "states": states, "error_notification": hook}}


def ism(name, **more):
    state = {"name": "hot", "start_time": ago(1)}
    return {"policy_id": name, "index_creation_date": ago(28), "state": state, **more}


@pytest.fixture
def plugin(proxy, hosts):
    rollover = [{"rollover": {}}]
    policies = [
        ism_policy("age", rollover, min_index_age="30d"),
        ism_policy("rolled", rollover, min_rollover_age="4d"),
        ism_policy("state", min_state_age="7d"),
        ism_policy("size", min_size="50gb"),
    ]
    proxy.replies = {
        "/": {"cluster_name": "c", "version": {"number": "3.5.0", "distribution": "opensearch"}},
        "/_plugins/_ism/policies": {"policies": policies},
        "/_plugins/_ism/explain": {"total_managed_indices": 0},
    }
    return proxy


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


def test_an_ism_retry_that_is_refused_inside_a_200_fails(plugin, cli):
    failed = ism(
        "age", action={"name": "rollover", "failed": True}, info={"message": "Missing rollover_alias"}
    )
    plugin.manage({"a": failed}, "/_plugins/_ism/explain")
    plugin.replies["/_plugins/_ism/retry/a"] = {"failed_indices": [{"index_name": "a", "reason": "blocked"}]}

    assert "Missing rollover_alias" in findings(cli, "lifecycle.error")[0]["cause"]
    result = cli("lifecycle", "retry", "a", "--yes", "--json")
    assert result.code == 1 and "a: blocked" in result.out


def test_an_ism_job_that_retries_or_is_disabled_is_reported(plugin, cli):
    step = {"name": "attempt_rollover", "step_status": "failed"}
    retried = ism(
        "age", action={"name": "rollover", "consumed_retries": 2}, step=step, info={"message": "No alias"}
    )
    plugin.manage({"a": retried, "b": ism("state", enabled=False)}, "/_plugins/_ism/explain")

    assert findings(cli, "lifecycle.error")[0]["cause"] == "Policy age: No alias. It was retried 2 times."
    assert findings(cli, "lifecycle.skipped")[0]["resources"] == ["b"]
    assert cli("lifecycle", "retry", "a", "--yes").code == 0 and plugin.writes == []


def test_ism_is_switched_on_by_removing_the_override(plugin, cli):
    key = "plugins.index_state_management.enabled"
    plugin.replies["/_cluster/settings"] = {"persistent": {key: "false"}, "transient": {}}

    assert f"{key} = false (persistent)" in findings(cli, "lifecycle.stopped")[0]["cause"]
    (step,) = cli("lifecycle", "start", "--dry-run", "--json").json["plan"]["steps"]
    assert step["request"]["body"] == {"persistent": {key: None}}


def test_snapshot_management_takes_its_last_success_from_the_repository(plugin, live, cli):
    live.create_repo("r")
    snapshot(live, "s", metadata={"sm_policy": "daily"})

    def policies(**enabled):
        common = {"snapshot_config": {"repository": "r"}}
        return {
            "policies": [
                {"sm_policy": {"name": name, "enabled": on, **common}} for name, on in enabled.items()
            ]
        }

    run = {
        "status": "FAILED",
        "end_time": ago(-1),
        "info": {"message": "Caught exception", "cause": "no space"},
    }
    runs = [{"name": "daily", "creation": {"latest_execution": run}}]
    plugin.replies["/_plugins/_sm/policies"] = policies(daily=True, weekly=False)
    plugin.replies["/_plugins/_sm/policies/*/_explain"] = {"policies": runs}
    plugin.effects["/_plugins/_sm/policies/weekly/_start"] = {"/_plugins/_sm/policies": policies(weekly=True)}

    daily, weekly = cli("snapshot", "policies", "--json").json
    assert (daily["status"], weekly["status"]) == ("failing", "stopped") and daily["last_success_at"]
    assert "no space" in findings(cli, "backups.policy-failing")[0]["cause"]
    assert cli("health", "fix", "backups.policy-stopped", "--yes").code == 0


def test_settings_alone_show_a_missing_alias_and_a_name_with_no_number():
    def rolling(alias, **more):
        return {"index.lifecycle.name": "p", "index.lifecycle.rollover_alias": alias, **more}

    done = rolling("former", **{"index.lifecycle.indexing_complete": "true"})
    settings = {"a-000001": rolling("a"), "plain": rolling("b"), "done-000001": done}
    aliases = {"b": Alias("b", {"plain": {}})}

    missing, unnumbered = lifecycle.rollover.function(
        aliases, settings, datetime.now(UTC), {}, [], ManagedIndices({})
    )

    assert (missing.severity, missing.resources) == ("warning", ["a-000001"])
    assert "plain, does not end in a dash and a number" in unnumbered.cause


def test_the_demo_host_answers_which_indices_expire_this_week(cli):
    rows = cli("index", "expiring", "--host", "demo", "--json").json

    assert [row["name"][-5:] for row in rows] == ["03.01", "03.01", "03.02", "03.02", "03.03", "03.03"]
    assert all(row["backed_up"] for row in rows)
    assert cli("lifecycle", "list", "--host", "demo", "--json").json[0]["index_count"] == 62
