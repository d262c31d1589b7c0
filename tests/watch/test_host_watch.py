"""Rounds on a live node, one at a time."""

import re
import threading

import pytest

from eskit.cluster.readers.sources import SOURCES
from eskit.config.loading import load_config
from eskit.health import archive
from eskit.watch.host_watch import HostWatch
from eskit.watch.memory import Memory
from tests.support.troubles import red_index


@pytest.fixture
def watch(hosts, monkeypatch):
    """`watch(n, area)` runs n rounds, and gives the events of that area."""
    monkeypatch.setattr("eskit.cluster.readers.live.RETRY_PAUSES", ())
    monkeypatch.setattr("eskit.watch.pace.SLOW_SECONDS", 600)
    monkeypatch.setattr("eskit.watch.pace.SLOW_FULL_SECONDS", 600)
    monkeypatch.setattr("eskit.watch.pace.CHEAP_SECONDS", 600)
    memory = Memory("test", True, False, print)

    def restart():
        rounds.of = HostWatch(load_config(None).host("test"), memory, 30, 0, True, print)

    def rounds(number, area=""):
        rounds.events = []
        for _ in range(number):
            rounds.of.run(rounds.of.status.rounds + 1, threading.Event(), rounds.events.extend)
        return [f"{e.event} {e.finding.id}" for e in rounds.events if e.finding.id.startswith(area)]

    rounds.restart = restart
    restart()
    yield rounds
    memory.close()


@pytest.mark.every_engine
def test_an_incident_is_raised_once_and_cleared_once_within_two_rounds(watch, live, proxy):
    live.create_index("orders", docs=1)
    watch(2)

    live.request("PUT", "/orders/_settings", {"number_of_replicas": 1})
    assert watch(2, "allocation") == ["raised allocation.too-few-nodes"]
    live.create_index("more", replicas=1)
    assert watch(3, "allocation") == []
    live.request("PUT", "/orders,more/_settings", {"number_of_replicas": 0})
    assert watch(2, "allocation") == ["cleared allocation.too-few-nodes"]

    assert proxy.writes == [] and len(archive.stored("test")) >= 3


def test_a_write_block_is_news_only_if_it_appears_during_the_watch(watch, live):
    def block(name, value):
        live.request("PUT", f"/{name}/_settings", {"index.blocks.write": value})

    live.create_index("archive")
    live.create_index("orders")
    block("archive", True)
    assert watch(2, "blocks") == []

    block("orders", True)
    assert watch(2, "blocks") == ["raised blocks.index"]
    assert watch.events[-1].finding.fix == ["eskit index set orders --reset index.blocks.write --host test"]
    watch.restart()
    assert watch(4, "blocks") == []
    block("orders", None)
    assert watch(3, "blocks") == ["cleared blocks.index"]


def test_a_write_block_is_cleared_when_the_writes_go_elsewhere(watch, live):
    live.create_index("orders")
    live.request("PUT", "/orders/_alias/shop", {"is_write_index": True})
    watch(1)
    live.request("PUT", "/orders/_settings", {"index.blocks.write": True})
    assert watch(2, "blocks") == ["raised blocks.index"]

    live.request("DELETE", "/orders/_alias/shop")

    assert watch(3, "blocks") == ["cleared blocks.index"]


@pytest.mark.parametrize("before", [1, 2])
def test_a_cause_that_leaves_the_state_alone_is_told_within_three_rounds(watch, live, proxy, before):
    live.create_repo("backups")
    watch(before)

    proxy.fault(
        (500, {"error": {"type": "repository_exception", "reason": "gone"}}), path="^/_snapshot/backups/"
    )
    assert watch(3, "backups.repo") == ["raised backups.repository-unreadable"]
    proxy.heal()
    assert watch(3, "backups.repo") == ["cleared backups.repository-unreadable"]


def test_light_rounds_send_nothing_costly_and_clear_nothing(watch, live, proxy, monkeypatch):
    monkeypatch.setattr("eskit.watch.pace.CHEAP_INDICES", 0)
    red_index(live, "lost")
    live.request("PUT", "/_cluster/settings", {"persistent": {"indices.recovery.max_bytes_per_sec": "1kb"}})
    assert "raised allocation.filter" in watch(1)
    watch(3)
    proxy.clear()

    assert watch(3) == []

    light = {source.path for source in SOURCES.values() if not source.costly}
    assert {request.path for request in proxy.requests} <= light and len(proxy.requests) <= 3 * 7


@pytest.mark.parametrize("path", ["^/_cat/shards", "/allocation/explain"])
def test_a_read_that_fails_clears_nothing(watch, live, proxy, path):
    red_index(live, "lost")
    watch(1)
    proxy.fault(403, path=path)

    assert "cleared allocation.filter" not in watch(22)


def test_a_host_that_stops_answering_is_one_event_and_its_return_another(watch, live, proxy):
    red_index(live, "lost")
    watch(1)

    proxy.fault("drop")
    assert watch(5) == ["raised host.unreachable"] and watch.of.status.is_stale
    proxy.heal()
    assert watch(4) == ["cleared host.unreachable"] and not watch.of.status.is_stale


def test_a_spike_between_two_rounds_is_raised_with_its_rate_and_then_cleared(watch, live):
    def spike():
        limit = "network.breaker.inflight_requests.limit"
        live.request("PUT", "/_cluster/settings", {"persistent": {limit: "20kb"}})
        for _ in range(3):
            assert live.status("POST", "/orders/_doc", {"text": "x" * 50_000}) == 429
        live.request("PUT", "/_cluster/settings", {"persistent": {limit: None}})

    spike()
    assert watch(2, "pressure.breaker") == []

    spike()
    assert watch(1, "pressure.breaker") == ["raised pressure.breaker"]
    assert re.match(r"3 more in \d+ s \(.+ a second\)", watch.events[-1].finding.cause)
    assert watch(2, "pressure.breaker") == ["cleared pressure.breaker"]


def test_it_backs_off_from_a_cluster_that_refuses_for_load(watch, proxy):
    watch(1)
    proxy.fault(429, path="^/_nodes/stats")

    watch(2)

    assert watch.of.status.backoff == 4
