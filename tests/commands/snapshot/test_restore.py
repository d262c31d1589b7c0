import pytest

from tests.support.backups import FAULTS, add_red_index, add_stream, before, damage, documents, inject, take
from tests.support.invocations import change

INVOCATION = change("{backups}/{nightly} --prefix {new}")
REPLACE = "snapshot restore b/s --replace --yes"
WRITES = {
    "trial": ("POST", "_restore"),
    "close": ("POST", "_close"),
    "restore": ("POST", "_restore", 1),
    "remove": ("DELETE", "^/eskit-replace"),
}


@pytest.fixture
def data(live, repo):
    """The documents in the snapshot, and those of `orders` after one more write."""
    saved = documents(live, "orders")
    take(live)
    live.request("PUT", "/orders/_doc/newer", {"n": -1})
    return saved, documents(live, "orders")


def reshard(live):
    live.request("DELETE", "/orders")
    live.create_index("orders", docs=3, settings={"number_of_shards": 2})


@pytest.mark.parametrize("state", ["open", "closed", "red", "resharded"])
@pytest.mark.every_engine
def test_replace_brings_the_snapshot_back_and_keeps_the_present_aliases(eskit, live, data, state):
    if state == "red":
        live.request("DELETE", "/orders")
        add_red_index(live, "orders")
    elif state == "resharded":
        reshard(live)
    else:
        live.request("DELETE", "/orders/_alias/shop")
    live.request("PUT", "/orders/_alias/few", {"filter": {"term": {"n": 1}}})
    if state == "closed":
        live.request("POST", "/orders/_close")
    aliases = live.get("/orders/_alias")
    assert "--replace" in eskit("snapshot restore b/s --yes").text
    result = eskit(REPLACE)
    assert result.code == 0, result.text
    assert documents(live, "orders") == data[0]
    assert (live.get("/orders/_alias"), live.index_names()) == (aliases, ["orders"])


def test_the_plan_names_the_loss_and_restores_the_rest_as_usual(eskit, live):
    live.create_index("gone", docs=2)
    take(live)
    live.request("DELETE", "/gone")
    shown = eskit("snapshot restore b/s --replace --dry-run").text
    assert "destructive" in shown and "orders (20 documents" in shown and "aliases (shop)" in shown
    assert (eskit(REPLACE).code, live.index_names()) == (0, ["gone", "orders"])


def test_a_damaged_snapshot_leaves_the_old_index_untouched(eskit, live, repo, data, proxy):
    damage(repo)
    assert (eskit(REPLACE).code, live.index_names()) == (1, ["orders"])
    assert documents(live, "shop") == data[1]
    assert not [request for request in proxy.writes if request.path.startswith("/orders")]


def test_the_trial_copy_stays_if_the_real_restore_fails(eskit, live, repo, data, proxy, monkeypatch):
    reshard(live)
    before(proxy, monkeypatch, "DELETE", "^/orders", lambda: damage(repo))
    result = eskit(REPLACE)
    [copy] = set(live.index_names()) - {"orders"}
    assert result.code == 1 and f"kept in {copy}" in result.text
    assert eskit("undo --yes").code == 3
    assert documents(live, copy) == data[0]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("write", WRITES)
def test_no_failure_leaves_neither_the_old_nor_the_new(eskit, live, proxy, data, write, fault):
    injected = inject(proxy, fault, *WRITES[write])
    result = eskit(REPLACE)
    assert injected.hits and (result.code == 0) == (fault == "lost after"), result.text
    if (write, fault) == ("restore", "lost before"):  # it may yet arrive, so nothing is pulled from under it
        assert eskit("undo --yes").code == 0
    assert documents(live, "shop") == data[0 if result.code == 0 or write == "remove" else 1]
    assert live.index_names() == ["orders"]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("write", [("DELETE", "^/orders"), WRITES["restore"]], ids=["delete", "restore"])
def test_nor_when_the_old_index_must_be_deleted_first(eskit, live, proxy, data, write, fault):
    reshard(live)
    old = documents(live, "orders")
    inject(proxy, fault, *write)
    assert (eskit(REPLACE).code == 0) == (fault == "lost after")
    held = [documents(live, name) for name in live.index_names()]
    assert (old if write[0] == "DELETE" and fault != "lost after" else data[0]) in held


@pytest.mark.parametrize("fault", FAULTS)
def test_a_plain_restore_reports_only_what_happened(eskit, live, proxy, data, fault):
    inject(proxy, fault, *WRITES["trial"])
    done = eskit("snapshot restore b/s --prefix c- --yes").code == 0
    assert done == (fault == "lost after") == ("c-orders" in live.index_names())
    assert documents(live, "orders") == data[1] and (not done or documents(live, "c-orders") == data[0])


@pytest.mark.parametrize("write, then", [("trial", "resume"), ("restore", "resume"), ("close", "undo")])
def test_a_killed_replace_is_finished_or_rolled_back(eskit, live, data, kill, write, then):
    kill(REPLACE, *WRITES[write])
    result = eskit(f"{then} --yes")
    assert (result.code, live.index_names()) == (0, ["orders"]), result.text
    assert documents(live, "shop") == data[then == "undo"]


@pytest.mark.needs("data_streams")
def test_write_indices_streams_and_kept_indices_are_not_replaced(eskit, live, proxy, hosts):
    add_stream(live)
    live.create_index("current")
    live.request("PUT", "/current/_alias/logs", {"is_write_index": True})
    take(live)
    hosts('keep = ["ord*"]')
    cases = {
        "orders": "keep list",
        "current": "write index",
        "events": "data stream",
        ".ds-*1": "data stream",
    }
    for name, said in cases.items():
        result = eskit(f"{REPLACE} --index {name}")
        assert (result.code, proxy.writes) == (3, []) and said in result.text


@pytest.mark.parametrize("how", ["--prefix old-", "--replace"])
def test_an_index_pinned_to_a_lost_node_is_restored_anywhere(eskit, live, repo, how):
    saved = documents(live, "orders")
    live.request("PUT", "/orders/_settings", {"index.routing.allocation.require._name": "gone"})
    take(live)
    name = "old-orders" if "prefix" in how else "orders"

    pinned = eskit(f"snapshot restore b/s --index orders --yes {how}")
    assert pinned.code == 1 and "--anywhere" in pinned.out + pinned.err
    live.status("DELETE", "/old-orders")

    assert eskit(f"snapshot restore b/s --index orders --anywhere --yes {how}").code == 0
    assert documents(live, name) == saved
