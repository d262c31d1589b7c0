import re

import pytest

from eskit.commands.shared.snapshots.restoring import indices_restored
from tests.support.backups import (
    FAULTS,
    add_red_index,
    add_stream,
    before,
    behind,
    damage,
    documents,
    inject,
    take,
    throttle,
)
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


def test_a_hidden_index_is_replaced_only_by_its_exact_name(eskit, live, proxy):
    live.create_index("h-secret", docs=1, settings={"hidden": True})
    take(live)
    for chosen in ("--index h-*", ""):
        result = eskit(f"snapshot restore b/s {chosen} --replace --yes")
        assert (result.code, proxy.writes) == (3, []) and "hidden" in result.text
    assert eskit("snapshot restore b/s --index h-secret --replace --yes").code == 0


@pytest.mark.parametrize("flag", [{}, {"is_write_index": True}])
def test_a_restore_that_breaks_a_moved_alias_fails_with_a_remedy_that_works(eskit, live, flag):
    live.request("PUT", "/orders/_alias/shop", flag)
    take(live)
    live.request("DELETE", "/orders")
    live.create_index("newer")
    live.request("PUT", "/newer/_alias/shop")
    result = eskit("snapshot restore b/s --yes")
    assert result.code == 1 and len(documents(live, "orders")) == 20
    for remedy in re.findall("`eskit (alias .*?)`", result.text):
        assert eskit(f"{remedy} --yes").code == 0
    assert behind(live) == ["newer"]
    assert live.request("POST", "/shop/_doc", {})["_index"] == "newer"


@pytest.mark.every_engine
def test_a_renamed_copy_matches_its_source_and_brings_nothing_else(run, live, proxy):
    take(live)
    live.request("PUT", "/_ingest/pipeline/newer", {"processors": []})
    assert run("restore b/s --index ord* --prefix $1- --yes").code == 0
    [(method, path, body, _)] = proxy.writes
    assert (method, path) == ("POST", "/_snapshot/b/s/_restore")
    assert "index.lifecycle.name" in body.pop("ignore_index_settings")
    assert body == {
        "indices": ["orders"],
        "include_aliases": False,
        "include_global_state": False,
        "partial": False,
        "rename_pattern": "(?s)(.+)",
        "rename_replacement": r"\$1-$1",
    }
    assert documents(live, "$1-orders") == documents(live, "orders")
    assert list(live.get("/_alias/shop")) == ["orders"]
    assert "newer" in live.get("/_ingest/pipeline")


def test_extras_come_only_when_asked(run, live):
    take(live)
    proposal = run("restore b/s --prefix c- --aliases --keep-lifecycle --global-state --dry-run --json").json
    body = proposal["plan"]["steps"][0]["request"]["body"]
    assert (body["include_aliases"], body["include_global_state"]) == (True, True)
    assert "ignore_index_settings" not in body
    assert proposal["risk"] == "destructive"


@pytest.mark.every_engine
def test_a_closed_index_is_not_overwritten_and_a_deleted_one_returns_with_its_alias(run, live):
    take(live)
    live.request("POST", "/orders/_close")
    assert run("restore b/s --yes").code == 3
    live.request("DELETE", "/orders")
    assert run("restore b/s --yes").code == 0
    assert len(documents(live, "shop")) == 20


@pytest.mark.needs("data_streams")
def test_a_stream_is_restored_whole_or_by_backing_index(run, live):
    add_stream(live)
    take(live)
    assert run("restore b/s --index events --yes").code == 3
    result = run("restore b/s --index ev* --prefix c- --yes")
    assert result.code == 0, result.text
    assert documents(live, "c-events") == documents(live, "events")
    result = run("restore b/s --index .ds-events-*1 --prefix d- --yes")
    assert result.code == 0, result.text


def test_a_restore_that_no_node_may_take_fails_with_the_rule(run, live):
    live.request("PUT", "/orders/_settings", {"index.routing.allocation.require._name": "nowhere"})
    take(live)
    result = run("restore b/s --prefix c- --yes")
    assert result.code == 1
    assert "nowhere" in result.text


def test_a_restore_from_damaged_files_fails_with_the_reason(run, live, repo):
    take(live)
    damage(repo)
    result = run("restore b/s --prefix c- --yes")
    assert result.code == 1
    assert "NoSuchFile" in result.text


def test_a_running_restore_is_not_reported_done(run, live, repo, reader):
    take(live)
    throttle(live, repo)
    assert run("restore b/s --prefix c- --yes --no-wait --json").json["status"] == "running"
    assert "0 of 1 primary shard started" in indices_restored(reader, None, "b/s", ["c-orders"]).detail


def test_a_restore_needs_room_below_the_watermark(run, live, proxy):
    take(live)
    full = {f"cluster.routing.allocation.disk.watermark.{mark}": "900tb" for mark in ("low", "high")}
    proxy.fault((200, {"transient": {}, "persistent": full}), "GET", "^/_cluster/settings")
    result = run("restore b/s --prefix c- --yes")
    assert (result.code, proxy.writes) == (3, [])
    assert "room for 0 B" in result.text


def test_elasticsearch_gives_sizes_cheaply_and_keeps_its_system_indices(run, live, proxy, reply):
    take(live)
    proxy.fault((200, reply("eskit-demo/root.json").read_text()), "GET", "^/$")
    # Constructed from the specification of `index_details`.
    details = {"snapshots": [{"index_details": {"orders": {"shard_count": 1, "size_in_bytes": 2048}}}]}
    proxy.fault((200, details), "GET", "index_details")
    proxy.fault((200, {"data_streams": []}), "GET", "^/_data_stream")
    plan = run("restore b/s --prefix c- --global-state --dry-run --json").json["plan"]
    assert plan["targets"][0]["note"] == "from orders, 2.0 KB"
    assert plan["steps"][0]["request"]["body"]["feature_states"] == ["none"]
    assert not [request for request in proxy.requests if "_status" in request.path]


@pytest.mark.parametrize("line", ["create b/new", "restore b/s --prefix c-", "verify b/s"])
def test_an_empty_selection_is_never_sent_as_everything(run, live, proxy, line):
    take(live)
    assert (run(f"{line} --exclude * --yes").code, proxy.writes) == (0, [])


def test_global_state_erases_newer_definitions_and_says_so_first(run, live):
    live.request("PUT", "/_ingest/pipeline/older", {"processors": []})
    take(live, "t")
    live.request("PUT", "/_ingest/pipeline/newer", {"processors": []})
    assert (
        "pipelines"
        in run("restore b/t --replace --global-state --dry-run --json").json["plan"]["steps"][3]["loses"]
    )
    assert run("restore b/t --replace --global-state --yes").code == 0
    assert list(live.get("/_ingest/pipeline")) == ["older"]


@pytest.mark.needs("data_streams")
def test_a_stream_restored_without_its_template_comes_with_a_warning(run, live):
    add_stream(live)
    take(live)
    live.request("DELETE", "/_data_stream/events")
    live.request("DELETE", "/_index_template/events")
    result = run("restore b/s --index events --yes")
    assert result.code == 0 and "needs a matching template" in result.text
    assert live.status("POST", "/events/_rollover") == 400


def test_one_index_comes_back_under_any_name_and_without_its_aliases(cli, live, hosts):
    live.create_repo("vault")
    for name in ("left", "right"):
        live.create_index(name, docs=2)
    live.request("PUT", "/left/_alias/front")
    live.request("PUT", "/_snapshot/vault/both?wait_for_completion=true")

    assert cli("snapshot", "restore", "vault/both", "--into", "copy$1", "--yes").code == 2
    assert cli("snapshot", "restore", "vault/both", "--index", "left", "--into", "copy$1", "--yes").code == 0

    assert live.get("/copy$1/_count")["count"] == 2
    assert list(live.get("/_alias/front")) == ["left"]
