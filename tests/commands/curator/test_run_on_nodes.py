"""The actions that move shards, on three live nodes."""

import pytest

from tests.support.curator import write_actions

EVERY_INDEX = [{"filtertype": "pattern", "kind": "prefix", "value": "logs"}]


@pytest.fixture
def cluster(nodes, configure):
    warm = {"node.roles": ["data"], "node.attr.box": "warm"}
    three = nodes([{"node.attr.box": "hot"}, {"node.roles": ["data"], "node.attr.box": "hot"}, warm])
    configure(f'[hosts.test]\nurl = "{three.url}"\nprotected = false\n')
    return three


@pytest.fixture
def run(cli, tmp_path):
    def invoke(action, **options):
        actions = [{"action": action, "options": options, "filters": EVERY_INDEX}]
        return cli("curator", "run", write_actions(tmp_path / "actions.yml", actions), "--yes")

    return invoke


def logs(cluster, replicas=0):
    cluster.create_index("logs", docs=30, replicas=replicas, settings={"number_of_shards": 3})
    cluster.get("/_cluster/health?wait_for_status=green&wait_for_no_relocating_shards=true")


def places(cluster, name="logs"):
    return [(row["node"], row["state"]) for row in cluster.get(f"/_cat/shards/{name}?format=json")]


def test_an_allocation_is_done_once_every_shard_has_arrived(cluster, run):
    logs(cluster)

    result = run("allocation", key="box", value="warm", wait_for_completion=True)

    assert result.code == 0 and "cannot" not in result.out + result.err
    assert places(cluster) == [("node-3", "STARTED")] * 3


def test_an_allocation_names_the_replicas_that_have_no_node_to_follow_to(cluster, run):
    logs(cluster, replicas=1)

    result = run("allocation", key="box", value="warm", wait_for_completion=True)

    assert result.code == 0 and "3 more cannot follow" in result.out + result.err
    assert places(cluster).count(("node-3", "STARTED")) == 3


@pytest.mark.parametrize(("kind", "value"), [("require", "cold"), ("include", "cold"), ("exclude", "*")])
def test_an_allocation_that_no_node_fits_is_not_called_verified(cluster, run, kind, value):
    logs(cluster)

    result = run("allocation", key="box", value=value, allocation_type=kind, wait_for_completion=True)

    assert result.code == 1 and "3 shards cannot move" in result.err


def test_a_shrink_gathers_the_shards_first(cluster, run):
    logs(cluster)
    assert len(set(places(cluster))) == 3

    result = run("shrink", shrink_node="node-3", number_of_replicas=1)

    assert result.code == 0, result.out + result.err
    assert cluster.index_names() == ["logs-shrink"] and cluster.get("/logs-shrink/_count")["count"] == 30
    assert [state for _, state in places(cluster, "logs-shrink")] == ["STARTED"] * 2
