"""Every command, with each thing that can go wrong between eskit and a cluster."""

import re
import socket
from collections import Counter

import pytest

from tests.support.invocations import all_invocations, changing_commands, each, remote_commands
from tests.support.stage import staged

INVOCATIONS = all_invocations()
CHANGES = changing_commands()
REMOTE = remote_commands()
pytestmark = pytest.mark.usefixtures("hurried")

EMPTY, FOREIGN, LIST = (200, {}), (200, {"status": "ok", "nodes": 3, "indices": [1]}), (200, [{"a": 1}])
MALFORMED = "unexpected form|not as Elasticsearch|not Elasticsearch"
# The fault, the exit codes when every request meets it, and the words that name its cause.
FAULTS = [
    ("drop", {4}, "dropped"),
    ("stall", {4}, "timed out"),
    ("login", {4}, "web page"),
    ("cut", {4}, "cut off"),
    (401, {4}, "401"),
    (403, {1}, "403"),
    (413, {1}, "413"),
    (429, {1}, "429"),
    (502, {4}, "502"),
    ("no_master", {1}, "no elected master"),
    *((reply, {1, 4}, MALFORMED) for reply in ("unacknowledged", EMPTY, FOREIGN, LIST)),
]
WRITE = {"writes": True, "times": 1}


@pytest.fixture
def stage(server):
    with staged(server, "faults") as prepared:
        yield prepared


@pytest.fixture
def run(stage, name, cli, model, configure, monkeypatch):
    monkeypatch.setattr("eskit.changes.waiting.GRACE_SECONDS", 0)
    with stage.playing(name, cli, model, configure) as run:
        yield run


def flaws(result, codes, cause=""):
    said = result.out + result.err
    checks = {
        f"exit code {result.code}": result.code not in codes,
        "a crash": "Traceback" in said or "Unexpected " in said,
        "no cause": not re.search(cause, said),
        "success claimed": result.code != 0 and "Done and verified" in said,
        "too long": len(said) > 8000,
    }
    return [f"{flaw}: {said[-500:]}" for flaw, found in checks.items() if found][:1]


def require_none(found):
    if found := {str(case): flaws for case, flaws in found.items() if flaws}:
        pytest.fail("\n".join(f"{case}: {flaws}" for case, flaws in found.items()), pytrace=False)


@each([name for name in REMOTE if name != "ai"])
def test_a_fault_on_every_request_is_named_and_nothing_is_written(stage, run, name):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{nobody.getsockname()[1]}"
        found = {"refused": flaws(run(url=url), {4}, "refused")}
    for kind, codes, cause in FAULTS:
        if kind == "stall" and name == "host add":  # a new host has no timeout of its own yet
            continue
        result = run(faults=[{"kind": kind}], host="timeout = 0.05" * (kind == "stall"))
        found[str(kind)] = flaws(result, codes, cause) + stage.writes
    require_none(found)


@each([name for name in REMOTE if name.split()[0] not in ("ai", "host")])
def test_a_cluster_that_only_tells_its_name_gives_no_result(stage, run, name):
    found = {}
    for kind in (403, "login", FOREIGN, *[EMPTY] * (not INVOCATIONS[name].may_be_empty)):
        result = run(
            *["--json"] * (name in ("health report", "health diff")),
            *["--fail-on", "critical"] * (name == "health report"),
            faults=[{"kind": kind, "path": "^/[^?]"}],
        )
        if name == "health report":
            # To `GET /_snapshot`, `{}` does say that there is no backup.
            assert (result.json["status"], result.code) == ("warning" if kind == EMPTY else "unknown", 5)
        elif name == "health diff" and not result.out:
            assert result.code == 1 and "nothing can be compared" in result.err
        elif name == "health diff":
            assert "check.unknown" in [finding["id"] for finding in result.json["new_findings"]]
            assert not result.json["cured_findings"]
        else:
            found[str(kind)] = flaws(result, {1, 3, 4}) + stage.writes
    require_none(found)


def repeated(stage):
    sent = Counter((request.method, request.path, str(request.body)) for request in stage.writes)
    return [f"sent twice: {request}" for request, times in sent.items() if times > 1]


@each(CHANGES)
def test_a_write_that_never_arrives_is_no_success_and_goes_once(stage, run, name, monkeypatch):
    found = {}
    for kind, _, cause in FAULTS:
        if kind == "cut":  # only a request that has arrived has a reply to cut
            continue
        with monkeypatch.context() as patch:
            if kind == "stall":  # the write alone gets a short wait
                patch.setattr("eskit.cluster.writer.EXTRA_SECONDS", -29.9)
            result = run(faults=[{"kind": kind, **WRITE}], host="timeout = 30")
        assert stage.struck[0].hits, result
        cause = "" if cause == MALFORMED else cause
        found[str(kind)] = flaws(result, {4} if kind == 401 else {1}, cause) + repeated(stage)
    # From the write on, something else answers in the cluster's place.
    reads = stage.requests.index(stage.writes[0])
    found["impostor"] = flaws(run(faults=[{"kind": EMPTY, "after": reads}]), {1}) + repeated(stage)
    require_none(found)


@each(CHANGES)
def test_a_write_whose_reply_is_lost_is_settled_by_looking_and_goes_once(stage, run, name, monkeypatch):
    monkeypatch.setattr("eskit.changes.waiting.GRACE_SECONDS", 2)
    found = {}
    for kind in ("drop", "unacknowledged", "cut"):
        result = run(faults=[{"kind": kind, "forward": True, **WRITE}])
        codes = {1} if INVOCATIONS[name].only_the_reply_tells else {0}
        found[kind] = flaws(result, codes) + repeated(stage)
    require_none(found)


@pytest.mark.parametrize("name", ["health report"])
def test_nodes_that_did_not_answer_are_named(stage, run, cli, monkeypatch):
    failure = {"type": "failed_node_exception", "reason": "Failed node [abc]", "node_id": "abc"}
    head = {"_nodes": {"total": 2, "successful": 1, "failed": 1, "failures": [failure]}}
    monkeypatch.setattr(stage, "rewrite", lambda path, reply: reply | head if "_nodes" in reply else reply)

    report = run("--json").json

    assert any(f["severity"] == "unknown" and "[abc]" in f["cause"] for f in report["findings"])
    assert "1 of 2 nodes did not answer" in cli("node", "list").err


@pytest.mark.parametrize("name", ["ai"])
@pytest.mark.parametrize(("kind", "cause"), [(kind, cause) for kind, _, cause in FAULTS if kind != "stall"])
def test_the_model_is_told_of_a_fault_and_of_no_health(run, model, kind, cause):
    result = run(faults=[{"kind": kind}])

    [told] = model.results()
    assert told["is_error"] and re.search(cause, str(told["content"])) and not flaws(result, {0})
