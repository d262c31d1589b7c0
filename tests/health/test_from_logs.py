import json
import uuid
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.support.fake_model import call, say
from tests.support.log_lines import STAR, gc_pause, joined, later, left, plain, slow_ecs, write

MATCH = {"query": {"match": {"title": {"query": "shoes"}}}}
BREAKER = "[request] New used memory 9 [9b] for data of [<agg>] would be larger than configured breaker: 1, breaking"
FULL = "rejected execution of x on EsThreadPoolExecutor[name = n1/search, queue capacity = 1000]"


def from_logs(result):
    return [finding for finding in result.json["findings"] if finding["id"].startswith("logs.")]


@pytest.fixture
def hour_ago(cli):
    now = datetime.fromisoformat(cli("health", "report", "--host", "demo", "--json").json["captured_at"])
    return now - timedelta(hours=1)


@pytest.fixture
def report(cli, tmp_path):
    def run(lines):
        path = write(tmp_path / "logs/c.log", *lines)
        return from_logs(cli("health", "report", "--host", "demo", "--logs", path, "--json"))

    return run


def rejected(at):
    text = '[trail][0] failed to execute bulk item (index) index {[trail][1], source[{"actor":"bob"}]}'
    error = (
        "org.elasticsearch.index.mapper.DocumentParsingException: [1:6] object mapping for [actor] tried to"
    )
    return f"{plain(text, at, level='DEBUG')}\n{error}"


# The line that is repeated, how often it must be, and the words that the finding must have.
TROUBLES = {
    "logs.costly-search": (
        lambda at: slow_ecs({"from": 9000}, at, 80, client="crawler"),
        5,
        "deep paging|crawler",
    ),
    "logs.slow-search": (lambda at: slow_ecs(MATCH, at, 2000), 10, "visits|title"),
    "logs.slow-indexing": (lambda at: plain("[shop/u] took[2s], took_millis[2000]", at), 10, "shop"),
    "logs.mapping-rejections": (rejected, 5, "trail|field actor"),
    "logs.gc-pauses": (lambda at: f"n2 | {gc_pause(2500, at)}", 3, "n2|2.5 s"),
    "logs.out-of-memory": (lambda at: plain("java.lang.OutOfMemoryError: heap", at, level="ERROR"), 1, "n1"),
    "logs.node-leaving": (lambda at: f"{left('n2', at)}\n{joined('n2', later(9, at))}", 3, "n2|disconnected"),
    "logs.breaker": (lambda at: plain(BREAKER, at, level="WARN"), 3, "request|n1"),
    "logs.rejections": (lambda at: plain(FULL, at, level="WARN"), 10, "search|n1"),
}


@pytest.mark.parametrize("id", TROUBLES)
def test_a_trouble_is_an_alarm_only_when_it_is_repeated_and_recent(report, hour_ago, id):
    line, enough, words = TROUBLES[id]

    def lines(times, start):
        return [line(later(60 * n, start)) for n in range(times)]

    [finding] = report(lines(enough, hour_ago))
    [old] = report(lines(enough, hour_ago - timedelta(days=3)))

    assert finding["id"] == id and finding["severity"] in ("warning", "critical") and finding["advice"]
    assert all(word in finding["summary"] + finding["cause"] for word in words.split("|")), finding
    assert old["severity"] == "info" and old["summary"].startswith("In the past, last seen at")
    assert {found["severity"] for found in report(lines(enough - 1, hour_ago))} <= {"info"}


def test_a_healthy_node_that_logs_every_search_and_is_restarted_raises_nothing(report, hour_ago):
    lines = [slow_ecs(MATCH, hour_ago, took=20)] * 200 + [slow_ecs(STAR, hour_ago, took=30)] * 6
    lines += [gc_pause(40, hour_ago)] * 50
    for restart in (later(600 * n, hour_ago) for n in range(3)):
        lines += [plain("stopping ...", restart, "n2"), left("n2", later(1, restart))]

    assert report(lines) == []


def test_a_log_that_cannot_be_read_is_unknown_and_the_others_count(cli, tmp_path, hour_ago):
    good = write(tmp_path / "a.json", *[slow_ecs(STAR, hour_ago)] * 5)

    result = cli("health", "report", "--host", "demo", "--logs", good, "--logs", "absent.log", "--json")

    assert [finding["id"] for finding in from_logs(result)] == ["logs.costly-search"]
    assert ["absent.log"] in [f["resources"] for f in result.json["findings"] if f["severity"] == "unknown"]


def test_a_finding_from_logs_has_no_fix(cli, live, hosts):
    result = cli("health", "fix", "logs.costly-search", "--yes")

    assert result.code == 2 and "--logs" in result.err


def test_a_search_box_that_starts_with_a_star_is_named_until_its_index_is_gone(cli, live, hosts, proxy):
    """After https://github.com/elastic/elasticsearch/issues/19239, with the threshold scaled down with the data."""
    [node] = live.get("/_nodes/settings")["nodes"].values()
    folder = node["settings"]["path"]["logs"]
    if not any(Path(folder).glob(f"{node['settings']['cluster']['name']}*slowlog*")):
        pytest.skip("this server's logs are not on this machine")
    fields = {"caller": {"type": "keyword"}, "page": {"type": "keyword"}}
    settings = {"number_of_replicas": 0, "search.slowlog.threshold.query.warn": "5ms"}
    live.request("PUT", "/visits", {"settings": settings, "mappings": {"properties": fields}})
    documents = (
        {"caller": f"{n}.10.7.{n}.example.net", "page": f"/{n}{'/shelf/row' * 12}/{n}"} for n in range(12_000)
    )
    bulk = "".join(f'{{"index":{{}}}}\n{json.dumps(document)}\n' for document in documents)
    live.request("POST", "/visits/_bulk?refresh=true", bulk)
    for n in range(15):
        should = [{"wildcard": {field: f"*.7.{n}*{uuid.uuid4().hex[:8]}*"}} for field in fields]
        live.request("POST", "/visits/_search", {"query": {"bool": {"should": should}}})
    words = ("health", "report", "--logs", folder, "--json")

    [finding] = [found for found in from_logs(cli(*words)) if found["resources"] == ["visits"]]

    assert finding["severity"] == "warning" and "leading wildcard on caller, page" in finding["summary"]
    assert "logs." not in json.dumps(cli("health", "diff", "--json").json) and proxy.writes == []
    live.request("DELETE", "/visits")
    assert [f["severity"] for f in from_logs(cli(*words)) if f["resources"] == ["visits"]] == ["info"]


def test_a_model_can_name_no_file_of_its_own(cli, configure, model, tmp_path, hour_ago):
    path = write(tmp_path / "a.json", *[slow_ecs(STAR, hour_ago)] * 5)
    configure(model.config)
    model.script(call("health_report", host="demo", logs=[path]), say("Done."))

    cli("ai", "--host", "demo", "read the logs")

    [result] = model.results()
    assert result["is_error"] and "has not given" in result["content"] and "wildcard" not in result["content"]
