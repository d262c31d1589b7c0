from tests.support.invocations import change, lifecycle_replies
from tests.support.lifecycles import findings, ilm, ism

INVOCATION = change("{orders}", lifecycle_replies)


def test_a_retry_that_leaves_the_error_is_no_success(elastic, cli, monkeypatch):
    monkeypatch.setattr("eskit.changes.waiting.GRACE_SECONDS", 0)
    elastic.manage({"a": ilm("month", 9, "warm/shrink/shrink", "no room")})
    elastic.effects["/a/_ilm/retry"] = {}

    result = cli("lifecycle", "retry", "a", "--yes", "--json")

    assert result.code == 1 and "Still in error" in result.out


def test_a_retry_is_done_once_the_step_runs_again(elastic, cli):
    elastic.manage({"a": ilm("month", 9, "warm/shrink/shrink", "no room")})
    again = ilm("month", 9, "warm/shrink/shrink")
    again |= {"failed_step_retry_count": 4, "previous_step_info": {"reason": "no room"}}
    elastic.effects["/a/_ilm/retry"] = {"/*/_ilm/explain": {"indices": {"a": again}}}

    assert cli("lifecycle", "retry", "a", "--yes", "--json").json["status"] == "done"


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
