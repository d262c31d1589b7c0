"""Incidents that take several nodes."""

import pytest

SWITCH = "cluster.routing.allocation.enable"


@pytest.fixture
def cluster(nodes, configure):
    data_only = {"node.roles": ["data"]}
    zones = [
        {"node.attr.zone": "a"},
        {"node.attr.zone": "a", **data_only},
        {"node.attr.zone": "b", **data_only},
    ]
    three = nodes(zones)
    configure(f'[hosts.test]\nurl = "{three.url}"\nprotected = false\n')
    return three


def allocation(cli):
    return [f for f in cli("health", "report", "--json").json["findings"] if f["id"].startswith("allocation")]


def settle(cluster, wait=""):
    quiet = "wait_for_no_initializing_shards=true&wait_for_events=languid&timeout=60s"
    return cluster.get(f"/_cluster/health?{quiet}{wait}")


def test_uneven_zones_are_named_and_left_to_a_person(cli, cluster):
    cluster.request("PUT", "/_cluster/settings", {"persistent": {
        "cluster.routing.allocation.awareness.attributes": "zone",
        "cluster.routing.allocation.awareness.force.zone.values": "a,b,c",
    }})  # fmt: skip
    cluster.create_index("logs", replicas=2)
    settle(cluster)

    (found,) = allocation(cli)

    assert found["id"] == "allocation.awareness" and "No node has zone c" in found["cause"]
    assert cli("health", "fix", "--yes").code == 0 and settle(cluster)["status"] == "green"


def test_only_one_node_leaves_the_exclude_list(cli, cluster):
    key = "cluster.routing.allocation.exclude._name"
    cluster.request("PUT", "/_cluster/settings", {"persistent": {key: "node-2,node-3"}})
    assert allocation(cli) == []
    cluster.create_index("logs", replicas=1)

    assert cli("health", "fix", "--yes", "--json").json["changes"] == []
    assert cli("health", "fix", "allocation.filter", "--yes").code == 0

    assert cluster.get("/_cluster/settings?flat_settings=true")["persistent"] == {key: "node-3"}


def test_a_lost_node_is_the_cause_and_allocation_stays_off_until_it_is_back(cli, cluster):
    cluster.create_index("everywhere", docs=1, replicas=2)
    cluster.create_index("only-there", docs=1, settings={"index.routing.allocation.require._name": "node-3"})
    settle(cluster, "&wait_for_status=green")
    cli("health", "report")
    cluster.request("PUT", "/_cluster/settings", {"persistent": {SWITCH: "primaries"}})
    cluster.stop_node("node-3")
    try:
        settle(cluster, "&wait_for_nodes=2")
        found = {finding["id"]: finding for finding in allocation(cli)}
        fixed = cli("health", "fix", "--yes", "--json")
        gone = cli("health", "diff", "--since", "1d", "--json").json["nodes_gone"]
        refused = cli("shard", "accept-loss", "only-there", "0", "--yes")
    finally:
        cluster.start_node("node-3")

    assert found["allocation.copy-lost"]["resources"] == ["only-there"]
    assert found["allocation.node-lost"]["resources"] == ["everywhere"]
    assert "allocation.too-few-nodes" not in found and not found["allocation.disabled"]["automatic"]
    assert (fixed.code, fixed.json["changes"], gone) == (1, [], ["node-3"])
    assert all("node-3 (id " in found[id]["cause"] for id in ("allocation.copy-lost", "allocation.node-lost"))
    assert refused.code == 2 and "--empty-on" in refused.err
    settle(cluster, "&wait_for_status=yellow")
    assert cli("health", "fix", "allocation.disabled", "--yes").code == 0
    assert settle(cluster)["status"] == "green"


def test_a_lost_shard_can_be_started_empty(cli, cluster):
    cluster.create_index("only-there", docs=1, settings={"index.routing.allocation.require._name": "node-2"})
    cluster.stop_node("node-2")
    try:
        settle(cluster, "&wait_for_nodes=2")
        words = ("shard", "accept-loss", "only-there", "0", "--empty-on", "node-1")
        assert "Lost: Every document" in cli(*words, "--dry-run").out
        assert cli(*words, "--yes").code == 0
        assert cluster.get("/only-there/_count")["count"] == 0
    finally:
        cluster.start_node("node-2")
