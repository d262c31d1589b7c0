from datetime import UTC, datetime

import pytest

from tests.support.invocations import local
from tests.support.log_lines import (
    GC,
    NOON,
    described,
    ecs,
    gc_pause,
    joined,
    later,
    left,
    log_at_home,
    plain,
    sample,
    write,
)

INVOCATION = local("{home}/server.log", rewind=log_at_home)
N2 = described("n2")
FULL = "rejected execution of x on EsThreadPoolExecutor[name = n1/write, queue capacity = 200, Running]"


@pytest.fixture
def timeline(cli):
    return lambda *words: cli("log", "timeline", *map(str, words), "--json").json


def test_nodes_in_different_zones_come_in_the_order_of_events(timeline, tmp_path):
    write(tmp_path / "n1/c.log", left("n2", later(20)), joined("n2", later(60)))
    write(tmp_path / "n2/c_server.json", ecs("started", later(50), "n2"))
    paused = plain(
        "[gc][old][5][2] duration [12s], collections [1]/[13s]", later(11), "n2", "WARN", GC, hours=9
    )
    write(tmp_path / "n2/c.log", paused, plain("started", later(50), "n2", hours=9))
    write(tmp_path / "n2/gc.log", gc_pause(12_000, later(10)), gc_pause(20, later(12)))

    rows = timeline(tmp_path / "n1", tmp_path / "n2")

    assert [(row["at"][11:], row["node"], row["kind"]) for row in rows] == [
        ("12:00:10Z", "n2", "gc-pause"),
        ("12:00:20Z", "n1", "node-left"),
        ("12:00:50Z", "n2", "node-started"),
        ("12:01:00Z", "n1", "node-joined"),
    ]


def test_a_plain_log_alone_is_utc_unless_a_zone_is_given(cli, timeline, tmp_path):
    path = write(tmp_path / "c.log", plain("started"))

    assert "read as UTC" in cli("log", "timeline", path).err
    assert timeline(path, "--timezone", "Asia/Tokyo")[0]["at"] == "2025-03-01T03:00:00Z"
    assert timeline(path, "--timezone=-03:00")[0]["at"] == "2025-03-01T15:00:00Z"
    assert cli("log", "timeline", path, "--timezone", "Mars").code == 2


def test_a_departure_that_every_node_logs_is_one_row_and_a_second_departure_another(timeline, tmp_path):
    echo = plain(
        f"removed {{{N2}}}, term: 1, version: 9, reason: ApplyCommitRequest{{term=1}}", later(-1), "n3"
    )
    path = write(
        tmp_path / "c.log", echo, left("n2", NOON), joined("n2", later(2)), left("n2", later(4), "lagging")
    )

    assert [row["summary"] for row in timeline(path)] == [
        "n2 left the cluster (disconnected)",
        "n2 joined the cluster",
        "n2 left the cluster (lagging)",
    ]


def test_a_burst_of_rejections_is_its_first_with_a_count(timeline, tmp_path):
    lines = [plain(FULL, later(seconds), level="WARN") for seconds in (0, 1, 2, 3600)]

    first, second = timeline(write(tmp_path / "c.log", *lines))

    assert (first["kind"], first["count"], first["last_at"]) == ("rejection", 3, "2025-03-01T12:00:02Z")
    assert "write" in first["summary"] and second["count"] == 1


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (f"master node changed {{previous [], current [{N2}]}}, term: 2", ["election"]),
        (f"cluster-manager node changed {{previous [{N2}], current []}}, term: 2", ["no-master"]),
        (f"node-left: [{N2}] with reason [disconnected]", ["node-left"]),
        (f"removed {{{N2}, {described('n3')}}}, term: 1", ["node-left", "node-left"]),
        ("updating [cluster.routing.allocation.enable] from [all] to [none]", ["setting"]),
        ("flood stage disk watermark [95%] exceeded on [id][n1][/data] free: 1gb[1%]", ["watermark"]),
        ("[parent] Data too large, data for [<http_request>] would be [1/1b]", ["breaker"]),
        ("java.lang.OutOfMemoryError: Java heap space", ["out-of-memory"]),
        ("Error while parsing document for index [a]: failed to parse field [n]", ["mapping-rejection"]),
        (
            f"removed {{{N2},}}, term: 1, reason: ApplyCommitRequest{{sourceNode={described('n1')}}}",
            ["node-left"],
        ),
        ("elected-as-master ([2] nodes joined)", ["election"]),
        ("[gc][9] overhead, spent [900ms] collecting in the last [1s]", ["gc-overhead"]),
        (FULL.replace("Running", "Terminated"), []),
        (f'failed to index {{source[{{"text":"{FULL}"}}]}}', []),
    ],
)
def test_each_kind_is_known_by_the_servers_words(timeline, tmp_path, text, kinds):
    rows = timeline(write(tmp_path / "c.log", plain(text, level="WARN")))

    assert [row["kind"] for row in rows] == kinds


def test_the_changes_of_that_cluster_and_time_are_merged_in(cli, timeline, live, hosts, tmp_path):
    live.create_index("orders")
    cli("index", "close", "orders", "--yes")
    now = datetime.now(UTC)

    def kinds(uuid, at):
        more = {"elasticsearch.cluster.uuid": uuid}
        lines = [ecs("started", later(-600, at), more=more), ecs("stopping ...", later(60, at), more=more)]
        return [row["kind"] for row in timeline(write(tmp_path / "c.json", *lines))]

    assert kinds(live.get("/")["cluster_uuid"], now) == ["node-started", "change", "node-stopped"]
    assert "change" not in kinds("another", now)
    assert "change" not in kinds(live.get("/")["cluster_uuid"], NOON)


def test_the_samples(timeline):
    rows = timeline(sample("es7-server-plain.log"), sample("es7-server.json"))

    assert [row["kind"] for row in rows] == ["stall"] * 5 + ["node-stopped"]
    assert rows[-1]["at"] == "2022-09-19T05:16:02Z"
