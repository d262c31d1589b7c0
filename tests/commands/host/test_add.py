import json
import shlex
import socket
import ssl
import subprocess
from base64 import b64encode

import pytest

from eskit.cluster.readers import cache, known_clusters
from eskit.cluster.readers.live import LiveReader
from eskit.config.loading import config_path, load_config
from tests.support import Loopback
from tests.support.invocations import Invocation

INVOCATION = Invocation("other --url http://{url}")
SECRET = "MARKER-s3cr3t"
BASIC = "Basic " + b64encode(f"ops:{SECRET}".encode()).decode()
ENCODED = b64encode(f"id:{SECRET}".encode()).decode()


class Guarded(Loopback):
    """A server that records each login it is sent. Its replies are constructed."""

    def __init__(self):
        super().__init__()
        self.wants, self.logins, self.replies = None, [], {}
        self.uuid, self.version = "first", "8.19.0"

    def answer(self, exchange, body):
        self.logins.append(exchange.headers.get("Authorization"))
        path = exchange.path.partition("?")[0]
        info = {"cluster_name": "lab", "cluster_uuid": self.uuid, "version": {"number": self.version}}
        status, reply = self.replies.get(path, (200, {"/": info, "/_cat/indices": []}.get(path, {})))
        if self.wants not in (None, self.logins[-1]):
            status, reply = 401, {"error": {"type": "security_exception", "reason": self.logins[-1]}}
        exchange.reply(status, {}, (reply if isinstance(reply, str) else json.dumps(reply)).encode())


@pytest.fixture
def guarded():
    with Guarded() as running:
        yield running


@pytest.fixture
def behind_tls(tmp_path):
    """The same behind TLS, with a self-signed certificate for 127.0.0.1 in `ca_file`."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem"
    names = "-subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"openssl {request} {names}".split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    server = Guarded()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url, server.ca_file = server.url.replace("http", "https"), tmp_path / "ca.pem"
    with server:
        yield server


@pytest.fixture
def check(cli, configure):
    """Run `host check` on a host with this url, and give the result and each stage's status."""

    def run(url, lines=""):
        configure(f'[hosts.lab]\nurl = "{url}"\n{lines}')
        result = cli("host", "check", "--json")
        return result, {stage["stage"]: stage["status"] for stage in result.json["stages"]}

    return run


def test_from_no_config_to_a_protected_live_host(cli, proxy):
    added = cli("host", "add", "prod", "--url", proxy.url + "/")
    assert added.code == 0
    assert "protected = false" in added.err
    assert config_path().stat().st_mode & 0o777 == 0o600
    assert cli("host", "list", "--json").json == [
        {"name": "prod", "default": True, "url": [proxy.url], "protected": True, "allow": []}
    ]
    assert cli("host", "check", "--json").json["ok"]
    assert cli("index", "create", "logs", "--yes").code == 3
    assert not proxy.writes


@pytest.mark.parametrize("source", ["env", "command", "stdin"])
@pytest.mark.parametrize(
    ("kind", "secret", "header"),
    [
        ("password", SECRET, BASIC),
        ("api-key", ENCODED, f"ApiKey {ENCODED}"),
        ("api-key", f"id:{SECRET}", f"ApiKey {ENCODED}"),
    ],
)
def test_a_secret_reaches_the_server_and_no_output(
    cli, guarded, monkeypatch, tmp_path, source, kind, secret, header
):
    guarded.wants = header
    monkeypatch.setenv("LAB_SECRET", secret)
    (tmp_path / "the vault").write_text(f"{secret}\nnotes\n")
    value = {
        "env": ["LAB_SECRET"],
        "command": [shlex.join(["cat", str(tmp_path / "the vault")])],
        "stdin": [],
    }
    login = [f"--{kind}-{source}", *value[source], *(["--username", "ops"] if kind == "password" else [])]

    results = [cli("host", "add", "lab", "--url", guarded.url, *login, "--debug", stdin=f"{secret}\r\n")]
    results += [cli("host", verb, *how) for verb in ("list", "show", "check") for how in ([], ["--json"])]
    guarded.wants = "another"
    results.append(cli("host", "check", "--debug"))

    assert [result.code for result in results] == [0] * 7 + [4]
    assert set(guarded.logins) == {header}
    for text in (SECRET, header.split()[1]):
        assert not any(text in result.out + result.err for result in results)
    assert (secret in config_path().read_text()) == (source == "stdin")


def test_a_login_in_the_url_is_saved_beside_it(cli, guarded):
    guarded.wants = BASIC
    result = cli("host", "add", "lab", "--url", guarded.url.replace("//", f"//ops:{SECRET}@"))
    assert (result.code, load_config().host().url) == (0, [guarded.url])
    assert "shell's history" in result.err


def test_add_asks_at_a_terminal_and_hides_the_secret(terminal, behind_tls):
    behind_tls.wants = BASIC
    session = terminal("host", "add")
    answers = {"name: ": "lab", "URL: ": behind_tls.url, "othing. ": "p", "username: ": "ops"}
    for prompt, answer in (
        answers | {"Password: ": SECRET, "y/N. ": "n", "give up.: ": str(behind_tls.ca_file)}
    ).items():
        session.expect(prompt)
        session.sendline(answer)
    assert session.finish() == 0
    assert SECRET not in session.text
    assert (load_config().host().password.value, load_config().host().ca_file) == (
        SECRET,
        str(behind_tls.ca_file),
    )


def test_add_asks_for_a_login_once_the_server_wants_one(terminal, guarded):
    guarded.wants = f"ApiKey {ENCODED}"
    session = terminal("host", "add", "lab", "--url", guarded.url)
    for prompt, answer in {"othing. ": "a", "API key: ": ENCODED}.items():
        session.expect(prompt)
        session.sendline(answer)
    assert session.finish() == 0
    assert load_config().host().api_key.value == ENCODED


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("", 2, "no terminal"),
        ("lab", 2, "--url"),
        ("lab --url URL --username ops", 2, "--password-env"),
        ("lab --url URL --password-stdin", 2, "--username"),
        ("lab --url URL --api-key-stdin", 2, "nothing on stdin"),
        ("lab --url URL --api-key-env UNSET_KEY", 2, "UNSET_KEY is empty or not set"),
        (f"lab --url URL --api-key-env {SECRET}", 2, "name of a variable"),
        ("lab --url URL --api-key-command false", 2, "exited with 1"),
        ("lab --url URL --api-key-env A --password-env B", 2, "More than one login"),
        (f"lab --url URL --password={SECRET}", 2, "No such option"),
        ("lab --url 127.0.0.1:9200", 2, "https:// or http://"),
        (f"http://ops:{SECRET}@127.0.0.1", 2, "cannot be the name"),
        (f"lab http://ops:{SECRET}@127.0.0.1", 2, "extra argument"),
        ("demo --url URL", 2, "built-in"),
        ("lab --url URL", 4, "Nothing was saved"),
    ],
)
def test_a_failed_add_says_why_and_saves_nothing(cli, guarded, line, code, said):
    guarded.wants = BASIC
    result = cli("host", "add", *line.replace("URL", guarded.url).split())
    assert result.code == code
    assert said in result.err
    assert SECRET not in result.err
    assert not config_path().exists()


def test_choosing_and_removing_hosts(cli, configure, guarded):
    configure(f'# ours\n[hosts.prod]\nurl = "{guarded.url}"\n')
    assert cli("host", "add", "é.1", "--url", guarded.url, "--no-check", "--json").json["default"] is False
    assert not guarded.logins
    assert cli("host", "add", "prod", "--url", guarded.url).code == 2
    assert "that --bundle makes" in cli("host", "add", "bundle", "--url", guarded.url, "--no-check").err
    assert load_config().host().name == "prod"
    assert "Did you mean prod?" in cli("host", "use", "prdo").err
    assert cli("host", "use", "é.1", "--json").json == {"default_host": "é.1"}
    assert cli("host", "show", "--json").json["name"] == "é.1"
    assert "prod, the only host left, is now the default" in cli("host", "remove", "é.1").err
    assert config_path().read_text().strip() == f'# ours\n[hosts.prod]\nurl = "{guarded.url}"'
    assert cli("host", "remove", "demo").code == 2


def test_remove_forgets_the_cluster_and_its_cache(cli, live):
    cli("host", "add", "lab", "--url", live.url)
    host = load_config().host()
    cache.store(LiveReader(host))
    assert cache.path_of(host).exists()
    assert known_clusters.last_seen(host)
    assert cli("host", "remove", "lab", "--json").json == {"removed": "lab", "default_host": None}
    assert known_clusters.last_seen(host) is None
    assert not cache.path_of(host).exists()


def test_another_cluster_is_pointed_out_until_it_is_trusted(cli, guarded):
    cli("host", "add", "lab", "--url", guarded.url)
    guarded.uuid = "second"
    for _ in range(2):
        assert "eskit host trust lab" in cli("host", "check").err
    assert cli("host", "trust", "lab", "--json").json["cluster"]["uuid"] == "second"
    assert cli("host", "check").err == ""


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


def test_a_limited_account_is_saved_and_told_what_it_lacks(cli, guarded):
    guarded.replies = dict.fromkeys(["/", "/_snapshot"], (403, {"error": {"type": "security_exception"}}))
    assert cli("host", "add", "lab", "--url", guarded.url).code == 0
    result = cli("host", "check")
    assert result.code == 1
    assert "may not read repositories" in result.err
    assert "monitor_snapshot" in result.err


def test_two_different_hosts_are_not_settled_silently(cli, configure):
    path = configure('[hosts.a]\nurl = "http://127.0.0.1:9"\n[hosts.b]\nurl = "http://127.0.0.1:9"\n')

    assert cli("host", "remove", "a", "--host", "b").code == 2
    assert "[hosts.a]" in path.read_text()
