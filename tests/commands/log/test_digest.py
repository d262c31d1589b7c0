import gzip
import json
import shutil
import tarfile
import zipfile

import pytest

from eskit.logs.limits import LONGEST_LINE, MOST_GROUPS
from tests.support.invocations import local
from tests.support.log_lines import (
    STAR,
    ecs,
    gc_pause,
    later,
    log_at_home,
    plain,
    sample,
    slow_ecs,
    slow_plain,
    write,
)

INVOCATION = local("{home}/server.log", rewind=log_at_home)
TRACE = [
    "org.elasticsearch.transport.RemoteTransportException: [n2] failed",
    "\tat org.elasticsearch.Some.thing(Some.java:1) ~[elasticsearch.jar]",
    "Caused by: java.io.IOException: No space left on device",
    "\t... 22 more",
]


@pytest.fixture
def digest(cli, tmp_path):
    """The digest of one file with these lines."""
    return lambda *lines: cli("log", "digest", write(tmp_path / "a.log", *lines), "--json").json


def counts(groups):
    return {group["message"]: group["count"] for group in groups}


def test_slow_searches_are_grouped_by_shape_across_formats(digest):
    other = {"query": {"wildcard": {"page": {"value": "*boots"}}}}

    found = digest(
        slow_ecs(STAR, took=100, client="shop", more={"user.name": "web"}),
        slow_plain(other, later(1), took=300, index="visits-2", client="shop"),
        slow_ecs({"query": {"match_all": {}}}, later(2), took=5),
    )

    star, _ = found["slow_queries"]
    assert star["shape"] == '{"query":{"wildcard":{"page":"*?"}}}' and star["costs"] == ["leading wildcard"]
    assert (star["count"], star["total_ms"], star["max_ms"]) == (2, 400, 300)
    assert star["indices"] == ["visits-2", "visits"] and star["clients"] == ["shop", "user web"]


def test_slow_indexing_shows_no_document(digest):
    text = '[shop/u1] took[2s], took_millis[2000], id[7], routing[], source[{"card":"4111"}]'

    found = digest(plain(text, logger="i.i.s.index"))

    assert [(row["index"], row["max_ms"]) for row in found["slow_indexing"]] == [("shop", 2000)]
    assert found["slow_queries"] == [] and "4111" not in json.dumps(found)


def test_messages_are_grouped_by_pattern_with_the_gravest_first(digest):
    found = digest(
        *(plain(f"[logs-{n}] creating index, shards [{n}]/[1] in {n}ms", later(n)) for n in range(3)),
        plain("disk is failing", level="ERROR"),
        "not a log line",
    )

    error, created = found["messages"]
    assert error["message"] == "disk is failing" and (found["lines"], found["unread_lines"]) == (5, 1)
    assert (created["message"], created["count"]) == ("[…] creating index, shards […]/[…] in …", 3)
    assert (created["first"], created["last"]) == ("2025-03-01T12:00:00Z", "2025-03-01T12:00:02Z")


OLDER_JSON = (
    '{"type": "server", "timestamp": "2025-03-01T12:00:00,123Z", "level": "WARN", "component": "o.e.X", '
)
TRACED = {
    "plain": [plain("failed", level="WARN"), *TRACE],
    "ecs": [ecs("failed", level="WARN", more={"error.stack_trace": "\n".join(TRACE)})],
    "older": [
        OLDER_JSON + '"node.name": "n1", "message": "failed" , ',
        *('"stacktrace": [' + ",\n".join(json.dumps(line.strip()) for line in TRACE) + "] }").splitlines(),
    ],
}


@pytest.mark.parametrize("layout", TRACED)
@pytest.mark.parametrize(
    "prefix",
    [
        "",
        "es01-1  | ",
        "\x1b[36mes01 |\x1b[0m 2025-03-01T12:00:00.123456789Z ",
        "Mar  1 12:00:00 host systemd-entrypoint[812]: ",
        "2025-03-01T12:00:00+0000 host elasticsearch[812]: ",
    ],
)
def test_a_stack_trace_belongs_to_its_event_behind_any_prefix(digest, layout, prefix):
    found = digest(*(prefix + line for line in TRACED[layout]))

    [message] = found["messages"]
    assert (message["message"], message["cause"]) == ("failed", "IOException: No space left on device")
    assert found["unread_lines"] == 0


def test_containers_that_write_at_once_keep_their_own_traces(digest):
    found = digest(f"a | {plain('one')}", f"b | {plain('two')}", f"a | {TRACE[2]}", "kibana |  ready")

    causes = {message["message"]: message["cause"] for message in found["messages"]}
    assert causes == {"one": "IOException: No space left on device", "two": None}
    assert found["unread_lines"] == 1


@pytest.mark.parametrize("hours", [0, 5.5, -8])
def test_an_event_in_both_logs_counts_once_and_two_alike_count_twice(cli, tmp_path, hours):
    in_plain = [plain("older", later(-9), hours=hours), *[plain("twice", hours=hours)] * 2]
    write(tmp_path / "logs/c.log", *in_plain, slow_plain(STAR, hours=hours))
    write(tmp_path / "logs/c_server.json", ecs("twice"), ecs("twice"), ecs("twice", later(9)), slow_ecs(STAR))

    result = cli("log", "digest", str(tmp_path / "logs"), str(tmp_path / "logs/c.log"), "--json")

    assert counts(result.json["messages"]) == {"twice": 3, "older": 1}
    assert result.json["slow_queries"][0]["count"] == 1 and result.json["duplicates"] == 3
    assert result.json["first"] == "2025-03-01T11:59:51Z" and result.err == ""


def test_deprecations_are_told_from_loggers_that_shorten_alike(digest):
    found = digest(
        plain("[] [a.b] setting was deprecated", level="WARN", logger="o.e.d.c.s.Settings"),
        plain("[c] is deprecated", level="WARN", logger="o.o.d.c.s.Settings"),
        plain("no peers", level="WARN", logger="o.e.d.PeerFinder"),
        plain("rolled over", logger="o.e.d.l.DataStreamLifecycleService"),
    )

    assert counts(found["deprecations"]) == {"[a.b] setting was deprecated": 1, "[c] is deprecated": 1}
    assert len(found["messages"]) == 2


def test_gc_logs_of_new_and_old_jdks(digest):
    new = digest(gc_pause(1500), "[0.5s][info][gc] GC(0) Y: Pause Mark Start 0,250ms")
    old = digest(
        "2019-01-01T00:00:00.000+0100: 1.2: [GC (Allocation Failure) 1.2: [ParNew",
        "Desired survivor size 1 bytes, new threshold 1 (max 6)",
        ": 2K->1K(3K), 0.2 secs] [Times: user=0.40 sys=0.00, real=0.20 secs]",
        "2019-01-01T00:00:01.000+0100: 2.2: [CMS-concurrent-mark: 9/9 secs] [Times: user=1 sys=0, real=9.00 secs]",
    )

    assert (new["gc"]["pauses"], new["gc"]["total_ms"]) == (2, 1500.25)
    assert new["gc"]["nodes"][0]["heap_after_percent"] == 50
    assert (old["gc"]["total_ms"], old["unread_lines"], old["first"]) == (200, 0, "2018-12-31T23:00:00Z")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_with_its_last_line_cut(cli, tmp_path, encoding):
    text = "\r\n".join([ecs("één"), ecs("één"), ecs("cut")[:50]])
    (tmp_path / "a.json").write_bytes(text.encode(encoding))

    found = cli("log", "digest", str(tmp_path / "a.json"), "--json").json

    assert counts(found["messages"]) == {"één": 2} and (found["lines"], found["unread_lines"]) == (3, 1)


def test_a_bundle_is_read_as_a_zip_or_a_folder_and_needs_no_config(cli, tmp_path):
    top = tmp_path / "bundle/local-diagnostics"
    write(top / "version.json", "{}")
    write(top / "diagnostics.log", "collecting")
    write(top / "logs/c.log", plain("today"))
    (top / "logs/c-1.log.gz").write_bytes(gzip.compress(plain("yesterday").encode()))
    packed = shutil.make_archive(str(tmp_path / "packed"), "zip", top.parent)

    for words in ([packed], [str(top)], ["--bundle", packed]):
        result = cli("log", "digest", *words, "--json")
        assert counts(result.json["messages"]) == {"today": 1, "yesterday": 1}
        assert result.code == 0 and result.json["problems"] == []


def test_each_bad_file_is_named_and_the_others_are_read(cli, tmp_path):
    good = write(tmp_path / "good.log", plain("fine"))
    whole = gzip.compress("".join(f"{plain(f'kept {n}')}\n" for n in range(5000)).encode())
    (tmp_path / "cut.gz").write_bytes(whole[:-500])
    (tmp_path / "heap.hprof").write_bytes(bytes(range(256)))
    (tmp_path / "fake.zip").write_text("no")
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(good)
    with zipfile.ZipFile(tmp_path / "lzma.zip", "w", zipfile.ZIP_LZMA) as archive:
        archive.write(good, "a.log")
    said = {
        "cut.gz": "cut short",
        "heap.hprof": "not a server",
        "fake.zip": "damaged",
        "absent": "No such file",
    }
    said |= {"all.tar.gz": "Unpack it", "lzma.zip": "Unpack the zip"}

    result = cli("log", "digest", good, *(str(tmp_path / name) for name in said), "--json")

    assert result.code == 1 and counts(result.json["messages"]).keys() == {"fine", "kept …"}
    for name, words in said.items():
        assert any(name in line and words in line for line in result.err.splitlines()), name


def test_nothing_to_read_is_an_error(cli, tmp_path):
    unknown = cli("log", "digest", write(tmp_path / "notes.txt", "hello"))

    assert unknown.code == 1 and "No log could be read" in unknown.err and unknown.out == ""
    assert cli("log", "digest").code == 2


@pytest.mark.parametrize(("filling", "said"), [(b"\n", "no log event"), (b"a", "times its size")])
def test_a_gzip_bomb_is_stopped(cli, tmp_path, filling, said):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(f"{plain('first')}\n".encode() + filling * 70 * 2**20))

    result = cli("log", "digest", str(tmp_path / "bomb.gz"), "--json")

    assert result.code == 1 and said in result.err and counts(result.json["messages"]) == {"first": 1}


def test_a_line_of_any_length_is_one_line(digest):
    found = digest(ecs("x" * 3 * LONGEST_LINE), ecs("next"))

    assert (found["lines"], found["unread_lines"], counts(found["messages"])) == (2, 1, {"next": 1})


def test_past_the_limit_of_groups_the_heaviest_and_the_sums_survive(digest):
    light = [slow_ecs({"query": {"term": {f"f{n}": 1}}}, took=1) for n in range(2 * MOST_GROUPS)]

    rows = digest(*light, slow_ecs(STAR, took=9000), *light)["slow_queries"]

    assert len(rows) <= MOST_GROUPS + 1 and rows[0]["costs"] == ["leading wildcard"]
    assert sum(row["count"] for row in rows) == 4 * MOST_GROUPS + 1


@pytest.mark.parametrize("command", ["digest", "timeline"])
def test_secrets_and_documents_are_masked_and_escapes_are_spelled_out(cli, tmp_path, command):
    texts = [
        "updating [a.url] from [] to [https://bob:hunter2@example.org/]",
        "updating [xpack.x.auth.password] from [hunter2] to [hunter2]",
        "JVM arguments [-Dkeystore.password=hunter2, -Xmx1g]",
        "sent Authorization: Basic hunter2",
        'failed on {"api_key": "hunter2"}',
        'failed to execute index {source[{"name":"hunter2"}]}',
        "updating [a.b] from [] to [\x1b]0;title\x07]",
    ]
    path = write(tmp_path / "a.json", *map(ecs, texts), slow_ecs(STAR, client="token=hunter2"))

    for more in ([], ["--json"]):
        out = cli("log", command, path, *more).out
        assert "***" in out and "hunter2" not in out and "\x1b" not in out and "\x07" not in out


def test_since_leaves_out_what_came_before(cli, tmp_path):
    path = write(tmp_path / "a.log", ecs("old"), ecs("new", later(3600)))

    found = cli("log", "digest", path, "--since", "2025-03-01T21:30+09:00", "--json").json

    assert counts(found["messages"]) == {"new": 1}


def test_the_samples(cli):
    found = cli("log", "digest", sample(), "--json").json

    assert found["problems"] == [] and found["duplicates"] == 22
    assert found["unread_lines"] == 13  # what OpenSearch's start script and JVM print
    assert sorted(row["count"] for row in found["slow_queries"]) == [3, 5, 5]
    assert found["gc"]["pauses"] == 17
