"""eskit's own files, under a kill, a full disk, a second eskit and plain damage."""

import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from eskit.base import files
from tests.support.fake_model import call, say

SET = ("index", "set", "logs", "--yes", "--setting")
WRITERS = [
    ("host", "use", "test"),
    ("cache", "refresh"),
    ("health", "report"),
    ("index", "refresh", "logs", "--yes"),
    ("ai", "look"),
]
READERS = [("host", "list"), ("index", "list", "--cached"), ("health", "diff"), ("history",)]
DAMAGE = [b"\x89PNG\xff\n", b"[1]\n", b'{"version": 1, "intent": 5}\n']
# The process dies at the moment when it would make its nth write last.
KILLED = """
import itertools, os, sys
from eskit.cli.main import run
writes = itertools.count(1)
os.fsync = lambda file: next(writes) == int(sys.argv[1]) and os.kill(os.getpid(), 9)
sys.exit(run(sys.argv[2:]))
"""


@pytest.fixture
def used(cli, live, hosts, model, hurried):
    """One file of every kind. Gives a check that all of them still read."""
    hosts(model.config)
    live.create_index("logs", docs=1)
    model.respond(lambda request: say("Done.") if model.results(request) else call("index_list", host="test"))
    assert [cli(*line).code for line in WRITERS] == [0] * len(WRITERS)

    def intact():
        for line in (*READERS, ("transcript", "list")):
            result = cli(*line)
            assert result.code == 0 and result.out and "damaged" not in result.err, (line, result.err)

    return intact


@contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def kept(folder):
    return sorted((files.state_dir() / folder).glob("[0-9]*"))


@pytest.mark.parametrize("size", [0, 60, 900])
def test_a_full_disk_is_named_and_damages_nothing(cli, used, proxy, isolated, size):
    for line in WRITERS:
        proxy.clear()
        with disk_full_at(size):
            result = cli(*line)
        assert "Unexpected" not in result.err
        assert "File too large" in result.err or (size, result.code) == (900, 0), (line, result.err)
        assert size == 900 or not proxy.writes
    used()
    assert not list(isolated.rglob("*.tmp"))


def test_a_kill_in_the_middle_of_a_write_damages_nothing(used):
    for nth, line in zip((1, 1, 1, 2, 3), WRITERS, strict=True):
        done = subprocess.run([sys.executable, "-c", KILLED, str(nth), *line], capture_output=True)
        assert done.returncode == -signal.SIGKILL, (line, done.stderr)
    used()


def test_two_of_each_at_the_same_moment_all_succeed(used):
    started = [
        subprocess.Popen([sys.executable, "-m", "eskit", *line], stdin=subprocess.DEVNULL)
        for line in WRITERS * 2
    ]

    assert [process.wait() for process in started] == [0] * len(started)
    assert [len(kept(folder)) for folder in ("history", "transcripts", "reports/test")] == [3, 3, 3]
    used()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_history_file_is_named_and_the_others_still_serve(cli, used, live, damage):
    cli(*SET, "refresh_interval=7s")
    damaged = kept("history")[0]
    damaged.write_bytes(damage)

    listed, undone = cli("history", "--json"), cli("undo", "--yes")

    assert [change["operation"] for change in listed.json] == ["index set"] and str(damaged) in listed.err
    assert undone.code == 0 and "refresh_interval" not in str(live.get("/logs/_settings"))
    assert cli("ai", "look").code == 0 and cli("transcript", "show").code == 0
    assert f"{damaged} is damaged" in cli("history", damaged.stem).err


def test_an_older_change_is_not_undone_unseen_in_the_place_of_a_damaged_one(cli, used, proxy):
    older = cli(*SET, "refresh_interval=7s", "--json").json["id"]
    cli(*SET, "max_result_window=5")
    lines = kept("history")[-1].read_bytes().splitlines(keepends=True)
    kept("history")[-1].write_bytes(b"".join([lines[0], b"garbage\n", *lines[2:]]))
    proxy.clear()

    refused = cli("undo", "--yes")

    assert refused.code == 3 and f"eskit undo {older}" in refused.err and not proxy.writes
    assert cli("undo", older, "--yes").code == 0


@pytest.mark.parametrize("damage", DAMAGE[:2])
def test_a_damaged_transcript_or_report_is_named_and_passed_over(cli, used, damage):
    cli("ai", "look")
    cli("health", "report")
    transcript, report = kept("transcripts")[0], kept("reports/test")[-1]
    for path in (transcript, report, report.with_name("1 copy.json.gz")):
        path.write_bytes(damage)

    listed, compared = cli("transcript", "list", "--json"), cli("health", "diff")

    assert len(listed.json) == 1 and str(transcript) in listed.err
    assert compared.code == 0 and str(report) in compared.err


@pytest.mark.parametrize("size", [0, 2000])
def test_a_damaged_cache_is_named_and_rebuilt(cli, used, size):
    path = files.cache_dir() / "test.zip"
    path.write_bytes(path.read_bytes()[:size])

    for line in ("index list --cached", "health report --cached"):
        result = cli(*line.split())
        assert result.code == 1 and f"{path} is damaged" in result.err and "cache refresh" in result.err
    assert cli("cache", "refresh").code == 0
    used()


def test_another_cluster_is_noticed_before_any_change_and_gets_no_old_cache(cli, used, live, proxy):
    cli(*SET, "refresh_interval=7s")
    proxy.fault((200, live.get("/") | {"cluster_uuid": "another"}), path="^/$")
    proxy.clear()

    for line in ((*SET, "refresh_interval=9s"), ("undo", "--yes")):
        result = cli(*line)
        assert result.code == 3 and "another cluster" in result.err and not proxy.writes
    for line in ("index list --cached", "health diff"):
        result = cli(*line.split())
        assert result.code == 1 and not result.out


@pytest.mark.parametrize("damage", [b"", b"[1]", b"{}"])
def test_a_damaged_record_of_the_cluster_is_not_taken_for_trust(cli, used, damage):
    (files.state_dir() / "clusters/test.json").write_bytes(damage)

    refused = cli(*SET, "refresh_interval=7s")

    assert refused.code == 3 and "test.json is damaged" in refused.err and cli("index", "list").code == 0
    assert cli("host", "trust", "test").code == 0 and cli(*SET, "refresh_interval=7s").code == 0
