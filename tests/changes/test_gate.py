import sys

import pexpect
import pytest

from eskit.base.errors import Refused
from eskit.changes import journal
from eskit.cluster.requests import Request
from eskit.cluster.writer import check_exact

pytestmark = pytest.mark.every_engine


@pytest.fixture
def logs(live, hosts):
    for name in ("logs-1", "logs-2", "orders"):
        live.create_index(name, docs=2)


def test_a_protected_host_refuses_even_with_yes_and_shows_the_line(cli, logs, proxy):
    result = cli("index", "delete", "orders", "--host", "prod", "--yes")

    assert result.code == 3 and 'allow = ["index delete"]' in result.err
    assert proxy.requests == []


def test_allow_lifts_protection_for_that_command_alone_and_it_still_asks(cli, logs, configure, proxy):
    configure(f'[hosts.prod]\nurl = "{proxy.url}"\nallow = ["index close"]\n')

    assert cli("index", "delete", "orders", "--yes").code == 3
    assert cli("index", "close", "orders").code == 3
    assert proxy.writes == []
    assert cli("index", "close", "orders", "--yes").code == 0


def test_a_dry_run_shows_the_plan_on_a_protected_host(cli, logs, proxy):
    result = cli("index", "delete", "logs-*", "--host", "prod", "--dry-run")

    assert result.code == 0 and proxy.writes == []
    for shown in ("Host: prod", "index logs-1", "index logs-2", "DELETE /logs-1,logs-2", "Lost: 4 documents"):
        assert shown in result.out


def test_piped_input_does_not_confirm(cli, logs, proxy):
    assert cli("index", "delete", "orders", stdin="orders\n").code == 3
    assert cli("index", "close", "orders", stdin="y\n").code == 3
    assert proxy.writes == []


@pytest.mark.parametrize(
    ("command", "typed", "code"),
    [
        ("delete orders", "orders", 0),
        ("delete orders", "y", 3),
        ("delete logs-*", "2", 0),
        ("delete logs-*", "logs-*", 3),
        ("close orders", "y", 0),
        ("close orders", "", 3),
    ],
)
def test_a_person_confirms_by_name_by_number_or_by_y(terminal, logs, proxy, command, typed, code):
    session = terminal("index", *command.split())
    session.expect(r"to confirm: |\[y/N\] ")
    session.sendline(typed)

    assert session.finish() == code
    assert len(proxy.writes) == (code == 0)


@pytest.mark.parametrize("meanwhile", ["made anew", "another match"])
def test_a_plan_that_no_longer_holds_is_not_sent(terminal, live, logs, proxy, meanwhile):
    session = terminal("index", "delete", "logs-*")
    session.expect("to confirm: ")
    if meanwhile == "made anew":
        live.request("DELETE", "/logs-1")
    live.create_index("logs-1" if meanwhile == "made anew" else "logs-3")
    session.sendline("2")

    assert session.finish() == 3 and "targets changed" in session.text
    assert proxy.writes == []


def test_counts_may_move_while_the_person_reads(terminal, live, logs):
    session = terminal("index", "delete", "orders")
    session.expect("to confirm: ")
    live.request("POST", "/orders/_doc?refresh=true", {"late": True})
    session.sendline("orders")

    assert session.finish() == 0


@pytest.mark.parametrize("names", [["nothing*"], ["orders", "nothing*"], [""], ["_all"], ["orders,"], [".."]])
def test_a_name_that_matches_nothing_stops_the_whole_change(cli, logs, proxy, names):
    assert cli("index", "delete", *names, "--yes").code in (1, 2)
    assert proxy.writes == []


def test_an_alias_is_not_an_index_and_its_write_index_is_kept(cli, live, logs, proxy):
    add = {"add": {"index": "logs-2", "alias": "logs", "is_write_index": True}}
    live.request("POST", "/_aliases", {"actions": [add]})

    assert "is an alias" in cli("index", "delete", "logs", "--yes").err
    refused = cli("index", "delete", "logs-*", "--yes")
    assert refused.code == 3 and "--exclude logs-2" in refused.err
    assert proxy.writes == []


@pytest.mark.parametrize("fault", ["drop", 502, "cut", "unacknowledged"])
def test_a_lost_reply_is_settled_by_looking_and_the_write_goes_once(cli, live, logs, proxy, fault):
    proxy.fault(fault, method="DELETE", forward=True)

    result = cli("index", "delete", "orders", "--yes", "--json")

    assert (result.code, result.json["status"]) == (0, "done")
    assert len(proxy.writes) == 1 and "orders" not in live.index_names()


@pytest.mark.parametrize("fault", ["drop", "login", (200, {"acknowledged": True})])
def test_a_write_that_never_arrived_is_not_called_done(cli, live, logs, proxy, monkeypatch, fault):
    monkeypatch.setattr("eskit.changes.waiting.GRACE_SECONDS", 0.2)
    proxy.fault(fault, method="DELETE")

    result = cli("index", "delete", "orders", "--yes", "--json")

    assert (result.code, result.json["status"]) == (1, "unknown")
    assert "Still there: orders" in result.err and len(proxy.writes) == 1


def test_a_change_whose_intent_cannot_be_logged_is_not_sent(cli, logs, proxy, isolated):
    (isolated / "state/eskit").mkdir(parents=True)
    (isolated / "state/eskit/history").write_text("a file where the folder belongs")

    result = cli("index", "delete", "orders", "--yes")

    assert result.code == 1 and "Cannot write" in result.err and proxy.writes == []


def test_the_journal_holds_the_request_and_the_previous_values(cli, logs):
    cli("index", "set", "orders", "--replicas", "2", "--yes")

    (entry,) = journal.entries()
    (step,) = entry.intent.plan.steps
    assert step.request == Request("PUT", "/orders/_settings", {"index.number_of_replicas": "2"})
    assert step.previous == {"index.number_of_replicas": "0"}
    assert entry.receipt.status == "done"


@pytest.mark.parametrize(
    "request_",
    [
        Request("DELETE", "/"),
        Request("DELETE", "/%2A"),
        Request("DELETE", "/a,_all"),
        Request("DELETE", "/a%2Cb"),
        Request("PUT", "//_settings"),
        Request("DELETE", "/_snapshot/repo/.."),
        Request("PUT", "/_snapshot/repo/name", {"indices": []}),
        Request("POST", "/_aliases", {"actions": [{"remove": {"index": "a", "alias": "*"}}]}),
    ],
)
def test_the_writer_refuses_whatever_could_stand_for_more(request_):
    with pytest.raises(Refused):
        check_exact(request_)


@pytest.mark.parametrize(
    "words", [["--exclude", "--dry-run"], ["--exclude", ""], ["--config", ""], ["--config="]]
)
def test_an_unset_variable_does_not_swallow_the_next_option(cli, logs, proxy, words):
    result = cli("index", "delete", "logs-*", *words, "--yes")

    assert result.code == 2 and "has no value" in result.err and proxy.writes == []


def test_a_plan_that_nobody_can_see_is_not_asked_about(logs, proxy):
    session = pexpect.spawn("sh", ["-c", f"{sys.executable} -m eskit index delete orders 2>/dev/null"])
    session.sendline("orders")

    assert session.wait() == 3 and proxy.writes == []


def test_resetting_the_replica_count_is_checked_against_the_default(cli, live, logs, proxy, monkeypatch):
    monkeypatch.setattr("eskit.changes.waiting.GRACE_SECONDS", 0.2)
    proxy.fault("unacknowledged", method="PUT", times=1)
    reset = ("index", "set", "orders", "--reset", "number_of_replicas", "--yes")

    assert [cli(*reset).code, cli(*reset).code] == [1, 0]
    zero = cli("index", "set", "orders", "--setting", "number_of_replicas=00", "--dry-run", "--json")
    assert zero.json["risk"] == "destructive"


def test_a_change_makes_every_cache_of_that_cluster_stale(cli, logs):
    cli("cache", "refresh", "--host", "prod")
    cli("index", "close", "orders", "--yes")

    assert cli("cache", "status", "--host", "prod", "--json").json["stale"] is True
