"""A plan says what happens to aliases, marks partial counts, and stays short."""

import pytest

from eskit.cli.framework.commands import all_commands
from tests.support.cures import add_alias

CREATES = "would create an index of that name"


@pytest.fixture
def events(live, hosts):
    """`shop` has one index, and `all` has that and another."""
    live.create_index("ev", docs=2)
    live.create_index("other")
    add_alias(live, "shop", "ev")
    add_alias(live, "all", "ev")
    add_alias(live, "all", "other")
    return live


def plan_of(cli, *args):
    return cli(*args, "--dry-run", "--json").json["plan"]


@pytest.mark.parametrize(
    "change, note, searches, writes",
    [
        (
            ["close", "ev"],
            "While ev is closed, searches through these aliases fail: all, shop.",
            False,
            False,
        ),
        (
            ["set", "ev", "--setting", "blocks.read=true"],
            "searches through these aliases fail: all, shop.",
            False,
            True,
        ),
        (["set", "ev", "--setting", "blocks.write=true"], "go to ev, and will fail: shop.", True, False),
    ],
)
def test_a_plan_names_the_aliases_that_break(cli, events, change, note, searches, writes):
    result = cli("index", *change, "--yes")

    assert result.code == 0 and note in result.err
    assert (events.status("GET", "/all/_search") == 200) == searches
    assert (events.status("PUT", "/shop/_doc/1", {"n": 1}) == 201) == writes
    assert ("searches through" in result.err, "Writes through" in result.err) == (not searches, not writes)


@pytest.mark.parametrize("command", [["delete"], ["retire", "--repo", "r"]])
def test_an_alias_that_goes_with_its_only_index_is_a_loss(cli, events, command):
    events.create_repo("r")

    result = cli("index", *command, "ev", "--yes")

    (loss,) = [line for line in result.err.splitlines() if CREATES in line]
    assert result.code == 0 and loss.startswith("Lost: ") and "will go too: shop." in loss
    assert "no longer cover ev: all." in result.err and "then takes their writes: all." in result.err
    assert events.request("POST", "/shop/_doc", {"n": 1})["_index"] == "shop"
    assert events.request("POST", "/all/_doc", {"n": 1})["_index"] == "other"


@pytest.mark.parametrize(
    "shards, flags, note",
    [
        (1, [], "While ev is closed, searches through these aliases fail: all, shop."),
        (2, [], f"{CREATES}: shop."),
        (
            1,
            ["--aliases"],
            f"unless the snapshot has them on ev, and then a writer that still uses the name {CREATES}: shop.",
        ),
    ],
)
def test_a_replacing_restore_names_the_aliases(cli, events, shards, flags, note):
    events.create_repo("r")
    events.request("PUT", "/_snapshot/r/s?wait_for_completion=true", {"indices": "ev"})
    events.request("DELETE", "/ev")
    events.create_index("ev", settings={"number_of_shards": shards})
    add_alias(events, "shop", "ev")
    add_alias(events, "all", "ev")

    plan = plan_of(cli, "snapshot", "restore", "r/s", "--replace", *flags)

    assert note in " ".join(plan["notes"]) and plan["losses"] == []


def test_an_undo_names_the_aliases_of_its_own_time(cli, events):
    events.request("POST", "/other/_close")
    cli("index", "open", "other", "--yes")
    add_alias(events, "later", "other")
    assert "searches through these aliases fail: all, later." in " ".join(plan_of(cli, "undo")["notes"])

    cli("alias", "set", "fresh", "ev", "--yes")
    left_behind, gone = plan_of(cli, "undo")["notes"]
    assert gone.startswith("fresh will be gone") and CREATES in gone and "stay in ev" in left_behind


def test_the_count_of_a_red_index_is_marked_wherever_it_is_shown(cli, live, hosts):
    settings = {"number_of_shards": 2, "number_of_replicas": 0, "routing.allocation.total_shards_per_node": 1}
    live.request("PUT", "/half?wait_for_active_shards=0", {"settings": settings})
    live.get("/_cluster/health/half?wait_for_active_shards=1")
    for id in range(20):  # until one is routed to the shard that has started
        if live.status("PUT", f"/half/_doc/{id}?refresh=true&timeout=1ms", {"n": 1}) == 201:
            break
    assert live.get("/half/_count")["count"] == 1

    text = cli("index", "delete", "half", "--dry-run").out

    assert "index half: red, at least 1 document" in text and "Lost: at least 1 document" in text
    assert "Counts are partial" in cli("index", "list").err
    assert "Counts are partial" in cli("index", "show", "half").err
    assert "at least 1 document" in cli("health", "report").out


def test_the_count_of_a_closed_index_is_unknown(cli, events):
    events.request("POST", "/ev/_close")

    assert "Lost: an unknown number of documents" in cli("index", "delete", "ev", "--dry-run").out


def test_a_plan_shows_the_readers_notices(cli):
    plan = plan_of(cli, "index", "delete", "test-index-99", "--host", "demo")

    assert "Host demo is sample data, not a real cluster." in plan["notes"]


def test_a_plan_says_each_name_once_and_is_cut_under_yes(cli, live, hosts):
    names = [f"logs-{number:02}" for number in range(25)]
    for name in names:
        live.create_index(name)
    change = ("index", "set", "logs-*", "--setting", "refresh_interval=30s")

    shown = cli(*change, "--dry-run").out
    mailed = cli(*change, "--yes").err

    assert [shown.count(name) for name in names[3:]] == [1] * 22
    assert "now: index.refresh_interval=not set" in mailed and "{" not in shown + mailed
    assert "and 5 more" in mailed and names[-1] not in mailed
    assert f"PUT /{','.join(names)}/_settings" in cli("history", cli("history", "--json").json[0]["id"]).out


@pytest.mark.parametrize("name", all_commands())
def test_no_option_keeps_the_last_of_two_values(cli, name):
    command = all_commands()[name]
    options = [one for one in (*command.own_parameters, *command.shared_parameters) if not one.positional]
    for option in options:
        if option.kind is not bool and "list[" not in str(option.kind):
            result = cli(*name.split(), option.flag, "1", f"{option.flag}=2")
            assert result.code == 2 and f"{option.flag} takes one value" in result.err


def test_the_same_value_may_be_given_twice(cli):
    assert cli("--host", "demo", "index", "list", "--host", "demo").code == 0


def test_a_restore_names_the_aliases_whose_writers_it_may_disturb(eskit, live):
    assert eskit("snapshot create b/s --yes").code == 0
    live.request("DELETE", "/orders")
    live.create_index("orders-2")
    live.request("PUT", "/orders-2/_alias/shop")

    assert "restored index: shop (writes to orders-2)." in eskit("snapshot restore b/s --dry-run").text
    assert "writes to orders-2" not in eskit("snapshot restore b/s --no-aliases --dry-run").text


def test_the_undoing_of_an_alias_move_says_which_documents_drop_out(eskit, live):
    live.create_index("next")
    assert eskit("alias set shop next --move --yes").code == 0

    said = "Documents written through shop since the change stay in next, and drop out of the alias."
    assert said in eskit("undo --dry-run").text


def test_a_rollover_shows_its_condition(eskit):
    result = eskit("index rollover shop --new-index next --max-docs 10 --dry-run")

    assert "Roll shop over from orders, if it has reached max_docs=10" in result.text


def test_a_snapshot_step_shows_none_of_eskits_bookkeeping(eskit):
    text = eskit("snapshot create b/s --dry-run").text
    [step] = eskit("snapshot create b/s --dry-run --json").json["plan"]["steps"]

    assert "partial=false" in text and step["request"]["body"]["metadata"]["writes"] not in text
