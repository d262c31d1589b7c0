import socket

import pytest

from tests.support.invocations import Invocation
from tests.support.logins import ENCODED

INVOCATION = Invocation("test")


@pytest.fixture
def check(cli, configure):
    """Run `host check` on a host with this url, and give the result and each stage's status."""

    def run(url, lines=""):
        configure(f'[hosts.lab]\nurl = "{url}"\n{lines}')
        result = cli("host", "check", "--json")
        return result, {stage["stage"]: stage["status"] for stage in result.json["stages"]}

    return run


@pytest.mark.parametrize("verb", ["show", "check"])
def test_an_allow_entry_that_allows_nothing_is_pointed_out(cli, configure, guarded, verb):
    allow = ["index create", "undo", "index_delete", "index list"]
    configure(f'[hosts.lab]\nurl = "{guarded.url}"\nallow = {allow}')
    mistyped, reading = cli("host", verb, "--json").json["warnings"]
    assert "Did you mean index delete?" in mistyped
    assert "read-only" in reading


def test_check_stops_at_a_name_that_does_not_resolve(check, monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    result, stages = check("http://localhost:9200")
    assert (result.code, stages["name"], stages["connection"]) == (4, "failed", "skipped")


def test_check_stops_at_a_closed_port(check):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result, stages = check(f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert (result.code, stages["name"], stages["connection"]) == (4, "ok", "failed")


def test_tls_verifies_chain_and_name_before_any_login_is_sent(check, behind_tls, tmp_path):
    login, ca = f'api_key = "{ENCODED}"\n', f'ca_file = "{behind_tls.ca_file}"'
    for url, lines, stage, said in [
        (behind_tls.url, "", "TLS", "not trusted"),
        (behind_tls.url.replace("127.0.0.1", "localhost"), ca, "TLS", "for another name"),
        (behind_tls.url, 'ca_file = "missing.pem"', "config", "No such file"),
        (behind_tls.url, f'ca_file = "{tmp_path}/key.pem"', "config", "no PEM certificate"),
        (behind_tls.url.replace("https", "http"), "", "connection", "http:// against https://"),
    ]:
        result, stages = check(url, login + lines)
        assert stages[stage] == "failed"
        assert said in result.err
        assert "localhost" not in result.err
    assert not behind_tls.logins
    result, stages = check(behind_tls.url, login + ca)
    assert (result.code, set(stages.values())) == (0, {"ok"})


def test_https_to_a_plain_port_is_explained(check, live):
    result, stages = check(live.url.replace("http", "https"), "timeout = 5")
    assert (result.code, stages["TLS"]) == (4, "failed")
    assert "http://" in result.err


@pytest.mark.parametrize(
    ("reply", "stage"),
    [((401, ""), "login"), ((302, ""), "connection"), ((200, "<html>"), "version"), ((200, {}), "version")],
)
def test_check_stops_at_what_is_not_a_cluster(check, guarded, reply, stage):
    guarded.replies["/"] = reply
    result, stages = check(guarded.url)
    assert (stages[stage], stages["privileges"], result.json["ok"]) == ("failed", "skipped", False)


@pytest.mark.parametrize(("version", "status"), [("7.10.2", "warning"), ("7.17.0", "ok"), ("9.1.0", "ok")])
def test_a_version_that_is_too_old_gets_a_warning(check, guarded, version, status):
    guarded.version = version
    assert check(guarded.url)[1]["version"] == status
