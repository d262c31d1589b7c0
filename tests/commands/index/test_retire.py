import re
import threading

import pytest

from tests.support.backups import (
    FAULTS,
    add_red_index,
    add_stream,
    before,
    damage,
    documents,
    inject,
    settings,
    take,
)
from tests.support.invocations import change, fresh_index

INVOCATION = change("{work} --repo {backups} --snapshot {new}", fresh_index)
RETIRE = "index retire orders --repo b --snapshot r --yes"
WRITES = {"block": ("PUT", "_block"), "snapshot": ("PUT", "^/_snapshot"), "delete": ("DELETE", "^/orders")}
BLOCK = "index.blocks.write"


def brought_back(eskit, live):
    assert "orders" not in live.index_names()
    assert eskit("snapshot restore b/r --yes").code == 0
    return documents(live, "orders")


@pytest.mark.every_engine
def test_every_acknowledged_write_is_in_the_snapshot(eskit, live, proxy):
    written = set(documents(live, "orders"))

    def write():
        for number in range(4000):
            if live.status("PUT", f"/shop/_doc/{number}?require_alias=true", {"n": number}) != 201:
                return
            written.add(str(number))

    writer = threading.Thread(target=write)
    writer.start()
    result = eskit(RETIRE)
    writer.join()
    assert result.code == 0, result.text
    assert [request.path for request in proxy.writes] == ["/orders/_block/write", "/_snapshot/b/r", "/orders"]
    assert len(written) > 20 and set(brought_back(eskit, live)) == written


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("write", WRITES)
def test_no_failure_loses_a_document_or_passes_for_success(eskit, live, proxy, write, fault):
    original = documents(live, "orders")
    injected = inject(proxy, fault, *WRITES[write])
    result = eskit(RETIRE)
    assert injected.hits and (result.code == 0) == (fault == "lost after"), result.text
    if result.code == 0:
        assert brought_back(eskit, live) == original
        return
    if (write, fault) == ("delete", "lost before"):  # it may yet arrive, and must find the block
        assert settings(live, "orders")[BLOCK] == "true"
        assert eskit("undo --yes").code == 0
    assert documents(live, "orders") == original and BLOCK not in settings(live, "orders")


@pytest.mark.parametrize("write", WRITES)
def test_a_killed_job_is_finished(eskit, live, kill, write):
    original = documents(live, "orders")
    kill(RETIRE, *WRITES[write])
    assert eskit("resume --yes").code == 0
    assert brought_back(eskit, live) == original


def test_a_killed_job_is_rolled_back(eskit, live, kill):
    kill(RETIRE, *WRITES["snapshot"])
    assert eskit("undo --yes").code == 0
    assert len(documents(live, "orders")) == 20 and BLOCK not in settings(live, "orders")


@pytest.mark.parametrize("meddling", ["snapshot deleted", "block lifted", "index made anew"])
def test_all_is_checked_again_before_the_delete(eskit, live, proxy, monkeypatch, meddling):
    from eskit.changes.run import Run

    step = Run._step

    def meddle(run, key, planned):
        if key == "2" and meddling == "snapshot deleted":
            live.request("DELETE", "/_snapshot/b/r")
        elif key == "2" and meddling == "block lifted":
            live.request("PUT", "/orders/_settings", {BLOCK: None})
        elif key == "2":
            live.request("DELETE", "/orders")
            live.create_index("orders", docs=20)
        return step(run, key, planned)

    monkeypatch.setattr(Run, "_step", meddle)
    result = eskit(RETIRE)
    assert result.code == 1 and "Not sent" in result.text
    assert len(documents(live, "orders")) == 20 and BLOCK not in settings(live, "orders")


def test_closed_and_blocked_indices_retire_and_keep_their_own_blocks_on_failure(eskit, live, proxy):
    for name in ("o-shut", "o-blocked", "o-full"):
        live.create_index(name, docs=3)
    live.request("POST", "/o-shut/_close?wait_for_active_shards=1")
    live.request("PUT", "/o-blocked/_block/write")
    live.request("PUT", "/o-full/_settings", {"index.blocks.read_only_allow_delete": True})
    inject(proxy, "rejected", *WRITES["snapshot"])
    assert eskit("index retire o* --repo b --yes").code == 1
    assert [name for name in live.index_names() if BLOCK in settings(live, name)] == ["o-blocked"]
    live.request("PUT", "/o-full/_settings", {"index.blocks.read_only_allow_delete": None})
    result = eskit("index retire o* --repo b --snapshot r --yes")
    assert (result.code, live.index_names()) == (0, []), result.text
    assert eskit("snapshot restore b/r --yes").code == 0
    assert len(documents(live, "o-*")) == 9


def test_a_flood_block_that_came_and_went_does_not_count(eskit, live, proxy, monkeypatch):
    def flood(*values):
        for value in values:
            live.request("PUT", "/orders/_settings", {"index.blocks.read_only_allow_delete": value})

    flood(True)
    before(proxy, monkeypatch, *WRITES["snapshot"], lambda: flood(None, True))
    assert "did not stand" in eskit(RETIRE).text
    assert live.index_names() == ["orders"]


def test_one_index_gone_missing_does_not_keep_the_others_blocked(eskit, live, proxy, monkeypatch):
    live.create_index("other")
    before(proxy, monkeypatch, *WRITES["snapshot"], lambda: live.request("DELETE", "/other"))
    assert eskit("index retire o* --repo b --yes").code == 1
    assert BLOCK not in settings(live, "orders")


@pytest.mark.needs("data_streams")
def test_what_cannot_be_retired_safely_is_refused(eskit, live, proxy, hosts):
    add_stream(live)
    add_red_index(live)
    live.create_index("locked", settings={"blocks.read_only": True})
    hosts('keep = ["ord*"]')
    cases = {
        "orders": "keep list",
        "broken": "incomplete",
        "locked": "read_only",
        ".ds-*2 --hidden": "write index",
    }
    for names, said in cases.items():
        result = eskit(f"index retire {names} --repo b --yes")
        assert (result.code, proxy.writes) == (3, []) and said in result.text


def test_retire_with_verify_keeps_an_index_whose_snapshot_cannot_be_restored(eskit, live, repo):
    take(live)
    damage(repo)
    assert "not read back" in eskit(f"{RETIRE} --dry-run").text
    result = eskit(f"{RETIRE} --verify")
    assert (result.code, live.index_names()) == (1, ["orders"]) and "cannot be restored" in result.text
    assert "index.blocks.write" not in settings(live, "orders")


def test_retire_with_verify_counts_the_trial_copy_and_leaves_nothing(eskit, live):
    result = eskit(f"{RETIRE} --verify")
    assert (result.code, live.index_names()) == (0, []) and "orders: 20 documents" in result.text


def test_an_unconfirmed_delete_names_undo_and_what_stands(eskit, proxy):
    inject(proxy, "lost before", "DELETE", "^/orders")
    for line in (f"{RETIRE} --verify", "resume --yes"):
        assert re.search(r"`eskit undo \S+`.* still stands: Block writes to orders\.", eskit(line).text)
