import pytest

from tests.support.invocations import change, finished_task


def running_task(stage):
    finished_task(stage)
    task = stage.replies["/_tasks/n:1"]["task"]
    ended = {"completed": True, "task": task, "response": {"total": 1, "canceled": "by user request"}}
    paths = list(stage.replies)
    stage.replies = {key: {"completed": False, "task": task} for key in paths}
    stage.effects = {f"{path}/_cancel": dict.fromkeys(paths, ended) for path in paths}


INVOCATION = change("{task}", running_task)


@pytest.mark.needs("reindex")
def test_a_cancelled_task_is_a_failure_to_whoever_waits(cli, slow):
    assert cli("task", "cancel", slow, "--yes").code == 0

    assert cli("task", "show", slow, "--json").json["state"] == "cancelled"
    assert cli("task", "wait", slow).code == 1
    assert "already ended" in cli("task", "cancel", slow, "--yes").out


@pytest.mark.parametrize("id, code", [("", 2), ("*", 2), ("a:1,b:2", 2), ("../x:1", 2), ("nobody:7", 1)])
def test_only_one_exact_task_is_ever_cancelled(cli, hosts, proxy, id, code):
    assert cli("task", "cancel", id, "--yes").code == code and not proxy.writes
