from tests.support.invocations import Invocation, lifecycle_replies
from tests.support.lifecycles import ago, findings, slm, snapshot

INVOCATION = Invocation("", lifecycle_replies, may_be_empty=True)


def test_a_policy_is_failing_only_if_its_failure_is_the_later(elastic, live, cli):
    live.create_repo("r")
    elastic.replies["/_slm/policy"] = {"mended": slm(), "broken": slm(success=3, failure=1)}

    (found,) = findings(cli, "backups.policy-failing")
    assert found["cause"] == "The server says: bucket is gone."
    assert [row["status"] for row in cli("snapshot", "policies", "--json").json] == ["failing", "ok"]

    snapshot(live, "now")
    elastic.replies["/_slm/policy/broken/_execute"] = {"snapshot_name": "now"}
    assert cli(*found["fix"][0].split()[1:], "--yes").code == 0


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
