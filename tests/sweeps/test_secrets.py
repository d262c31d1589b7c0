"""A marker in every kind of secret, and every command run with --debug: the marker is found nowhere."""

import gzip
import json
import subprocess
import zipfile
from base64 import b64decode, b64encode
from urllib.parse import quote

import pytest

from eskit.base import secrets
from tests.support.fake_model import API_KEY, http_error
from tests.support.invocations import all_invocations, changing_commands, each
from tests.support.proxy import JSON
from tests.support.stage import staged

INVOCATIONS = all_invocations()
CHANGES = changing_commands()
pytestmark = pytest.mark.usefixtures("hurried")

MARK = "hushHUSHhush"
SECRET = f'{MARK}/+"é&{MARK}'  # which JSON and URLs each spell in their own way
TOKEN = f"{MARK}0{MARK}"
# In base64, a text has one of three forms, by where it starts.
FORMS = [MARK, API_KEY, *(b64encode(f"{'x' * shift}{MARK}".encode()).decode()[4:16] for shift in range(3))]
LOGINS = {
    "password": f"username = 'ops'\npassword = '{SECRET}'",
    "id and key": f"api_key = 'id:{TOKEN}'",
    "encoded key": f"api_key = '{b64encode(f'id:{TOKEN}'.encode()).decode()}'",
    "variable": "username = 'ops'\npassword = { env = 'ES_SECRET' }",
    "command": "username = 'ops'\npassword = { command = ['printenv', 'ES_SECRET'] }",
    "url": "",
    "bearer token": f"bearer_token = '{TOKEN}'",
    "proxy": f"proxy_username = 'ops'\nproxy_password = '{SECRET}'",
    "aws": "aws = { region = 'eu-west-1', access_key_id = 'AKIAEXAMPLE', "
    f"secret_access_key = '{TOKEN}', session_token = '{TOKEN}1' }}",
}


def plant(path, reply):
    """Constructed: the secrets that a node's own file and command line can hold."""
    if path.startswith("/_nodes/settings"):
        for node in reply["nodes"].values():
            node["settings"] |= {"s3.client.default.secret_key": TOKEN, "hook": f"https://u:{TOKEN}@h/x"}
            node["jvm"]["input_arguments"] += [f"-Djavax.net.ssl.keyStorePassword={TOKEN}"]
    if path.startswith("/_cluster/settings?include"):
        reply["defaults"]["xpack.notification.email.account.a.smtp.password"] = TOKEN
    return reply


def echo(request):
    """All that a careless server could repeat of a login: as sent, decoded, and encoded for a URL."""
    said = [request.headers.get(name, "") for name in ("Authorization", "Proxy-Authorization")]
    said += [b64decode(one.split()[1]).decode() for one in said if one.startswith(("Basic", "ApiKey"))]
    said += [request.headers.get("X-Amz-Security-Token", "")]
    return " ".join([*said, *(quote(one, safe="") for one in said), json.dumps(said)])


@pytest.fixture
def stage(server):
    with staged(server, "secrets") as stage:
        stage.rewrite, forward = plant, stage._forward
        settings = server.get("/_snapshot/backups")["backups"]["settings"]
        settings |= {"secret_key": TOKEN, "endpoint": f"https://u:{TOKEN}@h/?sig={TOKEN}"}
        server.request("PUT", "/_snapshot/backups", {"type": "fs", "settings": settings})

        def answer(request, body):
            request = request._replace(path=request.path.removeprefix(stage.url))  # as sent to a proxy
            if status := stage.echoes(request):
                error = {"type": "security_exception", "reason": f"bad header {echo(request)}"}
                return status, JSON, json.dumps({"error": error}).encode()
            for header in ("Authorization", "Proxy-Authorization"):
                del request.headers[header]
            return forward(request, body)

        stage._forward, stage.echoes = answer, lambda request: None
        yield stage


def contents(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@pytest.fixture
def leaks(isolated, model, monkeypatch):
    """Where a marker is, after a run. The config is where it belongs."""
    started, start = [], subprocess.Popen.__init__
    monkeypatch.setenv("ES_SECRET", SECRET)
    monkeypatch.setattr(
        subprocess.Popen, "__init__", lambda self, args, **k: started.append(args) or start(self, args, **k)
    )

    def find(result):
        places = {"output": result.out + result.err, "arguments": str(started), "model": str(model.raw)}
        kept = (path for path in isolated.rglob("*") if path.is_file() and path.name != "config.toml")
        places |= {str(path): contents(path).decode(errors="replace") for path in kept}
        secrets._revealed.clear()  # as a new process starts
        return [
            f"{place}: {text[max(text.find(form) - 150, 0) :][:300]}"
            for place, text in places.items()
            for form in FORMS
            if form in text
        ]

    return find


@pytest.fixture
def run(stage, name, cli, model, configure, monkeypatch):
    monkeypatch.setattr("eskit.changes.waiting.GRACE_SECONDS", 2)
    with stage.playing(name, cli, model, configure) as play:

        def run(login, *more, echoes=lambda request: None):
            url = stage.url.replace("//", f"//ops:{quote(SECRET, safe='')}@") if login == "url" else None
            host = LOGINS[login] + f"\nproxy = '{stage.url}'" * (login == "proxy")
            if name == "host add":
                more = (*more, "--username", "ops", "--password-env", "ES_SECRET")
            stage.echoes = lambda request: stage.arranged and echoes(request)
            try:
                return play("--debug", *more, host=host, url=url)
            finally:
                stage.echoes = lambda request: None

        yield run


@each(INVOCATIONS)
def test_no_command_gives_a_secret_away(run, name, leaks):
    turn = list(INVOCATIONS).index(name)
    login = list(LOGINS)[turn % len(LOGINS)]
    if login == "proxy" and INVOCATIONS[name].local:
        login = "password"  # a proxy is part of the address, so the arranged cache would be another host's
    for form in ([], ["--json"])[: 1 if name in CHANGES else 2]:
        result = run(login, *form)
        assert result.code == INVOCATIONS[name].code, result.err
        assert not leaks(result)
    for number, login in enumerate(LOGINS):
        status = (400, 401, 403, 500)[(turn + number) % 4]
        assert not leaks(run(login, echoes=lambda request, status=status: status)), login
    if name in CHANGES:
        result = run("password", echoes=lambda request: request.is_write and 400)
        assert "bad header" in result.err and not leaks(result)


@pytest.mark.parametrize("name", ["health report", "cache refresh", "cache export", "ai"])
@pytest.mark.parametrize("login", LOGINS)
def test_an_echoed_login_is_not_kept_or_passed_to_the_model(stage, run, name, login, leaks):
    result = run(login, echoes=lambda request: request.path != "/" and 403)

    assert any(MARK in echo(request) for request in stage.requests)
    assert not leaks(result)


@pytest.mark.parametrize("name", ["ai"])
@pytest.mark.parametrize("status", [400, 401])
def test_a_model_that_echoes_its_key(run, name, model, leaks, status):
    model.script(http_error(status, f"invalid x-api-key {API_KEY}"))
    result = run("password")

    assert result.code and not leaks(result)


@pytest.mark.parametrize("command", ["host list", "host show a", "host check a", "index list"])
@pytest.mark.parametrize(
    "lines",
    [
        f"client_cert = 'config.toml'\nclient_key_passphrase = '{SECRET}'",
        "api_key = { command = ['sh', '-c', 'printenv ES_SECRET; printenv ES_SECRET >&2; false'] }",
        f"api_key = '{SECRET} '",
        f"api_key = {TOKEN}",
        f"api_key = ['{TOKEN}']",
        f"api_kye = '{TOKEN}'",
        f"proxy = 'socks5://ops:{TOKEN}@127.0.0.1:1'",
    ],
)
def test_a_secret_that_cannot_be_used_is_not_repeated(stage, cli, configure, leaks, command, lines):
    configure(f"[hosts.a]\nurl = '{stage.url.replace('http', 'https')}'\n{lines}\n")

    result = cli(*command.split(), "--debug")

    assert "Unexpected" not in result.err and not leaks(result)


def test_the_search_finds_a_marker_in_each_of_its_forms(cli, leaks, isolated):
    for text in (quote(SECRET).encode(), *(b64encode(f"{'u' * n}:{SECRET}".encode()) for n in range(3))):
        (isolated / "note.gz").write_bytes(gzip.compress(text))
        assert leaks(cli("--version"))
