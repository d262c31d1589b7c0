import pytest

from tests.support.backups import add_red_index, before, take, throttle, tick
from tests.support.invocations import change

NEWER = "PUT /_snapshot/{backups}/{new}-2?wait_for_completion=true"
INVOCATION = change(
    "{backups}/new* --keep-last 1", lambda s: [s.snapshot("new"), s.send(NEWER, {"indices": "orders*"})]
)


def left(live):
    return sorted(one["snapshot"] for one in live.get("/_snapshot/b/_all")["snapshots"])


@pytest.fixture
def three(live, repo):
    return [take(live, f"n-{number}") for number in (1, 2, 3)]


def test_only_complete_snapshots_count_towards_keep_last(eskit, live, three):
    add_red_index(live)
    assert take(live, "n-4", partial=True)["state"] == "PARTIAL"
    assert eskit("snapshot prune b --keep-last 2 --yes").code == 0
    assert left(live) == ["n-2", "n-3"]


def test_rules_limits_and_empty_results_send_nothing(eskit, proxy, three):
    for line, code, said in [
        ("b", 2, "No rule"),
        ("b --keep-last 0", 2, "1 or more"),
        ("b --older-than 30", 2, "no unit"),
        ("b/ --keep-last 1", 2, "REPO/NAME"),
        ("b --keep-last 1 --max-targets 1", 3, "2 snapshots would be deleted"),
        ("b --keep-last 1 --older-than 1d", 0, "Nothing to prune"),
        ("b --keep-last 5", 0, "Nothing to prune"),
        ("b/x* --keep-last 1", 1, "No snapshot matches"),
        ("b/x* --keep-last 1 --allow-empty", 0, "Nothing to prune"),
    ]:
        result = eskit(f"snapshot prune {line} --yes")
        assert (result.code, proxy.writes) == (code, []) and said in result.text, line


def test_the_last_backup_of_an_index_goes_only_when_told(eskit, live, three):
    live.request("DELETE", "/orders")
    live.create_index("new")
    take(live, "n-4")
    take(live, "manual")
    result = eskit("snapshot prune b/n-* --older-than 0s --yes")
    assert "Spared b/n-3: it is the last complete snapshot of orders" in result.text
    assert left(live) == ["manual", "n-3"]
    assert eskit("snapshot prune b/n-* --older-than 0s --include-last-backups --yes").code == 0
    assert left(live) == ["manual"]


def test_a_retired_index_is_not_covered_by_a_later_one_of_its_name(eskit, live):
    assert eskit("index retire orders --repo b --snapshot r --yes").code == 0
    live.create_index("orders")
    take(live)
    assert "holds the retired orders" in eskit("snapshot prune b --keep-last 1 --yes").text
    assert left(live) == ["r", "s"]


def test_running_and_mounted_snapshots_are_always_spared(eskit, live, repo, proxy, three):
    live.create_index("more", docs=20)
    throttle(live, repo)
    live.request("PUT", "/_snapshot/b/n-4")
    # Constructed from the settings that Elasticsearch gives a mounted index.
    mount = {"repository_name": "b", "snapshot_uuid": three[0]["uuid"]}
    mounted = {"cold": {"settings": {f"index.store.snapshot.{key}": value for key, value in mount.items()}}}
    proxy.fault((200, mounted), "GET", "^/_settings")
    plan = eskit("snapshot prune b --older-than 0s --include-last-backups --dry-run --json").json["plan"]
    assert [target["name"] for target in plan["targets"]] == ["b/n-2", "b/n-3"]
    assert "searchable snapshot cold" in plan["notes"][0] and "n-4: it is in progress" in plan["notes"][1]


def test_pruning_stops_if_the_kept_snapshot_disappears(eskit, live, proxy, monkeypatch, three):
    before(proxy, monkeypatch, "DELETE", "n-1", lambda: live.request("DELETE", "/_snapshot/b/n-3"))
    assert (eskit("snapshot prune b --keep-last 1 --yes").code, left(live)) == (1, ["n-2"])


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
