"""What `health fix --yes` leaves to a person, and how that person applies it."""

import pytest

from tests.support.backups import settings
from tests.support.cures import add_alias, set_cluster, set_index

WRITE = "index.blocks.write"
SWITCH = "cluster.routing.allocation.enable"


def finding(eskit, id):
    [found] = [one for one in eskit("health report --json").json["findings"] if one["id"] == id]
    return found


def assert_left_until_named(eskit, proxy, id, *words):
    found = finding(eskit, id)
    assert found["fix"] and not found["automatic"] and all(word in found["advice"] for word in words), found
    proxy.clear()
    assert id in [one["id"] for one in eskit("health fix --yes --json").json["left"]] and proxy.writes == []
    assert id in [one["id"] for one in eskit(f"health fix {id} --yes --json").json["cured"]]


@pytest.mark.parametrize(
    ("line", "id"),
    [
        (f"cluster set --setting {SWITCH}=primaries", "allocation.disabled"),
        (
            "cluster set --setting cluster.routing.allocation.total_shards_per_node=1",
            "allocation.shards-per-node",
        ),
        ("index set orders --setting blocks.write=true", "blocks.index"),
        ("index set orders --setting refresh_interval=-1", "writes.refresh"),
        ("index set orders --replicas 1", "allocation.too-few-nodes"),
        ("index close orders", "writes.closed"),
    ],
)
def test_what_a_person_did_through_eskit_stays(eskit, proxy, line, id):
    change = eskit(f"{line} --yes --json").json["id"]

    assert_left_until_named(eskit, proxy, id, change)


@pytest.mark.parametrize(
    ("on_cluster", "on_index", "id"),
    [
        ({"cluster.blocks.read_only": True}, {}, "blocks.cluster"),
        ({SWITCH: "primaries"}, {}, "allocation.disabled"),
        ({}, {"index.blocks.read_only": True}, "blocks.index"),
        ({}, {WRITE: True}, "blocks.index"),
    ],
)
def test_what_only_a_person_could_have_set_stays(eskit, live, proxy, on_cluster, on_index, id):
    set_cluster(live, on_cluster) if on_cluster else set_index(live, "orders", on_index)

    assert_left_until_named(eskit, proxy, id, "only a person could have set")


def test_agreeing_at_a_terminal_lifts_it(eskit, live, terminal):
    assert eskit("index set orders --setting blocks.write=true --yes").code == 0
    session = terminal("health", "fix", columns=200)
    session.expect(r"did this on .*\[y/N\]")
    session.sendline("y")
    session.expect(r"\[y/N\]")  # for the missing backup
    session.sendline("n")
    session.finish()

    assert WRITE not in settings(live, "orders")


def test_an_interrupted_job_is_reported_and_keeps_its_block(eskit, live, proxy, kill):
    kill("index retire orders --repo b --yes", "PUT", "^/_snapshot")
    job = finding(eskit, "jobs.unfinished")
    proxy.clear()

    assert job["severity"] == "warning" and job["resources"] == ["orders"]
    assert job["evidence"]["change"] in finding(eskit, "blocks.index")["advice"]
    assert eskit("health fix --yes").code == 1 and proxy.writes == []
    assert eskit(f"undo {job['evidence']['change']} --yes").code == 0
    assert "jobs.unfinished" not in eskit("health report --json").out


def test_the_other_indices_of_a_finding_are_still_fixed(eskit, live):
    live.create_index("loading", docs=1)
    add_alias(live, "load", "loading")
    set_index(live, "orders", {"index.refresh_interval": "-1"})
    assert eskit("index set loading --setting refresh_interval=-1 --yes").code == 0
    assert "leaves loading alone" in finding(eskit, "writes.refresh")["advice"]

    [left] = [one for one in eskit("health fix --yes --json").json["left"] if one["id"] == "writes.refresh"]

    assert left["resources"] == ["loading"] and "index.refresh_interval" not in settings(live, "orders")
    assert settings(live, "loading")["index.refresh_interval"] == "-1"


@pytest.mark.parametrize("since", ["another value", "another index", "undone"])
def test_a_change_that_no_longer_stands_protects_nothing(eskit, live, since):
    assert eskit("index set orders --replicas 1 --yes").code == 0
    if since == "another index":
        live.request("DELETE", "/orders")
        live.create_index("orders")
    elif since == "undone":
        assert eskit("undo --yes").code == 0
    set_index(live, "orders", {"number_of_replicas": 2 if since == "another value" else 1})

    assert eskit("health fix --yes").code == 0 and live.get("/_cluster/health")["status"] == "green"


def test_a_fix_that_was_undone_is_not_applied_again(eskit, live, proxy):
    set_index(live, "orders", {"index.refresh_interval": "-1"})
    fix = eskit("health fix --yes --json").json["changes"][0]["id"]
    undoing = eskit(f"undo {fix} --yes --json").json["id"]

    assert_left_until_named(eskit, proxy, "writes.refresh", undoing)


@pytest.mark.needs("reindex")
def test_a_setting_that_was_given_to_a_reindex_stays(eskit, proxy):
    line = "index reindex orders copy --setting refresh_interval=-1 --swap-alias shop --yes --json"

    assert_left_until_named(eskit, proxy, "writes.refresh", eskit(line).json["id"])


@pytest.mark.parametrize(
    ("line", "path", "stays"),
    [("index reindex orders copy", "^/copy", False), ("index retire orders --repo b", "^/_snapshot", True)],
)
@pytest.mark.needs("reindex")
def test_a_flood_stage_block_is_held_only_by_a_job_that_relies_on_it(eskit, live, kill, line, path, stays):
    flood = "index.blocks.read_only_allow_delete"
    set_cluster(live, {"cluster.routing.allocation.disk.threshold_enabled": False})  # or the server lifts it
    set_index(live, "orders", {flood: True})
    kill(f"{line} --yes", "PUT", path)

    eskit("health fix --yes")

    assert (flood in settings(live, "orders")) == stays
    assert eskit("resume --yes").code == 0
