import re

import pytest

from tests.support.backups import FAULTS, add_stream, before, damage, documents, inject, settings, take
from tests.support.invocations import change

INVOCATION = change("{backups}/{nightly}")
VERIFY = "snapshot verify b/s --yes"
WRITES = {"restore": ("POST", "_restore"), "remove": ("DELETE", "^/eskit-verify")}


@pytest.mark.needs("data_streams")
def test_the_drill_counts_each_index_and_leaves_nothing(eskit, live):
    add_stream(live)
    take(live)
    live.request("POST", "/orders/_doc?refresh=true", {"n": -1})
    names = live.index_names()
    assert eskit("snapshot verify b/s --dry-run --json").json["risk"] == "modifying"
    result = eskit(VERIFY)
    assert result.code == 0, result.text
    assert "orders: 20 documents" in result.text and "000001: 1 document;" in result.text
    assert re.search(r"The restore took \d+\.\d\d s", result.text)
    assert live.index_names() == names


def test_a_copy_is_out_of_sight_and_brings_nothing_with_it(eskit, live, proxy, monkeypatch):
    live.request("PUT", "/orders/_settings", {"auto_expand_replicas": "0-1", "blocks.read_only": True})
    take(live)
    seen = {}

    def look():
        [copy] = set(live.index_names()) - {"orders"}
        seen.update(settings(live, copy), found=live.get("/*orders*,shop/_count")["count"])
        seen.update(same=documents(live, copy) == documents(live, "shop"))

    live.request("PUT", "/orders/_settings", {"index.blocks.read_only": None})
    before(proxy, monkeypatch, *WRITES["remove"], look)
    assert eskit(VERIFY).code == 0
    assert (seen["found"], seen["same"], seen["index.number_of_replicas"]) == (20, True, "0")
    assert "index.lifecycle.name" in proxy.writes[0].body["ignore_index_settings"]


def test_a_damaged_snapshot_fails_the_drill_and_the_red_copy_is_removed(eskit, live, repo):
    take(live)
    damage(repo)
    result = eskit(VERIFY)
    assert (result.code, live.index_names()) == (1, ["orders"])
    assert "NoSuchFile" in result.text and "left red" not in result.text


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("write", WRITES)
def test_no_failure_leaves_a_copy_or_passes_for_success(eskit, live, proxy, write, fault):
    take(live)
    injected = inject(proxy, fault, *WRITES[write])
    result = eskit(VERIFY)
    assert injected.hits and (result.code == 0) == (fault == "lost after"), result.text
    assert live.index_names() == ["orders"] and len(documents(live, "orders")) == 20


def test_a_count_that_misses_a_shard_fails(eskit, live, proxy):
    take(live)
    proxy.fault((200, {"count": 7, "_shards": {"total": 2, "successful": 1}}), "GET", "_count")
    assert (eskit(VERIFY).code, live.index_names()) == (1, ["orders"])


def test_an_index_that_took_the_temporary_name_is_left_alone(eskit, live, proxy, monkeypatch):
    take(live)

    def squat():
        name = re.search(r"eskit-verify[\d-]+orders", "".join(r.path for r in proxy.requests))[0]
        live.create_index(name, docs=1, settings={"hidden": True})

    before(proxy, monkeypatch, *WRITES["restore"], squat)
    inject(proxy, "lost before", *WRITES["restore"])
    assert (eskit(VERIFY).code, len(live.index_names())) == (1, 2)


@pytest.mark.parametrize("then", ["resume", "undo"])
def test_a_killed_drill_is_cleaned_up(eskit, live, kill, then):
    take(live)
    kill(VERIFY, *WRITES["restore"])
    assert len(live.index_names()) == 2
    assert (eskit(f"{then} --yes").code, live.index_names()) == (0, ["orders"])
