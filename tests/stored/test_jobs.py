"""Jobs and transcripts that a released eskit left unfinished still open and go on.

The files are as record.py got them from that release, and are never regenerated. Folder 1 is from b1ceed6.
"""

import json
import re
import time
from pathlib import Path
from urllib.parse import quote

import platformdirs
import pytest
import urllib3

from tests.stored.scenes import SCENES, identifiers, records, two_indices
from tests.support.fake_model import prompt_of, say
from tests.support.pretender import Pretender

STORED = Path(__file__).parent
JOBS = sorted(STORED.glob("*/jobs/*/"))
# The commands of b1ceed6 that change a cluster. `health fix` journals the command that it runs.
COMMANDS = {
    "alias": "set remove",
    "cluster": "set",
    "index": "create delete open close set reindex forcemerge retire refresh rollover",
    "lifecycle": "start retry",
    "node": "drain undrain",
    "repo": "create verify delete",
    "shard": "retry accept-loss",
    "snapshot": "create delete restore verify prune run-policy",
    "task": "cancel",
}
EVENTS = "started said resumed summarized requested replied retrying called decided returned stopped"


def each(folders):
    cases = [
        pytest.param(one, id=f"{one.parts[-3]}-{one.name}", marks=pytest.mark.needs(*SCENES[one.name].needs))
        for one in folders
    ]
    return pytest.mark.parametrize("folder", cases)


@pytest.fixture
def proxy(live):
    with Pretender(live) as running:
        yield running


def journals(folder):
    """Oldest first: an undo may have begun in the same second as its change."""
    return sorted(folder.glob("history/*"), key=lambda path: '"operation":"undo"' in path.read_text())


def settle(live):
    """Wait for the end of what the server was sent."""
    deadline = time.monotonic() + 60
    while (
        live.get("/_snapshot/_status")["snapshots"]
        or live.get("/_tasks?actions=*reindex,*forcemerge")["nodes"]
        or live.get("/_cluster/health?wait_for_events=languid")["initializing_shards"]
    ):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def replay(journal, proxy):
    """Send what the journal says was sent. Gives the new id of each task that this starts, by the old."""
    first, *events = journal
    tasks = {}
    for event in events:
        if event["event"] == "sending":
            request = first["intent"]["plan"]["steps"][int(event["step"])]["request"]
            if request["method"] == "PUT" and request["path"].startswith("/_snapshot"):
                time.sleep(0.25)  # the server dates snapshots by a clock that ticks every 200 ms
            reply = urllib3.request(
                request["method"], proxy.url + request["path"], json=request["body"], retries=False
            )
            assert reply.status == 200, reply.data
            settle(proxy.live)
        elif event["event"] == "reply" and "task" in event["value"]:
            tasks[event["value"]["task"]] = reply.json()["task"]
    return tasks


def rebuild(folder, arrange, proxy):
    """Bring the cluster and eskit's files to where they were at the kill. Gives the last file's id and records."""
    now = (arrange(proxy) or {}) | identifiers(proxy.live)
    new = {old: now[key] for key, old in json.loads((folder / "ids.json").read_text()).items()}

    def adapted(path):
        both = new | {quote(old): quote(id) for old, id in new.items()}
        pattern = "|".join(map(re.escape, sorted(both, key=len, reverse=True))) or "(?!)"
        return re.sub(pattern, lambda found: both[found[0]], path.read_text())

    for path in journals(folder):
        new |= replay(records(adapted(path)), proxy)
    for path in (*journals(folder), *folder.glob("transcripts/*")):
        copy = platformdirs.user_state_path("eskit") / path.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(adapted(path))
    proxy.clear()
    return copy.stem, records(copy.read_text())


def test_every_command_and_condition_of_the_first_release_is_in_an_unfinished_job():
    texts = [journals(folder)[-1].read_text() for folder in STORED.glob("1/jobs/*/")]
    commands = {f"{noun} {verb}" for noun, verbs in COMMANDS.items() for verb in verbs.split()}

    assert {records(text)[0]["intent"]["call"]["operation"] for text in texts} == commands | {"undo"}
    # Of its 56 conditions, `health.reached` and `tasks.finished` serve only the waits, which keep no journal.
    assert len(set(re.findall(r'"(?:check|guard)":\{"name":"([\w.]+)"', "".join(texts)))) == 54
    assert {folder.name for folder in JOBS} == set(SCENES)


def test_every_event_of_the_first_release_is_in_a_transcript():
    paths = STORED.glob("1/transcripts/*/transcripts/*")

    assert {one["event"] for path in paths for one in records(path.read_text())} == set(EVENTS.split())


@each(JOBS)
def test_a_stored_job_opens_and_resumes(folder, cli, hosts, proxy):
    scene = SCENES[folder.name]
    id, (first, *events) = rebuild(folder, scene.arrange, proxy)
    plan, sent = first["intent"]["plan"], {one["step"] for one in events if one["event"] == "sending"}
    requests = {str(n): step["request"] for n, step in enumerate(plan["steps"]) if step["request"]}
    rest = [one for n, one in requests.items() if n not in sent or one["path"] == scene.again]

    (shown,) = cli("history", id, "--json").json
    assert (shown["summary"], shown["user"]) == (plan["summary"], "operator")
    assert shown["outcome"] == ("unfinished" if scene.killed else "running")
    assert plan["summary"] in " ".join(cli("history", id).out.split())

    result = cli("resume", id, "--yes", "--json")

    assert result.code == 0, result.out + result.err
    assert (result.json["id"], result.json["status"]) == (id, "done")
    assert [step["status"] for step in result.json["steps"]] == ["done"] * len(plan["steps"])
    assert [write[:3] for write in proxy.writes] == [
        (one["method"], one["path"], one["body"]) for one in rest
    ]
    scene.resumed(proxy)
    assert cli("history", id, "--json").json[0]["outcome"] == "done"


@each(folder for folder in JOBS if SCENES[folder.name].undone)
def test_a_stored_job_is_undone(folder, cli, hosts, proxy):
    scene = SCENES[folder.name]
    id, _ = rebuild(folder, scene.arrange, proxy)

    result = cli("undo", id, "--yes", "--json")

    assert result.code == 0, result.out + result.err
    assert result.json["status"] == "done"
    scene.undone(proxy)
    assert cli("history", id, "--json").json[0]["undone_by"] == result.json["id"]


@pytest.fixture
def go_on(cli, hosts, proxy, model, monkeypatch):
    """Resume a stored transcript to its answer. Gives the outcome."""

    def run(folder):
        hosts(model.config)
        # This model did not sign the stored thinking, so the last turn is compared here instead.
        monkeypatch.setattr(model, "_check_history", lambda request: None)
        model.script(say("Done."))
        id, (start, *events) = rebuild(folder, two_indices, proxy)
        assert events[0]["text"] in cli("transcript", "show", id).out

        result = cli("ai", "--resume", id, "--json")

        assert (result.code, result.json["answer"]) == (0, "Done.") and not proxy.writes
        (request,) = model.requests
        assert prompt_of(request)[0] == start["system"]
        assert [tool["name"] for tool in request["tools"]] == [tool["name"] for tool in start["tools"]]
        turns = [message["content"] for message in request["messages"] if message["role"] == "assistant"]
        assert turns[-1] == [one["reply"]["content"] for one in events if one.get("kept")][-1]
        return result.json

    return run


@pytest.mark.parametrize(
    "folder", sorted(STORED.glob("*/transcripts/deleting")), ids=lambda one: one.parts[-3]
)
def test_a_transcript_killed_during_a_change_settles_it_and_goes_on(folder, go_on, model, live):
    outcome = go_on(folder)

    assert [(one["operation"], one["status"]) for one in outcome["changes"]] == [("index delete", "done")]
    deleted, listed = model.results()
    assert not deleted.get("is_error") and "logs" in listed["content"] and "orders" not in listed["content"]
    assert live.index_names() == ["logs"]


@pytest.mark.parametrize(
    "folder", sorted(STORED.glob("*/transcripts/summarized")), ids=lambda one: one.parts[-3]
)
def test_a_transcript_killed_after_a_summary_goes_on_from_that(folder, go_on, model):
    assert go_on(folder)["changes"] == []

    assert "It listed two indices." in str(model.requests[0]["messages"][0])
    assert "shop" in model.results()[0]["content"]
