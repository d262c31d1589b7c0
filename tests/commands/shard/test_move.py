"""Moving a shard, on three live nodes."""

import pytest

from eskit.cluster.readers.sources import SOURCES
from tests.support.invocations import change
from tests.support.workload import in_background


def second_node(stage):
    stats = stage.live.get("/_nodes/stats/fs")
    stats["nodes"]["second"] = next(iter(stats["nodes"].values())) | {"name": "second"}
    for node in stats["nodes"].values():
        node["name"] = node["name"].replace(stage.live.node, stage.names["node"])
    copy = {"index": stage.names["orders"], "shard": "0", "prirep": "p", "state": "STARTED"}
    why = {"index": copy["index"], "shard": 0, "primary": True, "current_state": "started"}
    stage.replies = {
        SOURCES["node_stats"].path: stats,
        "/_cat/shards": [copy | {"node": stage.names["node"]}],
        "/_cluster/allocation/explain": why,
    }
    stage.effects = {"/_cluster/reroute": {"/_cat/shards": [copy | {"node": "second"}]}}


INVOCATION = change("{orders} 0 --to second", second_node)


@pytest.fixture
def cluster(nodes, configure):
    three = nodes([{}, {"node.roles": ["data"]}, {"node.roles": ["data"]}])
    configure(f'[hosts.test]\nurl = "{three.url}"\nprotected = false\n')
    return three


def index(cluster, name, replicas=0):
    """Gives its nodes, the primary's first, and then those without a copy."""
    cluster.create_index(name, docs=10, replicas=replicas)
    cluster.get("/_cluster/health?wait_for_status=green&wait_for_no_relocating_shards=true")
    return list(dict.fromkeys([*holders(cluster, name), *cluster.nodes]))


def holders(cluster, name):
    return [row["node"] for row in cluster.get(f"/_cat/shards/{name}?format=json&s=prirep")]


def test_a_move_waits_and_can_be_undone(cli, cluster):
    source, target, _ = index(cluster, "orders")
    cluster.request(
        "PUT", "/_cluster/settings", {"persistent": {"cluster.routing.allocation.enable": "none"}}
    )

    assert cli("shard", "move", "orders", "0", "--to", target, "--yes").code == 0
    assert holders(cluster, "orders") == [target] and cluster.get("/orders/_count")["count"] == 10
    assert "already" in cli("shard", "move", "orders", "0", "--to", target, "--yes").out
    assert cli("undo", "--yes").code == 0 and holders(cluster, "orders") == [source]


def test_one_of_several_copies_must_be_chosen(cli, cluster):
    primary, replica, free = index(cluster, "orders", replicas=1)

    def move(*words):
        return cli("shard", "move", "orders", *words, "--yes")

    unchosen, occupied = move("0", "--to", free), move("0", "--to", primary, "--from", replica)

    assert unchosen.code == 2 and f"{replica} (replica)" in unchosen.err and "--from" in unchosen.err
    assert occupied.code == 3 and "with another copy" in occupied.err
    assert "no started copy on" in move("0", "--to", free, "--from", free).err
    assert "Its shards are 0 to 0" in move("1", "--to", free).err
    assert move("0", "--to", free, "--from", replica, "--no-wait").code == 0
    cluster.get("/_cluster/health?wait_for_no_relocating_shards=true")
    assert holders(cluster, "orders") == [primary, free]


def test_the_allocators_objection_is_given_in_plain_words_and_nothing_is_sent(cli, cluster):
    source, target, _ = index(cluster, "orders")
    cluster.request("PUT", "/orders/_settings", {"index.routing.allocation.exclude._name": target})

    refused = cli("shard", "move", "orders", "0", "--to", target, "--yes")

    assert (
        refused.code == 3 and "An allocation filter keeps it off" in refused.err and "exclude" in refused.err
    )
    assert holders(cluster, "orders") == [source] and cli("history", "--json").json == []


def test_health_fix_moves_a_busy_shard_off_a_hot_node(cli, cluster, monkeypatch):
    monkeypatch.setattr("eskit.cluster.model.counters.SAMPLE_SECONDS", 1.0)
    for name in "abcdef":
        index(cluster, name)
    busy = [name for name in "abcdef" if holders(cluster, name) == ["node-2"]]

    def write():
        for name in busy:
            cluster.request("POST", f"/{name}/_bulk", '{"index":{}}\n{"n":1}\n' * 100)

    write()
    with in_background(write):
        result = cli("health", "fix", "load.hot-node", "--yes")

    assert len(busy) == 2 and result.code == 0, result.out + result.err
    assert [entry["operation"] for entry in cli("history", "--json").json] == ["shard move"]
    assert holders(cluster, busy[0]) != holders(cluster, busy[1])
