"""Emptying a node, and asking whether it can be stopped, on two live nodes."""

import pytest

from eskit.cluster.readers.sources import SOURCES
from tests.support.invocations import EXCLUDED, change, cluster_has, reset_cluster


def empty_node(stage):
    cluster_has({EXCLUDED: None})(stage)
    stats = stage.live.get("/_nodes/stats/fs")
    stats["nodes"]["second"] = next(iter(stats["nodes"].values())) | {"name": "second"}
    stage.replies = {"/_cat/shards": [], SOURCES["node_stats"].path: stats}


INVOCATION = change("{node}", empty_node, reset_cluster)
NAMES = "cluster.routing.allocation.exclude._name"
ON_SECOND = {"index.routing.allocation.require._name": "node-2"}
MARKS = {"low": "900tb", "high": "20mb", "flood_stage": "10mb"}
FULL = {f"cluster.routing.allocation.disk.watermark.{level}": free for level, free in MARKS.items()}
ZONES = {"cluster.routing.allocation.awareness.attributes": "rack"}  # which no node has


@pytest.fixture
def cluster(nodes, configure):
    two = nodes([{"node.attr.zone": "a"}, {"node.attr.zone": "b", "node.roles": ["data"]}])
    configure(f'[hosts.test]\nurl = "{two.url}"\nprotected = false\n')
    return two


def index(cluster, name, **options):
    cluster.create_index(name, docs=10, **options)
    cluster.get("/_cluster/health?wait_for_status=green&wait_for_no_relocating_shards=true")


def holders(cluster):
    return {row["node"] for row in cluster.get("/_cat/shards?format=json")}


def lists(cluster):
    layers = cluster.get("/_cluster/settings?flat_settings=true")
    return {layer: values[NAMES] for layer, values in layers.items() if NAMES in values}


def put(cluster, **layers):
    cluster.request("PUT", "/_cluster/settings", layers)


@pytest.mark.parametrize("layer", ["persistent", "transient"])
def test_drain_adds_to_the_list_where_it_is_and_undrain_reverses_it(cli, cluster, layer):
    index(cluster, "logs", settings={"number_of_shards": 4})
    put(cluster, **{layer: {NAMES: "retired"}})
    assert holders(cluster) == {"node-1", "node-2"}

    assert cli("node", "drain", "node-2", "--yes").code == 0
    assert holders(cluster) == {"node-1"} and lists(cluster) == {layer: "retired,node-2"}
    assert cluster.get("/logs/_count")["count"] == 10
    assert "already excluded" in cli("node", "drain", "node-2", "--yes").out
    assert cli("node", "drain", "node-1", "--yes").code == 3
    assert cli("node", "undrain", "node-2", "--yes").code == 0 and lists(cluster) == {layer: "retired"}


def test_undrain_uncovers_no_hidden_list_and_knows_nodes_that_left(cli, cluster):
    put(cluster, persistent={NAMES: "node-1,gone"}, transient={NAMES: "node-2"})

    assert cli("node", "undrain", "node-2", "--yes").code == 0
    assert cli("node", "undrain", "gone", "--yes").code == 0
    assert lists(cluster) == {"persistent": "node-1", "transient": ""}


def test_undrain_leaves_a_pattern_that_covers_other_nodes(cli, cluster):
    put(cluster, persistent={NAMES: "node-*"})

    assert cli("node", "undrain", "node-2", "--yes").code == 3 and lists(cluster) == {"persistent": "node-*"}


@pytest.mark.parametrize(
    "options, settings, reason",
    [
        ({"replicas": 1}, {}, "has a copy already"),
        ({"settings": ON_SECOND}, {}, "require._name"),
        (
            {"settings": {"number_of_shards": 2, "routing.allocation.total_shards_per_node": 1}},
            {},
            "per_node",
        ),
        ({"settings": {"number_of_shards": 2}}, FULL, "watermark"),
        ({"settings": {"number_of_shards": 2}}, ZONES, "awareness"),
        ({"settings": {"number_of_shards": 2}}, {"cluster.routing.allocation.enable": "none"}, "enable"),
    ],
)
def test_drain_is_refused_when_the_shards_have_nowhere_to_go(cli, cluster, options, settings, reason):
    index(cluster, "logs", **options)
    if settings:
        put(cluster, persistent=settings)

    result = cli("node", "drain", "node-2", "--yes")

    assert result.code == 3 and reason in result.err and "logs" in result.err and not lists(cluster)


def test_an_index_that_expands_gives_up_its_copy(cli, cluster):
    index(cluster, "config", settings={"auto_expand_replicas": "0-1"})

    assert cli("node", "drain", "node-2", "--yes").code == 0 and holders(cluster) == {"node-1"}


def test_a_stalled_drain_says_why_and_can_be_resumed(cli, cluster):
    index(cluster, "logs", settings={"number_of_shards": 2})
    put(cluster, persistent={"cluster.routing.allocation.node_concurrent_recoveries": 0})
    assert cli("node", "drain", "node-2", "--yes", "--no-wait").code == 0
    cluster.request("PUT", "/logs/_settings", {"index.routing.allocation.exclude._name": "node-1"})

    stalled = cli("resume", "--yes", "--timeout", "0")

    assert stalled.code == 1 and "cannot move" in stalled.err and "node-1" in stalled.err
    cluster.request("PUT", "/logs/_settings", {"index.routing.allocation.exclude._name": None})
    put(cluster, persistent={"cluster.routing.allocation.node_concurrent_recoveries": None})
    assert cli("resume", "--yes").code == 0 and holders(cluster) == {"node-1"}


def blockers(cli, node):
    result = cli("node", "check", node, "--json")
    assert result.code == (0 if result.json["safe_to_stop"] else 3)
    assert not any("Could not" in concern["detail"] for concern in result.json["concerns"])
    return [concern["topic"] for concern in result.json["concerns"] if concern["blocks"]]


def test_check_knows_sole_copies_and_the_quorum(cli, cluster):
    index(cluster, "mirrored", replicas=1)
    assert blockers(cli, "node-2") == [] and blockers(cli, "node-1") == ["quorum"]

    index(cluster, "single", settings=ON_SECOND)
    assert blockers(cli, "node-2") == ["copies"]


def test_check_knows_a_running_snapshot(cli, cluster):
    index(cluster, "single", settings=ON_SECOND)
    slow = {"location": f"{cluster.repo_root}/slow", "max_snapshot_bytes_per_sec": "1kb"}
    cluster.request("PUT", "/_snapshot/slow", {"type": "fs", "settings": slow})
    cluster.request("PUT", "/_snapshot/slow/nightly")

    assert blockers(cli, "node-2") == ["copies", "snapshots"]


def test_health_fix_does_not_cancel_a_drain(cli, cluster):
    index(cluster, "logs")
    assert cli("node", "drain", "node-2", "--yes").code == 0
    cluster.create_index("new", replicas=1)

    [left] = [
        one
        for one in cli("health", "fix", "--yes", "--json").json["left"]
        if one["id"] == "allocation.filter"
    ]

    assert "did this on" in left["advice"] and lists(cluster) == {"persistent": "node-2"}
    assert cli("health", "fix", "allocation.filter", "--yes").code == 0 and lists(cluster) == {}


def test_a_node_that_dies_is_not_reported_as_drained(cli, cluster):
    index(cluster, "logs", settings={"number_of_shards": 2})
    put(cluster, persistent={"cluster.routing.allocation.node_concurrent_recoveries": 0})
    cli("node", "drain", "node-2", "--yes", "--no-wait")
    cluster.stop_node("node-2")
    cluster.get("/_cluster/health?wait_for_nodes=1")

    result = cli("resume", "--yes")

    assert result.code == 1 and "left the cluster" in result.err
