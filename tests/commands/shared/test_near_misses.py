"""Everyday commands in the situations where they come closest to losing data."""

import re
import time
from datetime import timedelta

import pytest

from eskit.changes.keep_list import refuse_kept
from scripts.sample import NOW, Sample, SampleIndex, SampleReader
from tests.commands.shared.test_selection import cluster, listed
from tests.support.backups import add_stream, damage, documents, inject, settings, take

COPY = "index reindex orders copy --yes"
SWAP = f"{COPY} --swap-alias shop"
RETIRE = "index retire orders --repo b --snapshot r --yes"


def tick():
    time.sleep(0.3)  # the server dates snapshots by a clock that ticks five times a second


def write(live, name, number):
    for n in range(number):
        live.request("POST", f"/{name}/_doc?refresh=true", {"n": n})


def behind(live):
    return sorted(live.get("/_alias/shop"))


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


def test_an_implied_write_index_is_refused_if_it_is_made_to_roll_over(eskit, live, proxy):
    live.create_index("app-000001")
    live.request("PUT", "/app-000001/_alias/app")
    for line in ("delete app-*", "retire app-* --repo b"):
        result = eskit(f"index {line} --yes")
        assert (result.code, proxy.writes) == (3, []) and "write index of app" in result.text
    assert "will go too: shop" in eskit("index delete orders --dry-run").text
    # Constructed: this server has no plugin that knows the setting.
    state = live.get("/_cluster/state/metadata/orders?flat_settings=true")
    state["metadata"]["indices"]["orders"]["settings"]["index.lifecycle.rollover_alias"] = "shop"
    proxy.fault((200, state), "GET", "^/_cluster/state/metadata/orders")
    assert "write index of shop" in eskit("index delete orders --yes").text and not proxy.writes


def test_a_shrunken_index_behind_its_old_name_is_no_write_index(eskit, live):
    live.create_index("shrink-app-000001")
    live.request("PUT", "/shrink-app-000001/_alias/app-000001")
    assert eskit("index delete shrink-* --yes").code == 0


def test_prune_spares_the_last_backup_of_an_index_whose_name_was_reused(eskit, live):
    take(live, "s1")
    take(live, "s2")
    live.request("DELETE", "/orders")
    live.create_index("orders")
    tick()
    take(live, "s3")
    take(live, "s4")
    assert "earlier index named orders" in eskit("snapshot prune b --keep-last 1 --yes").text
    assert sorted(one["snapshot"] for one in live.get("/_snapshot/b/_all")["snapshots"]) == ["s2", "s4"]
    assert "earlier index named orders" in eskit("snapshot delete b/s2 --dry-run").text


def test_a_mistyped_exclusion_stops_a_change_and_an_aged_one_does_not(eskit, live, proxy):
    for name in ("x-precious", "x-2026.02.01"):
        live.create_index(name)
    take(live)
    for line in ("index delete x-*", "snapshot restore b/s --index x-* --replace"):
        result = eskit(f"{line} --exclude x-precios --yes")
        assert (result.code, proxy.writes) == (2, []) and "Did you mean x-precious?" in result.text
        for harmless in ("x-2026.01.01", "unrelated"):
            result = eskit(f"{line} --exclude {harmless} --dry-run")
            assert result.code == 0 and "names nothing" in result.text
    assert eskit("index delete orders --exclude shopp --yes").code == 2
    assert eskit("index list x-* --exclude x-precios").code == 0


@pytest.mark.needs("data_streams")
def test_an_exclusion_pattern_covers_aliases_and_streams(eskit, live):
    add_stream(live)
    live.create_index("other")
    take(live)
    chosen = "* --hidden --exclude sho* --exclude even* --json"
    assert [row["name"] for row in eskit(f"index list {chosen}").json] == ["other"]
    for line in (f"index delete {chosen}", "snapshot restore b/s --replace --exclude sho*,even* --json"):
        assert [target["name"] for target in eskit(f"{line} --dry-run").json["plan"]["targets"]] == ["other"]


def test_keep_covers_the_members_of_an_alias(eskit, proxy, hosts):
    hosts('keep = ["shop"]')
    result = eskit("index delete orders --yes")
    assert (result.code, proxy.writes) == (3, []) and "behind shop" in result.text


def test_an_empty_keep_list_costs_no_request():
    reader = cluster(["a"])
    refuse_kept(reader, ["a"], "delete")
    assert not reader.fetched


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


def test_a_hidden_index_is_replaced_only_by_its_exact_name(eskit, live, proxy):
    live.create_index("h-secret", docs=1, settings={"hidden": True})
    take(live)
    for chosen in ("--index h-*", ""):
        result = eskit(f"snapshot restore b/s {chosen} --replace --yes")
        assert (result.code, proxy.writes) == (3, []) and "hidden" in result.text
    assert eskit("snapshot restore b/s --index h-secret --replace --yes").code == 0


def test_a_snapshot_from_before_a_restore_may_be_of_another_index(eskit, live):
    tick()
    take(live, "s1")
    live.request("DELETE", "/orders")
    live.create_index("orders")
    take(live, "s2")
    live.request("DELETE", "/orders")
    tick()
    assert eskit("snapshot restore b/s1 --yes").code == 0
    assert "may belong to another index" in eskit("index delete orders --dry-run").text
    assert eskit("snapshot coverage --json").json[0]["backed_up"] is None
    tick()
    take(live, "s3")
    assert eskit("snapshot coverage --json").json[0]["backed_up"] is True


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


def test_doubtful_dates_are_skipped_and_take_no_place_among_the_newest():
    reader = cluster(["ga-2099.01.01", "ga-2026.04.01", "ga-2026.03.01"])
    names, notes = listed(reader, ["ga-*"], keep_newest=1, age_from="name")
    assert names == ["ga-2026.03.01"] and "in the future: ga-2099.01.01." in notes

    reader = cluster(["d-tenant-200105", "x-2025.05", "x-2025.37", "y-2025.05"])
    names, notes = listed(reader, exclude=["x-2025.37"], older_than="1d", age_from="name")
    assert names == ["y-2025.05"] and "d-tenant-200105" in notes and "x-2025.05" in notes

    reader = SampleReader(Sample([SampleIndex("m-202601", NOW - timedelta(days=88), 1, 1)], []))
    assert listed(reader, older_than="1d", age_from="name")[0] == ["m-202601"]


def test_an_unconfirmed_delete_names_undo_and_what_stands(eskit, proxy):
    inject(proxy, "lost before", "DELETE", "^/orders")
    for line in (f"{RETIRE} --verify", "resume --yes"):
        assert re.search(
            r"`eskit undo \S+` rolls back what still stands: Block writes to orders\.", eskit(line).text
        )


@pytest.mark.needs("reindex")
def test_the_bar_and_its_estimate_keep_their_width_on_a_narrow_terminal(eskit, terminal):
    job = terminal(*COPY.split(), "--rate", 8, columns=80)
    assert job.finish() == 0
    lines = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", job.text).splitlines()
    assert any(re.match(r"[━╸╺ ]{20} +\d+% [-\d]:[-\d]{2}:[-\d]{2} +Task .*…$", line) for line in lines)
