"""Inputs that are too large or too deep are refused with their cause, before they are parsed."""

import gzip
import io
import json
import resource
import socket
import subprocess
import sys
import threading
import time
import tomllib
import zipfile
from contextlib import suppress
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eskit.base import files, limits
from eskit.base.errors import EskitError, UsageError
from eskit.base.limits import MB
from eskit.commands.shared import assignments
from eskit.config import statements
from eskit.health import archive

DEEP = b"[" * 100_000 + b"]" * 100_000
EMPTIES = b"{}," * (MB // 3)
HOST = '[hosts.a]\nurl = "http://127.0.0.1:9"\n'
ESKIT = Path(sys.executable).with_name("eskit")


def capped(*arguments, megabytes=400):
    """eskit in a process that cannot take more memory than that."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MB, megabytes * MB))

    return subprocess.run(
        [ESKIT, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, preexec_fn=cap
    )


def depth_of(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


TEXT = st.text('\\"[]{},a\n', max_size=6)
VALUES = st.recursive(TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8)


@settings(deadline=None, database=None)
@given(VALUES, st.integers(1, 9))
def test_nesting_is_measured_exactly_wherever_a_chunk_ends(value, size):
    raw = json.dumps([value]).encode()
    chunks = [raw[start : start + size] for start in range(0, len(raw), size)]
    depth = depth_of([value])
    assert b"".join(replace(limits.REPLY, depth=depth).measured(chunks, "It")) == raw
    with pytest.raises(EskitError, match="nesting"):
        list(replace(limits.REPLY, depth=depth - 1).measured(chunks, "It"))


def test_many_small_values_are_refused_before_the_rest_is_read():
    stream = io.BytesIO(b"[" + b"0," * (4 * MB))
    with pytest.raises(UsageError, match="1,000,000 values"):
        limits.USER_FILE.read_json(stream, "It")
    assert stream.tell() == 2 * MB


def test_the_docs_state_each_limit():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    for name in ("USER_FILE", "ARGUMENT", "REPLY", "MEMBER", "MODEL_REPLY", "STORED"):
        limit = getattr(limits, name)
        assert f"| {limit.size // MB} MB | {limit.depth} | {limit.values:,} |" in page, name
    assert f"| {limits.CONFIG.size // MB} MB | {limits.CONFIG.depth} |" in page


@pytest.mark.parametrize("opening", ["'", "'''", '"""', "[", "[ # it's\n"])
def test_a_long_broken_config_is_parsed_once(cli, configure, monkeypatch, opening):
    rest = "1,\n" if "[" in opening else "# a comment of some length\n"
    configure(f"{HOST}password = {opening}\n{rest * 3000}")
    parsed, loads = [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: parsed.append(text) or loads(text))
    result = cli("host", "list")
    assert (result.code, len(parsed)) == (2, 1) and "from line 3" in result.err


def test_editing_a_config_parses_a_long_value_only_a_few_times(cli, configure, monkeypatch):
    text = HOST + "tags = [\n" + '"a",\n' * 2000 + "]\n"
    configure(text + HOST.replace(".a", ".b"))
    parsed, loads = [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: parsed.append(len(text)) or loads(text))
    assert cli("host", "remove", "b").code == 0
    assert sum(parsed) < 8 * len(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a." * 20_000 + "a = 1", "32 levels"),
        ("[" + '"a" . ' * 20_000 + "a]", "32 levels"),
        ("a = {" + "a." * 20_000 + "a = 1}", "32 levels"),
        ("a = " + DEEP.decode(), "32 levels"),
        ("a = " + "{a = " * 100_000, "32 levels"),
        ("a = " + "1" * 5000, "number that is too long"),
    ],
    ids=["key", "title", "inline key", "lists", "tables", "number"],
)
def test_a_config_that_is_too_deep_is_refused(cli, configure, text, words):
    configure(text)
    result = cli("host", "list")
    assert result.code == 2 and words in result.err


def test_punctuation_in_a_configs_strings_and_comments_is_no_nesting():
    noise = "[{." * 40
    parts = [
        f"# {noise} it's\n",
        f'a = "{noise}\\"" # "\n',
        f"b = '{noise}\\'\n",
        f'c = """\n{noise}\\\n""""\n',
        f"d = ['''{noise}\n''''', '', \"\",\n{'1.5, ' * 40}]\n",
    ]
    assert list(tomllib.loads("".join(parts))) == list("abcd")
    assert list(statements.split("".join(parts), "It")) == parts


@pytest.mark.slow
def test_a_huge_or_endless_config_is_refused(tmp_path):
    with (tmp_path / "big.toml").open("wb") as file:
        file.truncate(50 * MB)
    for path in (tmp_path / "big.toml", "/dev/zero"):
        result = capped("host", "list", "--config", path, megabytes=100)
        assert result.returncode == 2 and f"{path} is over the limit of 1 MB" in result.stderr


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip:
        for name, chunks in members.items():
            with zip.open(name, "w") as member:
                member.writelines(chunks)
    return path


@pytest.mark.slow
def test_a_small_zip_of_many_objects_is_refused_in_little_memory(tmp_path):
    path = zipped(
        tmp_path / "b.zip", {"version.json": [b"{}"], "shards.json": [b"[", *[EMPTIES] * 200, b"{}]"]}
    )
    result = capped("index", "list", "--bundle", path, megabytes=150)
    assert result.returncode == 1 and "shards.json is over the limit of 5,000,000 objects" in result.stderr


MANIFEST = {
    "version": 1,
    "captured_at": "2026-01-01T00:00Z",
    "sources": [{"key": ["indices"], "file": "i.json"}],
}


@pytest.mark.parametrize("form", ["zip", "folder"])
@pytest.mark.parametrize(
    "members",
    [
        {"version.json": b"{}", "shards.json": DEEP},
        {"eskit.json": DEEP},
        {"eskit.json": json.dumps(MANIFEST).encode(), "i.json": DEEP},
    ],
    ids=["bundle", "manifest", "export"],
)
def test_a_deep_file_in_a_bundle_or_an_export_is_named(cli, tmp_path, form, members):
    path = zipped(tmp_path / "b.zip", {name: [raw] for name, raw in members.items()})
    if form == "folder":
        with zipfile.ZipFile(path) as zip:
            zip.extractall(path := tmp_path / "b")
    result = cli("index", "list", "--bundle", path)
    assert result.code == 1 and f"{list(members)[-1]} is over the limit of 200 levels" in result.err


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (b"a\n" * 1_000_001, "1,000,000 lines"),
        (b"a " * 60_000, "100,000 characters in a line"),
        (b" ".join(b"c%d" % n for n in range(4000)) + b"\na" * 4000, "15,000,000 values"),
    ],
    ids=["rows", "line", "cells"],
)
def test_a_text_table_is_limited_too(tmp_path, table, words):
    from eskit.cluster.readers.bundle.reader import BundleReader
    from eskit.cluster.readers.members import ArchiveFiles
    from eskit.config import Host

    path = zipped(tmp_path / "b.zip", {"version.json": [b"{}"], "cat.txt": [table]})
    reader = BundleReader(Host(name="b", bundle=str(path)), ArchiveFiles(path, ("version.json",)))
    with pytest.raises(EskitError, match=words):
        reader.file("cat.txt")


def test_a_zip_with_a_huge_list_of_files_is_refused(cli, tmp_path):
    path = zipped(tmp_path / "b.zip", {f"{number}{'x' * 60_000}": [] for number in range(150)})
    result = cli("index", "list", "--bundle", path)
    assert result.code == 2 and "list of files" in result.err and "8 MB" in result.err


@pytest.fixture
def answering():
    """Starts a server that gives each request the same headers and chunks. Returns its url and the requests."""
    listener, requests = socket.create_server(("127.0.0.1", 0)), []

    def answer(client, head, chunks):
        with client, suppress(OSError):
            requests.append(client.recv(MB).split()[1])
            client.sendall(f"HTTP/1.1 {head}\r\nConnection: close\r\n\r\n".encode())
            for chunk in chunks():
                client.sendall(chunk)
            client.shutdown(socket.SHUT_WR)
            while client.recv(MB):
                pass

    def serve(*reply):
        with suppress(OSError):
            while True:
                threading.Thread(target=answer, args=(listener.accept()[0], *reply), daemon=True).start()

    def start(head, chunks):
        threading.Thread(target=serve, args=(head, chunks), daemon=True).start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}", requests

    with listener:
        yield start
        listener.shutdown(socket.SHUT_RDWR)


def endless_objects():
    return chain([b"["], repeat(EMPTIES))


def endless_gzip():
    return chain([gzip.compress(b"[")], repeat(gzip.compress(EMPTIES)))


def trickle():
    while True:
        yield b" "
        time.sleep(0.005)


@pytest.mark.parametrize(
    ("head", "chunks", "words"),
    [
        (f"200 OK\r\nContent-Length: {1024 * MB}", lambda: repeat(b" " * MB), "512 MB"),
        ("200 OK", endless_objects, "5,000,000 objects"),
        ("200 OK\r\nContent-Encoding: gzip", endless_gzip, "5,000,000 objects"),
        ("200 OK", lambda: [DEEP], "200 levels"),
        ("500 Error", lambda: [DEEP], "200 levels"),
    ],
    ids=["announced", "endless", "compressed", "deep", "deep error"],
)
@pytest.mark.slow
def test_a_reply_over_a_limit_is_refused_and_not_asked_for_again(configure, answering, head, chunks, words):
    url, requests = answering(head, chunks)
    configure(f'[hosts.a]\nurl = "{url}"\n')
    result = capped("index", "list", "--host", "a")
    assert result.returncode == 4 and f"The reply of host a is over the limit of {words}" in result.stderr
    assert len(requests) == len(set(requests))


def test_an_endless_reply_of_one_value_stops_at_the_size(cli, configure, answering, monkeypatch):
    monkeypatch.setattr(limits, "REPLY", replace(limits.REPLY, size=40 * MB))
    url, _ = answering("200 OK", lambda: chain([b'"'], repeat(b"a" * MB)))
    configure(f'[hosts.a]\nurl = "{url}"\n')
    result = cli("index", "list", "--host", "a")
    assert result.code == 4 and "over the limit of 40 MB" in result.err


def test_a_reply_that_trickles_for_ever_is_given_up(cli, configure, answering, monkeypatch):
    monkeypatch.setattr("eskit.cluster.transport.body.TIMEOUTS_FOR_A_BODY", 0.01)
    url, _ = answering("200 OK", trickle)
    configure(f'[hosts.a]\nurl = "{url}"\ntimeout = 10\n')
    result = cli("index", "list", "--host", "a")
    assert result.code == 4 and "did not end within 0.1 s" in result.err


EVENTS = "200 OK\r\nContent-Type: text/event-stream"


@pytest.mark.parametrize(
    ("head", "chunks", "words"),
    [
        (EVENTS, lambda: repeat(b"event: ping\ndata: " + b"a" * 60_000 + b"\n\n"), "16 MB"),
        (EVENTS, lambda: [b"event: message_start\ndata: " + DEEP + b"\n\n"], "200 levels"),
        ("400 Error\r\nContent-Encoding: gzip", endless_gzip, "1,000,000 values"),
    ],
    ids=["endless", "deep", "compressed error"],
)
def test_a_models_reply_over_a_limit_ends_the_run(cli, configure, answering, head, chunks, words):
    url, requests = answering(head, chunks)
    configure(f'[ai]\nbase_url = "{url}"\n')
    result = cli("ai", "--host", "demo", "hello")
    assert result.code == 4 and f"The model's reply is over the limit of {words}" in result.err
    assert len(requests) == 1


@pytest.mark.parametrize(
    ("folder", "command"), [("history", ["history"]), ("transcripts", ["transcript", "show"])]
)
@pytest.mark.parametrize(
    ("raw", "words"),
    [(b'{"a":' + DEEP + b"}\n", "250 levels"), (b'{"a":1}\n' * 1_000_001, "1,000,000 lines")],
    ids=["deep", "long"],
)
def test_a_stored_log_over_a_limit_is_named(cli, folder, command, raw, words):
    path = files.state_dir() / folder / "20260101-000000-0000001.jsonl"
    with files.replacing(path) as file:
        file.write(raw)
    result = cli(*command, path.stem)
    assert result.code == 1 and f"{path} is over the limit of {words}" in result.err


def test_a_torn_line_does_not_add_to_the_nesting_of_the_next(tmp_path):
    (tmp_path / "log").write_bytes(b'{"a":[[["cut\n' * 200 + b'{"b":"' + b"[" * 300 + b'"}\n')
    assert files.read_records(tmp_path / "log") == [{"b": "[" * 300}]


def test_a_kept_report_is_measured_as_it_is_unpacked(tmp_path):
    (tmp_path / "r.json.gz").write_bytes(gzip.compress(b"[") + gzip.compress(EMPTIES) * 200)
    with pytest.raises(EskitError, match=r"r\.json\.gz is over the limit of 5,000,000 objects"):
        archive.load(tmp_path / "r.json.gz")


def test_a_deep_list_in_a_setting_is_a_usage_error():
    with pytest.raises(UsageError, match="The list for a is over the limit of 100 levels"):
        assignments._value("a", "[" * 5000)


def test_a_piped_secret_has_a_limit(cli):
    flags = ["--url", "http://127.0.0.1:9", "--api-key-stdin"]
    result = cli("host", "add", "a", *flags, stdin="a" * 2 * MB)
    assert result.code == 2 and "--api-key-stdin is over the limit of 1 MB" in result.err


@pytest.mark.slow
def test_an_mcp_message_over_a_limit_is_refused_and_the_next_is_served():
    call = b'{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"index_list","arguments":%s}}\n'
    lines = [
        call % (1, DEEP),
        call % (2, b'"' + b"a" * 9 * MB + b'"'),
        b'{"jsonrpc":"2.0","id":3,"method":"ping"}\n',
    ]
    with subprocess.Popen(
        [ESKIT, "mcp", "--host", "demo"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        server.stdin.writelines(lines)
        server.stdin.flush()
        deep, large, ping = (json.loads(server.stdout.readline()) for _ in lines)
    assert deep["id"] == 1 and "100 levels" in deep["error"]["message"]
    assert large["id"] == 2 and "4 MB" in large["error"]["message"]
    assert (ping["id"], ping["result"], server.returncode) == (3, {}, 0)
