"""Coming back to the server's work, and waiting for a status."""

import json

import pytest

from eskit.cluster.model.server_tasks import parse_job
from tests.support.invocations import Invocation, finished_task

INVOCATION = Invocation("{task}", finished_task)


@pytest.fixture
def slow(live, hosts):
    """A sliced reindex that eskit did not start."""
    live.create_index("old", docs=60, settings={"number_of_shards": 2})
    live.create_index("new")
    body = {"source": {"index": "old", "size": 1}, "dest": {"index": "new"}}
    id = live.request("POST", "/_reindex?wait_for_completion=false&slices=2&requests_per_second=2", body)[
        "task"
    ]
    yield id
    live.status("POST", f"/_tasks/{id}/_cancel?wait_for_completion=true")


@pytest.mark.needs("reindex")
def test_a_task_is_listed_once_and_waited_for(cli, live, slow):
    timed_out = cli("task", "wait", slow, "--timeout", "1s")
    listed = cli("task", "list", "--json").json

    assert timed_out.code == 1 and f"eskit task wait {slow}" in timed_out.err
    assert [(row["id"], row["docs_total"]) for row in listed if "reindex" in row["action"]] == [(slow, 60)]
    live.request("POST", f"/_reindex/{slow}/_rethrottle?requests_per_second=-1")
    assert cli("task", "wait", slow, "--json").json["status"] == "done"
    assert cli("task", "show", slow, "--json").json["docs_done"] == 60


@pytest.mark.needs("reindex")
def test_a_cancelled_task_is_a_failure_to_whoever_waits(cli, slow):
    assert cli("task", "cancel", slow, "--yes").code == 0

    assert cli("task", "show", slow, "--json").json["state"] == "cancelled"
    assert cli("task", "wait", slow).code == 1
    assert "already ended" in cli("task", "cancel", slow, "--yes").out


@pytest.mark.parametrize("id, code", [("", 2), ("*", 2), ("a:1,b:2", 2), ("../x:1", 2), ("nobody:7", 1)])
def test_only_one_exact_task_is_ever_cancelled(cli, hosts, proxy, id, code):
    assert cli("task", "cancel", id, "--yes").code == code and not proxy.writes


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


def test_health_wait_watches_only_its_targets_and_explains_a_stall(cli, live, hosts):
    live.create_index("fine")
    live.create_index("lonely", replicas=1)

    stalled = cli("health", "wait", "--status", "green", "--timeout", "0")

    assert stalled.code == 1 and "lonely is stuck" in stalled.err
    assert cli("health", "wait", "--index", "fine").code == 0
    assert cli("health", "wait", "--status", "yellow").code == 0
    assert cli("health", "wait", "--status", "yellow", "--nodes", 2, "--timeout", "0").code == 1


def test_health_wait_outlasts_a_restart(cli, hosts, proxy):
    proxy.fault("drop", times=5)
    proxy.fault("no_master", times=2)

    assert cli("health", "wait", "--timeout", "1m").code == 0
    proxy.fault("drop")
    assert cli("health", "wait", "--timeout", "0").code == 4
