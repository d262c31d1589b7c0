import pytest

from tests.support.invocations import change, lifecycle_replies
from tests.support.lifecycles import findings, ilm, slm, snapshot

INVOCATION = change("", lambda s: lifecycle_replies(s, ilm="STOPPED"))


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


def test_ism_is_switched_on_by_removing_the_override(plugin, cli):
    key = "plugins.index_state_management.enabled"
    plugin.replies["/_cluster/settings"] = {"persistent": {key: "false"}, "transient": {}}

    assert f"{key} = false (persistent)" in findings(cli, "lifecycle.stopped")[0]["cause"]
    (step,) = cli("lifecycle", "start", "--dry-run", "--json").json["plan"]["steps"]
    assert step["request"]["body"] == {"persistent": {key: None}}
