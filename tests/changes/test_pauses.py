"""Nothing that a job saw before a pause is trusted after it."""

import json

import pytest

from eskit.base import files
from eskit.changes import journal as history
from tests.support.backups import before, documents, settings, take
from tests.support.cures import add_alias, set_index

RETIRE = "index retire orders --repo b --snapshot r --yes"
REPLACE = "snapshot restore b/s --replace --yes"
BLOCK = "index.blocks.write"
WRITES = {
    "index": ("PUT", "/orders/_doc/new", {"n": 1}),
    "update": ("PUT", "/orders/_doc/known", {"n": 2}),
    "delete": ("DELETE", "/orders/_doc/known", None),
}


def journal():
    return max((files.state_dir() / "history").glob("*.jsonl"))


def as_an_earlier_eskit_wrote_it():
    """Without the noted sequence numbers, and with steps that do not say what they destroy."""
    first, *rest = map(json.loads, journal().read_text().splitlines())
    for step in first["intent"]["plan"]["steps"]:
        for one in filter(None, [step, step["undo"]]):
            del one["impacts"], one["repeatable"], one["saved"]
    records = [first, *(record for record in rest if record["event"] != "seen")]
    journal().write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))


@pytest.fixture(params=["now", "earlier"])
def killed(request, kill):
    def run(*arguments):
        kill(*arguments)
        if request.param == "earlier":
            as_an_earlier_eskit_wrote_it()

    return run


def wait_for_snapshot(live):
    while live.get("/_snapshot/b/r")["snapshots"][0]["state"] == "IN_PROGRESS":
        pass


def write_behind_the_block(live, write):
    wait_for_snapshot(live)
    set_index(live, "orders", {BLOCK: None})
    live.request(*WRITES[write])
    live.request("PUT", "/orders/_block/write")


@pytest.mark.parametrize("write", WRITES)
def test_a_resumed_retire_keeps_an_index_that_was_written_meanwhile(eskit, live, killed, write):
    live.request("PUT", "/orders/_doc/known", {"n": 1})
    killed(RETIRE, "PUT", "^/_snapshot")
    write_behind_the_block(live, write)
    expected = documents(live, "orders")

    result = eskit("resume --yes")

    assert result.code == 1 and "Run the command again" in result.text
    assert documents(live, "orders") == expected and BLOCK not in settings(live, "orders")


def test_a_resumed_retire_deletes_an_index_that_was_not(eskit, live, killed):
    killed(RETIRE, "PUT", "^/_snapshot")

    assert (eskit("resume --yes").code, live.index_names()) == (0, [])


@pytest.mark.every_engine
def test_a_first_run_notices_the_same(eskit, live, proxy, monkeypatch):
    live.request("PUT", "/orders/_doc/known", {"n": 1})
    before(proxy, monkeypatch, "POST", "_restore", lambda: write_behind_the_block(live, "update"))

    assert "Written after b/r began" in eskit(f"{RETIRE} --verify").text
    assert documents(live, "orders")["known"] == {"n": 2}


def test_a_resumed_retire_keeps_what_has_become_a_write_index(eskit, live, kill):
    kill(RETIRE, "PUT", "^/_snapshot")
    add_alias(live, "current", "orders", is_write_index=True)

    assert "has become the write index of current" in eskit("resume --yes").text
    assert live.index_names() == ["orders"]


@pytest.mark.parametrize("since", ["written", "snapshot deleted"])
def test_a_delete_that_was_called_backed_up_must_still_be(eskit, live, terminal, since):
    assert eskit("snapshot create b/s --yes").code == 0
    session = terminal("index", "delete", "orders", columns=200)
    session.expect("unchanged since.*to confirm")
    live.request(*(WRITES["index"] if since == "written" else ("DELETE", "/_snapshot/b/s")))
    session.sendline("orders")

    assert session.finish() == 3 and "backups changed" in session.text
    assert live.index_names() == ["orders"]


def test_and_so_must_a_resumed_one(eskit, live, proxy):
    assert eskit("snapshot create b/s --yes").code == 0
    proxy.fault(403, "DELETE", times=1)
    eskit("index delete orders --yes")
    journal().write_bytes(journal().read_bytes().splitlines(keepends=True)[0])  # killed before it was sent
    live.request("PUT", "/orders/_doc/new?refresh=true", {"n": 1})

    result = eskit("resume --yes")

    assert (
        result.code == 1 and "21 documents" in result.text and "said that orders was backed up" in result.text
    )
    assert live.index_names() == ["orders"]


def test_a_snapshot_that_has_become_a_last_backup_is_kept(eskit, live, proxy, monkeypatch):
    for name in ("one", "two", "newest"):
        take(live, name)
    before(proxy, monkeypatch, "DELETE", "/one", lambda: live.request("DELETE", "/_snapshot/b/newest"))

    assert "may now be a last backup" in eskit("snapshot delete b/one b/two --yes").text
    assert [one["snapshot"] for one in live.get("/_snapshot/b/_all")["snapshots"]] == ["two"]


@pytest.mark.needs("reindex")
def test_a_refresh_whose_reply_was_lost_is_sent_again(eskit, live, killed):
    killed("index reindex orders copy --yes", "POST", "^/orders/_refresh")

    assert eskit("resume --yes").code == 0 and documents(live, "copy") == documents(live, "orders")


def test_resume_is_not_advised_where_it_can_show_no_more(eskit, proxy):
    proxy.fault("drop", "PUT", times=1)

    assert "`eskit resume" in eskit("index set orders --replicas 1 --yes").text
    again = eskit("resume --yes")
    assert again.code == 1 and "`eskit resume" not in again.text and "run the command again" in again.text


@pytest.mark.parametrize("condition", ["--max-docs 10", "--max-size 2kb"])
def test_a_rollover_sends_its_condition(eskit, live, proxy, monkeypatch, condition):
    # The server otherwise reports a size that is up to 10 s old.
    live.create_index("logs-000001", docs=20, settings={"index.store.stats_refresh_interval": "0s"})
    add_alias(live, "logs", "logs-000001", is_write_index=True)
    live.request("POST", "/logs-000001/_flush")
    before(proxy, monkeypatch, "POST", "_rollover", lambda: live.request("POST", "/logs/_rollover"))

    result = eskit(f"index rollover logs {condition} --yes")

    assert result.code == 0 and "Another rollover came first" in result.text
    assert live.index_names() == ["logs-000001", "logs-000002", "orders"]


@pytest.mark.parametrize(
    "at", [("PUT", "^/_snapshot"), ("DELETE", "^/orders")], ids=["steps left", "all sent"]
)
def test_a_dry_run_of_resume_sends_and_records_nothing(eskit, proxy, kill, at):
    kill(RETIRE, *at)
    recorded = journal().read_bytes()
    proxy.clear()

    result = eskit("resume --dry-run --yes")

    assert result.code == 0 and "Dry run" in result.text and "Done" not in result.text
    assert proxy.writes == [] and journal().read_bytes() == recorded


def test_the_keep_list_holds_for_a_resumed_replace(eskit, live, hosts, killed):
    take(live)
    live.request(*WRITES["index"])
    killed(REPLACE, "POST", "_restore")
    hosts('keep = ["orders"]')

    result = eskit("resume --yes")

    assert result.code == 3 and "keep list" in result.text and "new" in documents(live, "orders")


@pytest.mark.parametrize(
    "at", [("GET", "^/eskit-replace.*_count"), ("POST", "_close")], ids=["trial", "close"]
)
def test_the_loser_of_two_replaces_tells_the_truth_and_leaves_nothing(
    eskit, live, proxy, monkeypatch, terminal, at
):
    take(live, "s")
    live.request("PUT", "/orders/_doc/second", {"n": 1})
    take(live, "other")
    codes = []

    def winner():
        codes.append(terminal(*REPLACE.replace("b/s", "b/other").split()).finish())

    before(proxy, monkeypatch, *at, winner)
    loser = eskit(REPLACE)

    assert (codes, loser.code) == ([0], 1) and "did not come back whole" not in loser.text
    assert live.index_names() == ["orders"] and "second" in documents(live, "orders")
    assert not list(history.open_entries())


def test_a_resumed_replace_keeps_what_has_become_a_write_index(eskit, live, killed):
    take(live)
    killed(REPLACE, "POST", "_restore")
    add_alias(live, "current", "orders", is_write_index=True)
    live.request("PUT", "/current/_doc/new?refresh=true", {"n": 1})

    result = eskit("resume --yes")

    assert result.code == 1 and "has become the write index of current" in result.text
    assert "Lost: What is now in orders (21 documents, " in result.text
    assert live.index_names() == ["orders"] and len(documents(live, "orders")) == 21


def test_a_resumed_replace_takes_a_closed_write_index(eskit, live, kill):
    take(live)
    live.request(*WRITES["index"])
    add_alias(live, "current", "orders", is_write_index=True)
    live.request("POST", "/orders/_close")
    kill(REPLACE, "POST", "_restore")

    assert eskit("resume --yes").code == 0 and len(documents(live, "current")) == 20


@pytest.mark.parametrize("release", ["now", "earlier"])
def test_undo_does_not_close_what_has_become_a_write_index(eskit, live, release):
    live.request("POST", "/orders/_close")
    assert eskit("index open orders --yes").code == 0
    if release == "earlier":
        as_an_earlier_eskit_wrote_it()
        journal().write_text(journal().read_text().replace("indices.no_write_index", "indices.unchanged"))
    add_alias(live, "current", "orders", is_write_index=True)

    result = eskit("undo --yes")

    assert result.code == 3 and "has become the write index of current" in result.text
    assert len(documents(live, "current")) == 20


@pytest.mark.parametrize("verb", ["close", "forcemerge"])
def test_a_resumed_step_leaves_what_has_become_a_write_index(eskit, live, proxy, verb):
    live.request("PUT", "/orders/_doc/new?refresh=true", {"n": 1})
    proxy.fault(403, "POST", f"/_{verb}", times=1)
    eskit(f"index {verb} orders --yes")
    journal().write_bytes(journal().read_bytes().splitlines(keepends=True)[0])  # killed before it was sent
    add_alias(live, "current", "orders", is_write_index=True)
    proxy.clear()

    assert "has become the write index of current" in eskit("resume --yes").text and proxy.writes == []
