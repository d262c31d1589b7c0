"""Migrating on three nodes, under a writer, with eskit killed before and after each request."""

import pytest

from tests.support.migrations import (
    Application,
    Killed,
    Moments,
    killed_at_each,
    leftovers,
    own_indices,
    said,
    settings_of,
)

pytestmark = pytest.mark.needs("reindex")
WAYS = {"copy": ("--field", "price=double"), "shrink": ("--shards", "1"), "split": ("--shards", "6")}


@pytest.fixture
def cluster(nodes, configure):
    three = nodes([{}, {}, {}])
    configure(f'[hosts.test]\nurl = "{three.url}"\nprotected = false\n')
    return three


def application(cluster, name):
    cluster.create_index(f"{name}-v1", replicas=1, settings={"number_of_shards": 3})
    cluster.request("PUT", f"/{name}-v1/_alias/{name}")
    cluster.get("/_cluster/health?wait_for_status=green&wait_for_no_relocating_shards=true")
    return Application(cluster, name, seed=1).fill(500)


@pytest.mark.parametrize("way", WAYS)
def test_the_new_index_equals_the_acknowledged_writes(cli, cluster, monkeypatch, way):
    with application(cluster, "orders") as app:
        result, moments = killed_at_each(
            cli, Moments(monkeypatch), ("index", "migrate", "orders", *WAYS[way])
        )

    assert result.code == 0, f"{moments}\n{result.out}{result.err}"
    assert len(moments) >= 10 and f"by a {way}" in result.out
    assert list(cluster.get("/_alias/orders")) == ["orders-v2"] and app.found() == app.documents
    assert min(app.counts[kind] for kind in ("created", "updated", "deleted")) > 0
    assert leftovers(cluster, "orders-v2") == [] and leftovers(cluster, "orders-v1") == ["index.blocks.write"]
    assert settings_of(cluster, "orders-v2")["index.number_of_replicas"] == "1"
    assert cluster.get("/_cluster/health/orders-v2")["status"] == "green"


@pytest.mark.parametrize(
    "way, words",
    [
        *(
            ("copy", words)
            for words in ("wait_for_active", "wait_for_completion", "/_block", "-v2/_settings")
        ),
        *(("shrink", words) for words in ("-v1/_settings", "/_shrink")),
    ],
)
def test_undo_after_a_kill_leaves_the_old_index_as_it_was(cli, cluster, monkeypatch, way, words):
    with application(cluster, "orders") as app:
        Moments(monkeypatch).kill_at("after", words)
        with pytest.raises(Killed):
            cli("index", "migrate", "orders", *WAYS[way], "--yes")
        result = cli("undo", "--yes")

    assert result.code == 0, result.out + result.err
    assert own_indices(cluster) == ["orders-v1"]
    assert leftovers(cluster, "orders-v1") == [] and app.write() and app.found() == app.documents


def test_a_shrink_whose_shards_may_not_move_leaves_no_pin(cli, cluster):
    application(cluster, "orders")
    cluster.request(
        "PUT", "/_cluster/settings", {"persistent": {"cluster.routing.allocation.enable": "none"}}
    )

    result = cli("index", "migrate", "orders", "--shards", "1", "--yes")

    assert result.code == 1 and "--copy" in said(result)
    assert leftovers(cluster, "orders-v1") == []
