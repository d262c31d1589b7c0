from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from eskit.cluster.model.identity import ClusterHealth
from eskit.watch.listening import parse_address
from eskit.watch.metrics import GAUGES, as_text, from_watch
from eskit.watch.status import Status
from eskit.watch.tracker import Tracked
from tests.support.alerts import NIGHT, alert
from tests.support.engine import PROJECT
from tests.support.engine.machine import free_ports
from tests.support.watching import documented, promtool, samples


def metrics_of(status):
    return samples(as_text([from_watch(status)]))


def fresh(*findings):
    tracked = [Tracked("key", finding, NIGHT, "warning") for finding in findings]
    health = ClusterHealth("c", "green", 1, 1, 0, 0, 0, 0)
    return Status("test", 1, read_at=datetime.now(UTC), cycle_seconds=30, health=health, tracked=tracked)


def test_old_data_shows_as_stale_and_its_findings_stay():
    now = fresh(alert())
    assert metrics_of(now)["eskit_stale", "test"] == 0

    for old in (replace(now, read_at=now.read_at - timedelta(minutes=2)), replace(now, error="No reply.")):
        found = metrics_of(old)
        assert found["eskit_stale", "test"] == found["eskit_finding", "test", "blocks.index", "warning"] == 1
        assert found["eskit_cluster_status", "test", "green"] == 0


def test_before_the_first_round_nothing_looks_healthy():
    assert metrics_of(Status("test")) == {
        ("eskit_stale", "test"): 1,
        ("eskit_undelivered_messages", "test"): 0,
    }


def test_the_series_do_not_grow_with_the_indices():
    many = [alert(resources=[f"logs-{number}"]) for number in range(50_000)]

    assert metrics_of(fresh(*many)).keys() == metrics_of(fresh(alert())).keys()


@pytest.mark.parametrize(
    ("text", "name"),
    [("9114", "127.0.0.1"), (":9114", "127.0.0.1"), ("0.0.0.0:9114", "0.0.0.0"), ("[::1]:9114", "::1")],
)
def test_a_port_alone_is_on_loopback(text, name):
    assert parse_address(text) == (name, 9114)


def test_the_docs_name_every_metric():
    page = (PROJECT / "docs/watching.md").read_text(encoding="utf-8")

    assert [name for name in GAUGES if f"`{name}`" not in page and f"`{name}{{" not in page] == []


@pytest.fixture
def with_a_dead_host(configure):
    configure(f'[hosts.dead]\nurl = "http://127.0.0.1:{free_ports(1)[0]}"\n')


@pytest.mark.slow
def test_promtool_accepts_the_report_of_a_fleet_and_the_rules(cli, with_a_dead_host, tmp_path):
    result = cli("health", "report", "--prometheus", "--host", "demo,dead")
    (tmp_path / "rules.yml").write_text(documented("eskit.rules.yml"))

    promtool("check", "metrics", stdin=result.out)

    assert "4 rules found" in promtool("check", "rules", tmp_path / "rules.yml")
    found = samples(result.out)
    assert result.code == 0 and (found["eskit_up", "demo"], found["eskit_up", "dead"]) == (1, 0)
    assert found["eskit_finding", "demo", "backups.stale", "warning"] == 1


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("--host dead", 0),
        ("--host dead --fail-on critical", 5),
        ("--host demo --fail-on critical", 0),
        ("--host demo --fail-on warning", 5),
        ("--host demo --json", 2),
        ("--host nobody", 2),
    ],
)
def test_the_exit_code_suits_a_textfile_collector(cli, with_a_dead_host, monkeypatch, words, code):
    monkeypatch.setattr("eskit.cluster.readers.live.RETRY_PAUSES", ())

    result = cli("health", "report", "--prometheus", *words.split())

    assert result.code == code and ("eskit_up{" in result.out) == (code != 2)
