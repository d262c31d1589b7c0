import csv

import pytest

from tests.support.proxy import Proxy


@pytest.fixture
def fleet(live, configure, proxy):
    """Hosts one and two answer; the first, `dead`, fails in whatever way its proxy is told to."""
    live.create_index("logs", replicas=1)
    with Proxy(live.url) as dead:
        urls = {"dead": dead.url, "one": proxy.url, "two": proxy.url}
        tags = {"dead": "old", "one": "eu", "two": "eu"}
        configure(
            "".join(
                f'[hosts.{n}]\nurl = "{urls[n]}"\nprotected = false\ntags = ["{tags[n]}"]\n' for n in urls
            )
        )
        yield dead


def test_a_list_of_hosts_or_a_tag_reads_from_each(cli, fleet):
    by_name = cli("index", "list", "--host", "two,one", "--json")
    by_tag = cli("--tag", "eu", "index", "list", "--csv")

    assert [(answer["host"], answer["result"][0]["name"]) for answer in by_name.json] == [
        ("two", "logs"),
        ("one", "logs"),
    ]
    assert [(row["host"], row["name"]) for row in csv.DictReader(by_tag.out.splitlines())] == [
        ("one", "logs"),
        ("two", "logs"),
    ]
    assert "Did you mean eu?" in cli("index", "list", "--tag", "eur").err


def test_the_fleet_table_has_a_line_for_each_host_and_names_the_dead_one(cli, fleet, monkeypatch):
    fleet.fault(401)
    monkeypatch.setenv("COLUMNS", "80")

    result = cli("health", "report", "--all-hosts")

    rows = [line.split()[:3] for line in result.out.splitlines()[1:]]
    assert rows == [["dead", "unreachable", "-"], ["one", "warning", "yellow"], ["two", "warning", "yellow"]]
    assert result.code == 4 and "rejected the credentials" in result.err
    assert cli("health", "report", "--all-hosts", "--fail-on", "warning").code == 5


def test_a_host_that_hangs_does_not_hold_up_the_rest(terminal, fleet):
    stall = fleet.fault("stall")

    session = terminal("health", "report", "--all-hosts")
    session.expect("two +warning")

    assert stall.hits and "dead" not in session.text
    session.sendintr()
    assert session.finish() == 130


def test_a_change_is_for_one_host(cli, fleet, proxy):
    for words in (["--host", "one,two"], ["--all-hosts"], ["--tag", "eu"]):
        assert cli("index", "delete", "logs", "--yes", *words).code == 2
    assert proxy.requests == []
