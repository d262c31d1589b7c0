"""Lifecycles in a bundle of Elasticsearch 9, which is constructed here in the shapes that the server's source gives."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.fake_model import call, say

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
GB = 1024**3
HISTORY = [".ds-ilm-history-7-2025.11.01-000001", ".ds-ilm-history-7-2025.12.04-000002"]
LOGS = ".ds-logs-2026.01.01-000001"
FAILURES = [".fs-logs-2026.01.01-000002", ".fs-logs-2026.02.01-000003"]
ERROR = {"type": "illegal_argument_exception", "reason": "rollover_alias [w] does not point to index [a]"}
NO_API = {"error": "no handler found for uri [/_ssl/certificates] and method [GET]"}
DAMAGE = [None, "{cut", "[]", {"error": {"reason": "no"}, "status": 403}]


def ago(days):
    return int((NOW - timedelta(days=days)).timestamp() * 1000)


def backing(names):
    return [{"index_name": name, "managed_by": "Data stream lifecycle"} for name in names]


class Bundle:
    def __init__(self, cli, folder):
        self.cli, self.folder = cli, folder
        month = {"phases": {"delete": {"min_age": "30d", "actions": {"delete": {}}}}}
        self.settings, self.shards, self.explained, self.streams = {}, [], {}, []
        self.files = {
            "manifest.json": {"collectionDate": NOW.isoformat()},
            "version.json": {"cluster_name": "c", "version": {"number": "9.3.0"}},
            "settings.json": self.settings,
            "shards.json": self.shards,
            "alias.json": {},
            "repositories.json": {},
            "data_stream.json": {"data_streams": self.streams},
            "ilm_status.json": {"operation_mode": "RUNNING"},
            "ilm_policies.json": {"month": {"policy": month}},
            "ilm_explain.json": {"indices": self.explained},
            "ilm_explain_only_errors.json": {"indices": {}},
            "slm_status.json": {"operation_mode": "RUNNING"},
            "slm_policies.json": {},
        }

    def index(self, name, age=1, settings=None, **shard):
        own = {"index.uuid": name, "index.creation_date": str(ago(age)), **(settings or {})}
        self.settings[name] = {"settings": own}
        started = {
            "index": name,
            "shard": "0",
            "prirep": "p",
            "state": "STARTED",
            "docs": "5",
            "store": "900",
        }
        self.shards.append(started | shard)

    def managed(self, name, age, where="hot/complete/complete", waited=0, settings=None, **more):
        self.index(name, age, settings)
        entry = dict(zip(("phase", "action", "step"), where.split("/"), strict=True))
        entry |= {"managed": True, "policy": "month", "lifecycle_date_millis": ago(age)}
        entry |= {"phase_time_millis": ago(waited), "step_time_millis": ago(waited)}
        self.explained[name] = entry | more

    def write(self):
        for name, content in self.files.items():
            if content is not None:
                (self.folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return self.folder

    def run(self, *words):
        self.write()
        return self.cli(*words, "--json")

    def rows(self, *words):
        return {row["name"]: row for row in self.run(*words).json}

    def findings(self, area="lifecycle."):
        found = self.run("health", "report").json["findings"]
        return [finding for finding in found if finding["id"].startswith(area)]

    def unchecked(self):
        return [name for finding in self.findings("check.unknown") for name in finding["resources"]]


@pytest.fixture
def bundle(cli, configure, tmp_path):
    """One index under ILM that expires in 3 days, and the built-in stream whose first index does too."""
    configure(f'[hosts.outage]\nbundle = "{tmp_path}"\n')
    made = Bundle(cli, tmp_path)
    made.managed("soon", 27)
    made.index(HISTORY[0], 120)
    made.index(HISTORY[1], 87)
    lifecycle = {"enabled": True, "data_retention": "90d"}
    made.streams.append(
        {"name": "ilm-history-7", "hidden": True, "indices": backing(HISTORY), "lifecycle": lifecycle}
    )
    return made


def dates(result):
    return {row["name"]: row["expires_at"] for row in result.json}


def test_a_stream_with_its_own_lifecycle_is_read_beside_ilm(bundle):
    expiring, listed = bundle.run("index", "expiring"), bundle.run("lifecycle", "list")
    explained = bundle.run("lifecycle", "explain")

    assert (expiring.code, listed.code, explained.code) == (0, 0, 0)
    assert dates(expiring) == {
        "soon": "2026-03-04T12:00:00Z",
        HISTORY[0]: "2026-03-04T12:00:00Z",
        HISTORY[1]: None,
    }
    assert [(row["name"], row["index_count"], row["errors"]) for row in listed.json] == [
        ("ilm-history-7", 2, None),
        ("month", 1, 0),
    ]
    assert "0 in error, 2 unknown" in explained.err
    assert bundle.findings() == []
    assert "stream lifecycle errors" in bundle.run("health", "report").json["not_available"]


def test_the_cluster_state_has_the_exact_time_of_a_rollover(bundle):
    rolled = {HISTORY[0]: {"rollover_info": {"ilm-history-7": {"time": ago(89)}}}}
    bundle.files["cluster_state.json"] = {"metadata": {"indices": rolled}}

    assert dates(bundle.run("index", "expiring"))[HISTORY[0]] == "2026-03-02T12:00:00Z"


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("file", "still_dated"),
    [("ilm_explain.json", HISTORY[0]), ("ilm_policies.json", HISTORY[0]), ("data_stream.json", "soon")],
)
def test_what_cannot_be_read_is_said_and_hides_nothing_else(bundle, file, still_dated, damage):
    bundle.files[file] = damage

    expiring = bundle.run("index", "expiring")

    assert expiring.code == 1 and "at least 1 index" in expiring.err and "Could not read" in expiring.err
    assert [name for name, at in dates(expiring).items() if at] == [still_dated]
    assert bundle.run("lifecycle", "list").code == bundle.run("lifecycle", "explain").code == 1
    assert "unknown" in [finding["severity"] for finding in bundle.findings()]


def test_a_policy_whose_indices_cannot_be_read_has_no_count(bundle):
    bundle.files["ilm_explain.json"] = None

    assert bundle.rows("lifecycle", "list")["month"]["index_count"] is None
    assert bundle.run("lifecycle", "show", "month").json["indices"] is None
    assert "No policy manages" not in bundle.run("lifecycle", "explain", "soon").err


def test_errors_are_found_in_a_bundle_that_has_only_them(bundle):
    bundle.managed("a", 9, "hot/rollover/ERROR", failed_step="attempt-rollover", step_info=ERROR)
    bundle.files["ilm_explain_only_errors.json"] = {"indices": {"a": bundle.explained["a"]}}
    bundle.files["ilm_explain.json"] = None

    assert [(f["severity"], f["resources"]) for f in bundle.findings()] == [
        ("warning", ["a"]),
        ("unknown", []),
    ]


@pytest.mark.parametrize("words", ["index expiring", "snapshot policies"])
def test_a_bundle_does_not_show_that_opensearch_has_no_plugin(bundle, words):
    bundle.files["version.json"]["version"] = {"number": "3.5.0", "distribution": "opensearch"}

    result = bundle.run(*words.split())

    assert result.code == 1 and "not available from a diagnostic bundle" in result.err
    assert bundle.rows("stream", "list", "--hidden")["ilm-history-7"]["lifecycle"] == "unknown"


@pytest.mark.parametrize(
    "entry", [None, {"managed": True}, {"managed": True, "policy": "month", "step_info": 1}]
)
def test_an_odd_entry_is_unknown_by_itself(bundle, entry):
    bundle.index("odd")
    bundle.explained["odd"] = entry

    result = bundle.run("index", "expiring")

    assert result.code == 1 and dates(result)["soon"]
    assert [row["name"] for row in result.json if row["date_unknown"]] == ["odd"]
    assert [(f["severity"], f["resources"]) for f in bundle.findings()] == [("unknown", ["odd"])]


def test_an_odd_policy_is_unknown_by_itself(bundle):
    bundle.files["ilm_policies.json"]["odd"] = {"policy": {"phases": None}}
    bundle.managed("a", 9, policy="odd")
    bundle.files["slm_policies.json"] = {"odd": {}, "nightly": {"policy": {"repository": "r"}}}

    snapshots = bundle.run("snapshot", "policies")

    assert {name: row["rolls_over"] for name, row in bundle.rows("lifecycle", "list").items()} == {
        "ilm-history-7": True,
        "month": False,
        "odd": None,
    }
    assert bundle.rows("index", "expiring")["a"]["date_unknown"]
    assert snapshots.code == 1 and "Left out: odd" in snapshots.err and snapshots.json[0]["name"] == "nightly"


@pytest.mark.parametrize("entry", [None, {"name": "odd"}, {"name": "odd", "indices": []}])
def test_an_odd_stream_hides_no_other_but_stops_a_change(bundle, entry):
    bundle.streams.append(entry)

    streams, expiring = bundle.run("stream", "list", "--hidden"), bundle.run("index", "expiring")

    assert (
        streams.code == 1 and "unexpected form" in streams.err and streams.json[0]["name"] == "ilm-history-7"
    )
    assert expiring.code == 1 and dates(expiring)[HISTORY[0]] and dates(expiring)["soon"]
    assert bundle.run("index", "delete", "soon", "--dry-run").code == 1


def test_the_model_is_told_what_could_not_be_read(bundle, cli, configure, model):
    bundle.files["ilm_policies.json"] = None
    configure(model.config)
    model.script(call("command_run", command="index expiring"), say("Some dates are unknown."))

    assert cli("ai", "what expires?", "--bundle", bundle.write()).code == 0
    told = model.results()[0]["content"]
    assert "ilm_policies.json is missing" in told and '"complete":false' in told


def test_a_detail_that_cannot_be_read_is_said_beside_the_result_and_in_the_plan(bundle):
    bundle.files["data_stream.json"] = None
    assert "Could not read streams" in bundle.run("index", "show", HISTORY[0]).err

    bundle.files["data_stream.json"] = {"data_streams": bundle.streams}
    plan = bundle.run("index", "rollover", "ilm-history-7", "--dry-run").json["plan"]
    assert any("Could not read templates" in note for note in plan["notes"])


RETRIED = {"failed_step_retry_count": 57, "is_auto_retryable_error": True}
ROLLING = "hot/rollover/check-rollover-ready"


def test_a_step_that_ilm_keeps_retrying_is_an_error(bundle):
    bundle.managed("a", 9, ROLLING, previous_step_info=ERROR, **RETRIED)

    result = bundle.run("lifecycle", "explain", "--errors")
    (row,), (found,) = result.json, bundle.findings()

    assert (row["failed"], row["retrying"], row["retries"], row["message"]) == (
        True,
        True,
        57,
        ERROR["reason"],
    )
    assert "1 in error" in result.err and bundle.rows("lifecycle", "list")["month"]["errors"] == 1
    assert (found["id"], found["severity"], found["fix"]) == ("lifecycle.error", "warning", [])
    assert found["cause"] == f"Policy month: {ERROR['reason']}. It was retried 57 times."


def test_retries_that_ended_long_ago_are_said_to_have(bundle):
    bundle.managed("a", 9, ROLLING, waited=5, previous_step_info=ERROR, **RETRIED)

    assert "not in the last 5 days, so the cause may be gone" in bundle.findings()[0]["cause"]


@pytest.mark.parametrize(
    ("version", "waited", "more", "failed"),
    [
        ("9.3.0", 0, {}, False),
        ("9.3.0", 0, {"previous_step_info": {"message": "Waiting for a shard"}}, False),
        ("9.3.0", 0, {"previous_step_info": ERROR, "step_info": {"message": "Waiting for a shard"}}, False),
        ("7.17.29", 5, {}, False),
        ("7.17.29", 0, {}, True),  # it keeps no reason, but has only just begun the step again
    ],
)
def test_a_count_of_retries_can_be_stale(bundle, version, waited, more, failed):
    bundle.files["version.json"]["version"]["number"] = version
    bundle.managed("a", 9, ROLLING, waited, **RETRIED, **more)

    assert bundle.rows("lifecycle", "explain")["a"]["failed"] is failed
    assert len(bundle.findings()) == failed


def test_an_index_that_waits_for_a_tier_is_overdue_with_the_reason(bundle):
    waiting = {"message": "no nodes for tiers [data_warm] are available"}
    bundle.managed("a", 90, "warm/migrate/check-migration", waited=80, step_info=waiting)

    row, (found,) = bundle.rows("index", "expiring")["a"], bundle.findings()

    why = f"overdue since 2025-12-31; waiting in check-migration for 80 days: {waiting['message']}"
    assert row["overdue"] and row["note"] == why
    assert bundle.rows("lifecycle", "explain")["a"]["status"] == why
    assert (found["id"], found["severity"], found["cause"]) == ("lifecycle.stalled", "warning", f"a: {why}.")


@pytest.mark.parametrize(
    ("age", "where", "waited", "stalled"),
    [
        (9, "warm/allocate/check-allocation", 3, True),  # long before it is due
        (9, "warm/allocate/check-allocation", 0.5, False),
        (90, ROLLING, 90, False),
        (40, "hot/complete/complete", 40, True),
        (33, "delete/wait_for_snapshot/wait-for-snapshot", 3, False),
        (50, "delete/wait_for_snapshot/wait-for-snapshot", 20, True),
    ],
)
def test_only_a_wait_that_should_have_ended_is_a_finding(bundle, age, where, waited, stalled):
    bundle.managed("a", age, where, waited)

    assert [found["id"] for found in bundle.findings()] == (["lifecycle.stalled"] if stalled else [])


def test_a_stopped_ilm_is_the_one_reason_for_what_is_overdue(bundle):
    bundle.managed("a", 40)
    bundle.files["ilm_status.json"] = {"operation_mode": "STOPPED"}

    assert bundle.rows("index", "expiring")["a"]["note"] == "overdue since 2026-02-19; ILM is stopped"
    assert [found["id"] for found in bundle.findings()] == ["lifecycle.stopped"]


@pytest.mark.parametrize("skip", [{"skip": True}, {"settings": {"index.lifecycle.skip": "true"}}])
@pytest.mark.parametrize(("age", "severity"), [(90, "warning"), (9, "info")])
def test_a_skipped_index_has_no_date(bundle, skip, age, severity):
    bundle.managed("a", age, **skip)

    row, (found,) = bundle.rows("index", "expiring")["a"], bundle.findings()

    assert row["expires_at"] is None and "index.lifecycle.skip = true" in row["note"]
    assert (found["id"], found["severity"], found["resources"]) == ("lifecycle.skipped", severity, ["a"])


def test_a_retry_names_only_the_indices_that_the_server_would_take(bundle):
    halted = {"where": "warm/shrink/ERROR", "failed_step": "shrink", "step_info": ERROR}
    bundle.managed("x-failed", 9, **halted)
    bundle.managed("x-orphan", 9, **halted, policy="gone")
    bundle.managed("x-retried", 9, ROLLING, previous_step_info=ERROR, **RETRIED)

    plan = bundle.run("lifecycle", "retry", "x-*", "--dry-run").json["plan"]

    assert [step["request"]["path"] for step in plan["steps"]] == ["/x-failed/_ilm/retry"]
    assert plan["notes"][0].startswith("Left out: x-orphan. Policy gone does not exist")
    assert plan["notes"][1].startswith("Left out: x-retried. ILM is retrying by itself")


def test_starting_ilm_with_its_policies_unread_is_destructive(bundle):
    bundle.files |= {"ilm_status.json": {"operation_mode": "STOPPED"}, "ilm_policies.json": None}

    proposal = bundle.run("lifecycle", "start", "--dry-run").json

    assert proposal["risk"] == "destructive" and "soon: may be due" in proposal["plan"]["steps"][0]["loses"]


@pytest.fixture
def failure_store(bundle):
    for name, age in ((LOGS, 59), (FAILURES[0], 59), (FAILURES[1], 28)):
        bundle.index(name, age)
    store = {"enabled": True, "indices": backing(FAILURES), "lifecycle": {"effective_retention": "30d"}}
    unmanaged = [{"index_name": LOGS, "managed_by": "Unmanaged"}]
    bundle.streams.append({"name": "logs", "indices": unmanaged, "failure_store": store})
    return bundle


def test_a_failure_store_belongs_to_its_stream_and_has_its_own_retention(failure_store):
    row = failure_store.rows("stream", "list")["logs"]

    assert (row["docs"], row["failure_indices"], row["failure_docs"]) == (5, FAILURES, 10)
    assert failure_store.run("index", "show", FAILURES[0]).json["stream"] == "logs"
    assert failure_store.rows("lifecycle", "list")["logs::failures"]["deletes_after"] == "30d"
    assert dates(failure_store.run("index", "expiring", "logs")) == {
        FAILURES[0]: "2026-03-03T12:00:00Z",
        FAILURES[1]: None,
    }


def test_the_write_index_of_a_failure_store_is_protected_and_rolls_over(failure_store):
    refused = failure_store.run("index", "delete", FAILURES[1], "--dry-run")
    (step,) = failure_store.run("index", "rollover", "logs::failures", "--dry-run").json["plan"]["steps"]

    assert refused.code == 3 and "eskit index rollover logs::failures" in refused.err
    assert failure_store.run("index", "delete", FAILURES[0], "--dry-run").code == 0
    assert step["request"]["path"].startswith("/logs%3A%3Afailures/_rollover")
    assert failure_store.rows("index", "list", ".fs-*", "--hidden", "--exclude", "logs") == {}


def test_a_rollover_condition_that_cannot_be_read_is_not_unmet(bundle):
    bundle.shards[-1] |= {"state": "UNASSIGNED", "docs": None, "store": None}

    result = bundle.run("index", "rollover", "ilm-history-7", "--max-docs", "1", "--dry-run")

    assert result.code == 1 and "Cannot tell whether a condition is met" in result.err


@pytest.mark.parametrize(("column", "size"), [({"dataset": str(70 * GB)}, 70 * GB), ({}, None)])
def test_a_frozen_index_has_the_size_of_its_data(bundle, column, size):
    bundle.index("partial-a", store="0", **column)
    bundle.files["indices.json"] = [
        {key: row[key] for key in row if key != "dataset"} for row in bundle.shards
    ]

    row = bundle.rows("index", "list")["partial-a"]

    assert (row["size_bytes"], row["primary_size_bytes"], row["frozen"]) == (size, size, True)
    assert bundle.findings("shape.") == []


@pytest.mark.parametrize(("content", "unknown"), [(None, False), (NO_API, False), (DAMAGE[-1], True)])
def test_certificates_are_unknown_only_if_reading_them_failed(bundle, content, unknown):
    bundle.files["ssl_certs.json"] = content

    assert ("certificates" in bundle.unchecked()) is unknown
    assert ("certificates" in bundle.run("health", "report").json["not_available"]) is not unknown
