import json

import pytest

from eskit.cluster.model.server_tasks import parse_job
from tests.support.invocations import Invocation

INVOCATION = Invocation(may_be_empty=True)


@pytest.mark.needs("reindex")
def test_a_task_is_listed_once_and_waited_for(cli, live, slow):
    timed_out = cli("task", "wait", slow, "--timeout", "1s")
    listed = cli("task", "list", "--json").json

    assert timed_out.code == 1 and f"eskit task wait {slow}" in timed_out.err
    assert [(row["id"], row["docs_total"]) for row in listed if "reindex" in row["action"]] == [(slow, 60)]
    live.request("POST", f"/_reindex/{slow}/_rethrottle?requests_per_second=-1")
    assert cli("task", "wait", slow, "--json").json["status"] == "done"
    assert cli("task", "show", slow, "--json").json["docs_done"] == 60


def test_secrets_in_a_description_are_masked(cli, hosts, proxy):
    task = {"node": "n", "id": 1, "action": "reindex", "description": "from [host=a password=hunter2]"}
    proxy.fault((200, {"nodes": {"n": {"tasks": {"n:1": task}}}}), "GET", "/_tasks")  # constructed

    listed = cli("task", "list").out

    assert "host=a" in listed and "hunter2" not in listed


def test_tasks_recorded_from_elasticsearch(reply):
    tasks = json.loads(reply("elasticsearch_exporter/tasks.7.17.11.json").read_text())["tasks"]

    jobs = [parse_job({"task": task, "completed": False}) for task in tasks]

    assert tasks and [job.id for job in jobs] == [f"{task['node']}:{task['id']}" for task in tasks]
    assert all(job.state == "running" and job.started_at for job in jobs)
