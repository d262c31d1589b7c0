import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from eskit.base.errors import UsageError
from eskit.config import Ai, Config, Host
from eskit.config.editing import editing
from eskit.config.loading import load_config, parse_config

EXAMPLE = Path(__file__).parents[2] / "config.example.toml"
URL = "http://127.0.0.1:9200"
HOST = f'[hosts.prod]\nurl = "{URL}"\n'


def parse(text):
    return parse_config(text, Path("/etc/eskit/config.toml"))


def test_the_example_loads_and_shows_every_key():
    assert load_config(EXAMPLE).host().name == "prod"
    written = tomllib.loads(EXAMPLE.read_text())
    assert set(written) == set(Config.model_fields)
    assert {key for host in written["hosts"].values() for key in host} == set(Host.model_fields) - {"name"}
    # No provider takes all of these at once, so they stand in comments.
    in_comments = re.findall(r"^# (\w+) = ", EXAMPLE.read_text().partition("\n[ai]")[2], re.MULTILINE)
    assert {*written["ai"], *in_comments} == set(Ai.model_fields)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "unix.toml").write_text(EXAMPLE.read_text())
    (tmp_path / "windows.toml").write_text(EXAMPLE.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_config(tmp_path / "windows.toml") == load_config(tmp_path / "unix.toml")


def test_a_host_is_protected_unless_it_says_otherwise():
    assert parse(HOST).host().protected
    assert not parse(HOST + "protected = false").host().protected


def test_a_relative_ca_file_counts_from_the_config():
    assert parse(HOST + 'ca_file = "ca.pem"').host().ca_file == "/etc/eskit/ca.pem"


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("https://es:9200/", "https://es:9200"),
        (" HTTPS://es ", "https://es"),
        ("http://[::1]:9200/search/", "http://[::1]:9200/search"),
    ],
)
def test_urls_as_people_type_them(written, url):
    assert parse(f'[hosts.a]\nurl = "{written}"').host().url == [url]


@pytest.mark.parametrize("written", ["120", '"120s"', '"2 minutes"'])
def test_a_timeout_is_seconds_or_a_duration(written):
    assert parse(f"{HOST}timeout = {written}").host().timeout == 120


def test_the_home_of_an_unknown_user_is_a_missing_file(cli, configure):
    path = "~nobody-here/file"
    configure(f'{HOST}[hosts.other]\nurl = "https://127.0.0.1:1"\nca_file = "{path}"')
    assert cli("host", "list").code == 0
    for result in (
        cli("host", "check", "other"),
        cli("host", "list", "--config", path),
        cli("host", "add", "new", "--url", "https://127.0.0.1:1", "--ca-file", path),
    ):
        assert result.code == 2 and "No such file" in result.err


def test_a_login_moves_out_of_the_url():
    host = parse('[hosts.a]\nurl = "https://ops:p%40ss@es:9200"').host()
    assert (host.url, host.username, host.password.value) == (["https://es:9200"], "ops", "p@ss")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (HOST + 'pasword = "MARKER"', "Did you mean password?"),
        (HOST.replace("hosts", "host"), "Did you mean hosts?"),
        (HOST + 'default_host = "prod"', "belongs at the top"),
        (f'url = "{URL}"', "belongs under a [hosts.NAME]"),
        (f'[hosts]\nurl = "{URL}"', "[hosts.NAME]"),
        (HOST + 'protected = "false"', "hosts.prod.protected should be a valid boolean"),
        (HOST + "password = MARKER\n", "line 3"),
        (HOST + 'password = "MARKER\ntimeout = 3\n', "line 3"),
        (HOST + "password = 'MARKER\ntimeout = 3\n", "line 3"),
        (HOST + 'password = "MARKER\\q"\n', "line 3"),
        (HOST + 'timeout = "30"', "timeout must be seconds without quotes, or have a unit"),
        (HOST + 'timeout = "2h"', "less than or equal to 3600"),
        ('version = "1"', "version should be a valid integer"),
        (HOST + HOST, "'prod') twice"),
        (HOST + 'api_key = { value = "MARKER" }', '{ env = "NAME" }'),
        (HOST + 'password = "MARKER"', "both username and password"),
        ('[hosts.a]\nurl = "ops:MARKER@es:9200"', "https:// or http://"),
        ('[hosts.a]\nurl = "https://ops:MARKER/x@es:9200"', "username and password"),
        ('[hosts."../a"]\nurl = "http://es"', "cannot be the name"),
    ],
)
def test_a_mistake_is_named_without_the_secret(text, said):
    with pytest.raises(UsageError) as caught:
        parse(text)
    assert said in f"{caught.value.message} {caught.value.hint}"
    assert "MARKER" not in caught.value.message + caught.value.hint


@pytest.mark.parametrize(
    ("line", "mode", "warns"),
    [
        ('api_key = "MARKER"', 0o644, True),
        ('[ai]\napi_key = "MARKER"', 0o640, True),
        ('[hosts.b]\nurl = "http://ops:MARKER@127.0.0.1"', 0o604, True),
        ('api_key = "MARKER"', 0o600, False),
        ('api_key = { env = "KEY" }', 0o644, False),
    ],
)
def test_a_secret_that_others_can_read_gets_a_warning(cli, configure, line, mode, warns):
    configure(HOST + line).chmod(mode)
    result = cli("host", "list", "--json")
    assert result.json[0]["name"] == "prod"
    assert result.err.count("chmod 600") == warns
    assert "MARKER" not in result.out + result.err


def test_a_default_that_names_no_host_is_pointed_out(cli, configure):
    configure('default_host = "Prod"\n' + HOST)
    assert "Did you mean prod?" in cli("host", "list").err
    assert cli("host", "show").code == 2


LAID_OUT = """\
# Our clusters
default_host = 'prod'  # careful

[hosts.prod]  # the big one
url = "http://127.0.0.1:9200"
allow = [
  "snapshot create",  # nightly
]

# The model
[ai]
model = '''
[hosts.new]
default_host = "x"'''
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_edits_leave_every_other_byte_alone(tmp_path, encoding, newline):
    real, link = tmp_path / "real.toml", tmp_path / "link.toml"
    real.write_text(LAID_OUT, encoding=encoding, newline=newline)
    link.symlink_to(real)
    before = real.read_bytes()

    with editing(link) as draft:
        draft.add_host("new", {"url": URL, "api_key": {"command": ["pass", 'a "b"']}})
        draft.set_default("new")
    added = f'\n[hosts.new]\nurl = "{URL}"\napi_key = {{ command = ["pass", "a \\"b\\""] }}\n'
    assert real.read_bytes() == before.replace(b"'prod'", b'"new"') + added.replace("\n", newline).encode()

    with editing(link) as draft:
        draft.remove_host("new")
        draft.set_default("prod")
    assert real.read_bytes() == before.replace(b"'prod'", b'"prod"')
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "text",
    [
        f'[hosts."a.b"]\nurl = "{URL}"\n{HOST}[hosts."a.b".api_key]\nenv = "KEY"',
        f'[hosts]\n"a.b" = {{ url = "{URL}" }}\n{HOST}',
        f"hosts.'a.b'.url = '{URL}'\nhosts.prod.url = '{URL}'",
    ],
)
def test_a_host_is_removed_however_it_was_written(configure, text):
    path = configure(text)
    with editing(path) as draft:
        draft.remove_host("a.b")
    assert tomllib.loads(path.read_text()) == tomllib.loads(HOST)


def test_a_layout_that_cannot_be_edited_is_left_with_instructions(configure):
    text = f'hosts = {{ a = {{ url = "{URL}" }}, b = {{ url = "{URL}" }} }}\n'
    path = configure(text)
    with pytest.raises(UsageError) as caught, editing(path) as draft:
        draft.add_host("c", {"url": URL, "api_key": "MARKER"})
    assert f'By hand, add [hosts.c] with url = "{URL}", api_key = …' in caught.value.hint
    with pytest.raises(UsageError), editing(path) as draft:
        draft.remove_host("a")
    assert path.read_text() == text


def test_edits_at_the_same_moment_all_land(tmp_path):
    def add(name):
        with editing(tmp_path / "config.toml") as draft:
            draft.add_host(name, {"url": URL})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, "abcdef"))
    assert sorted(load_config(tmp_path / "config.toml").hosts) == list("abcdef")


def test_removing_a_host_keeps_the_comment_above_the_next_table(configure):
    rest = f"\n# The big one\n{HOST}"
    path = configure(f'version = 1\n\n[hosts.old]\nurl = "{URL}"\n{rest}')
    with editing(path) as draft:
        draft.remove_host("old")
    assert path.read_text() == f"version = 1\n{rest}"


def test_a_new_default_goes_above_the_first_table_and_its_comment(configure):
    path = configure(f"# Our clusters\n\n# The big one\n{HOST}")
    with editing(path) as draft:
        draft.set_default("prod")
    assert path.read_text() == f'# Our clusters\n\ndefault_host = "prod"\n\n# The big one\n{HOST}'


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        (f"```toml\n{HOST}```\n", "Line 1 is a Markdown code fence."),
        ("version = 1\n```", "Line 2 is a Markdown code fence."),
        ("version\u00a0= 1\n", "Line 1 has a no-break space (U+00A0)."),
        ("version =\u202f1\n", "Line 1 has a no-break space (U+202F)."),
        ("[ai]\n\u00a0\u00a0max_steps = 1\n", "Line 2 has a no-break space (U+00A0)."),
        ("default_host = \u201cprod\u201d  # a\u00a0note\n", "Put text in straight quotes"),
    ],
)
def test_the_hint_names_what_a_paste_brought_along(configure, text, hint):
    with pytest.raises(UsageError) as caught:
        load_config(configure(text))
    assert caught.value.hint.startswith(hint)
