import socket

import pytest

from scripts import demo


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*arguments):
        raise AssertionError("the demo host opened a connection")

    monkeypatch.setattr(socket.socket, "connect", refuse)


def test_the_shipped_capture_is_what_the_script_generates(tmp_path):
    demo.write(tmp_path / "demo")

    def contents(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    assert contents(demo.FOLDER) == contents(tmp_path / "demo"), "run python -m scripts.demo"


def test_the_index_list_needs_no_config_and_says_that_it_is_a_sample(cli):
    result = cli("index", "list", "--host", "demo", "--json")

    yellow = [index["name"] for index in result.json if index["health"] == "yellow"]
    assert len(result.json) == 67
    assert len(yellow) == 31 and all(name.startswith("metricbeat-") for name in yellow)
    assert "sample data" in result.err


def test_the_report_finds_the_lone_node_the_template_and_the_old_snapshot(cli):
    report = cli("health", "report", "--host", "demo", "--json").json

    findings = {finding["id"]: finding for finding in report["findings"]}
    lone = findings["allocation.too-few-nodes"]
    assert len(lone["resources"]) == 31
    assert "index template metricbeat" in lone["cause"]
    assert lone["fix"] == [
        "eskit index set 'metricbeat-2026.03.*' --setting index.auto_expand_replicas=0-1 --host demo"
    ]
    assert "9 days old" in findings["backups.stale"]["summary"]
    assert "check.unknown" not in findings
    assert report["overview"]["largest_index"]["name"] == "filebeat-2026.03.19"


def test_the_demo_host_shows_plans_and_takes_no_change(cli):
    assert cli("index", "delete", "test-index-99", "--host", "demo", "--yes").code == 3

    planned = cli("index", "delete", "test-index-99", "--host", "demo", "--dry-run")
    assert planned.code == 0 and "DELETE /test-index-99" in planned.out


def test_the_verdict_and_the_worst_finding_fit_the_first_screen(terminal):
    shown = terminal("health", "report", "--host", "demo")
    assert shown.finish() == 0

    first_screen = "\n".join(shown.text.splitlines()[:23])
    assert "WARNING: " in first_screen and "█" in first_screen and "auto_expand_replicas" in first_screen
