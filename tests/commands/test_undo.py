import pytest

from tests.support.backups import COPY, behind, documents, inject
from tests.support.invocations import change, made_change, reset_cluster
from tests.support.troubles import REFRESH

INVOCATION = change("", made_change, reset_cluster)
SWAP = f"{COPY} --swap-alias shop"


def write(live, name, number):
    for n in range(number):
        live.request("POST", f"/{name}/_doc?refresh=true", {"n": n})


@pytest.mark.parametrize("line", [COPY, SWAP])
@pytest.mark.needs("reindex")
def test_undo_keeps_the_copy_of_a_source_that_was_emptied(eskit, live, line):
    assert eskit(line).code == 0
    assert "Lost: The copy copy, with 20 documents" in eskit("undo --dry-run").text
    live.request("POST", "/orders/_delete_by_query?refresh=true", {"query": {"match_all": {}}})
    assert eskit("undo --yes").code == 3 and len(documents(live, "copy")) == 20


@pytest.mark.needs("reindex")
def test_undo_keeps_a_copy_with_its_own_writes_though_the_source_has_more(eskit, live):
    eskit(SWAP)
    write(live, "shop", 5)
    write(live, "orders", 6)
    assert eskit("undo --yes").code == 3 and len(documents(live, "shop")) == 25


@pytest.mark.needs("reindex")
def test_undo_keeps_an_unfinished_copy_that_others_wrote_to(eskit, live, proxy):
    inject(proxy, "rejected", "POST", "/_reindex")
    assert eskit(COPY).code == 1
    write(live, "copy", 2)
    assert eskit("undo --yes").code == 3 and len(documents(live, "copy")) == 2


@pytest.mark.needs("reindex")
def test_undo_moves_the_alias_back_to_a_changed_source_and_keeps_the_copy(eskit, live):
    eskit(SWAP)
    write(live, "orders", 1)
    result = eskit("undo --yes")
    assert result.code == 0 and "Not done: Delete the copy" in result.text and "took 1 write" in result.text
    assert behind(live) == ["orders"] and len(documents(live, "copy")) == 20


def settings(server, index):
    return server.get(f"/{index}/_settings?flat_settings=true")[index]["settings"]


def test_undo_gives_each_index_its_own_old_value_and_walks_back(cli, live, logs):
    cli("cluster", "set", "--setting", "cluster.max_shards_per_node=900", "--yes")
    cli("index", "set", "logs", "other", "--setting", "refresh_interval=9s", "--yes")
    cli("index", "close", "other", "--yes")

    assert [cli("undo", "--yes").code for _ in range(4)] == [0, 0, 0, 1]

    assert (settings(live, "logs").get(REFRESH), settings(live, "other")[REFRESH]) == (None, "5s")
    assert live.get("/_cluster/settings")["persistent"] == {}
    assert live.get("/other/_count")["count"] == 0


def test_undoing_a_fix_brings_the_replica_count_back(cli, live, logs):
    cli("health", "fix", "--yes")
    assert settings(live, "logs")["index.number_of_replicas"] == "0"

    assert cli("undo", "--yes").code == 0

    assert settings(live, "logs")["index.number_of_replicas"] == "1"


@pytest.mark.parametrize("meanwhile", ["another value", "another index"])
def test_undo_refuses_when_things_have_changed_since(cli, live, logs, proxy, meanwhile):
    cli("index", "set", "other", "--setting", "refresh_interval=9s", "--yes")
    if meanwhile == "another index":
        live.request("DELETE", "/other")
        live.create_index("other", settings={REFRESH: "9s"})
    else:
        live.request("PUT", "/other/_settings", {REFRESH: "2s"})
    proxy.clear()

    result = cli("undo", "--yes")

    assert result.code == 3 and "changed since" in result.err and proxy.writes == []


def test_undo_says_plainly_that_a_delete_is_final(cli, logs):
    cli("index", "delete", "other", "--yes")

    result = cli("undo", "--yes")

    assert result.code == 3 and "cannot be undone" in result.err


def test_undo_passes_the_gate(cli, logs, configure, proxy):
    change = cli("index", "close", "other", "--yes", "--json").json["id"]
    proxy.clear()

    assert cli("undo", change, stdin="y\n").code == 3
    assert cli("undo", change, "--host", "prod", "--yes").code == 2
    configure(f'[hosts.test]\nurl = "{proxy.url}"\nallow = ["index close"]\n')
    assert cli("undo", change, "--yes").code == 3
    assert proxy.writes == []
