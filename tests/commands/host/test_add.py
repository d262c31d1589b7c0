import shlex
from base64 import b64encode

import pytest

from eskit.config.loading import config_path, load_config
from tests.support.invocations import Invocation
from tests.support.logins import ENCODED, SECRET

INVOCATION = Invocation("other --url http://{url}")
BASIC = "Basic " + b64encode(f"ops:{SECRET}".encode()).decode()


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


def test_a_limited_account_is_saved_and_told_what_it_lacks(cli, guarded):
    guarded.replies = dict.fromkeys(["/", "/_snapshot"], (403, {"error": {"type": "security_exception"}}))
    assert cli("host", "add", "lab", "--url", guarded.url).code == 0
    result = cli("host", "check")
    assert result.code == 1
    assert "may not read repositories" in result.err
    assert "monitor_snapshot" in result.err
