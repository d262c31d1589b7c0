"""Scenes for the tests of backups: a repository, an index worth keeping, and ways for a job to go wrong."""

import re
import time
from pathlib import Path

import pexpect
import pytest

from eskit.changes import waiting
from tests.support.streams import stream

FAULTS = {"rejected": (403, False), "lost before": ("drop", False), "lost after": ("drop", True)}
COPY = "index reindex orders copy --yes"


@pytest.fixture
def repo(live, hosts, monkeypatch):
    """Repository `b`, and `orders` with 20 documents and the alias `shop`. Gives the folder."""
    monkeypatch.setattr(waiting, "GRACE_SECONDS", 0.3)
    live.create_index("orders", docs=20)
    live.request("PUT", "/orders/_alias/shop")
    return Path(live.create_repo("b"))


@pytest.fixture
def eskit(cli, repo):
    def invoke(line):
        result = cli(*line.split())
        result.text = " ".join((result.out + result.err).split())
        return result

    return invoke


@pytest.fixture
def kill(terminal, proxy):
    """Run a command, and kill it once a request has taken effect but before the reply is back."""

    def run(line, method, path, after=0):
        stall = proxy.fault("stall", method, path, times=1, after=after, forward=True)
        session = terminal(*line.split())
        while not stall.hits or proxy._active:
            session.expect([r"(?!)", pexpect.TIMEOUT], timeout=0.02)
        session.close(force=True)
        proxy.heal()

    return run


def inject(proxy, fault, method, path, after=0):
    kind, forward = FAULTS[fault]
    return proxy.fault(kind, method, path, times=1, after=after, forward=forward)


def before(proxy, monkeypatch, method, path, act):
    """Have someone else act just before the first such request reaches the server."""
    answer, waiting = proxy.answer, [act]

    def meddle(exchange, body):
        if waiting and exchange.command == method and re.search(path, exchange.path):
            waiting.pop()()
        answer(exchange, body)

    monkeypatch.setattr(proxy, "answer", meddle)


def take(live, name="s", **body):
    time.sleep(0.25)  # the server dates snapshots by a clock that ticks every 200 ms
    return live.request("PUT", f"/_snapshot/b/{name}?wait_for_completion=true", body)["snapshot"]


def documents(live, name):
    live.get(f"/_cluster/health/{name}?wait_for_status=yellow")
    live.request("POST", f"/{name}/_refresh")
    return {hit["_id"]: hit["_source"] for hit in live.get(f"/{name}/_search?size=5000")["hits"]["hits"]}


def settings(live, name):
    return live.get(f"/{name}/_settings?flat_settings=true")[name]["settings"]


def add_stream(live):
    stream(live)
    live.request("POST", "/events/_rollover")


def add_red_index(live, name="broken"):
    nowhere = {"number_of_shards": 1, "routing.allocation.require._name": "nowhere"}
    live.request("PUT", f"/{name}?wait_for_active_shards=0", {"settings": nowhere})


def throttle(live, repo):
    slow = {"max_snapshot_bytes_per_sec": "100b", "max_restore_bytes_per_sec": "2kb", "chunk_size": "1kb"}
    live.request("PUT", "/_snapshot/b", {"type": "fs", "settings": {"location": str(repo), **slow}})


def damage(repo):
    for blob in repo.rglob("__*"):
        blob.unlink()


def tick():
    time.sleep(0.3)  # the server dates snapshots by a clock that ticks five times a second


def behind(live):
    return sorted(live.get("/_alias/shop"))
