import pytest

from tests.support.invocations import change, sending

default_refresh = sending("PUT /{orders}/_settings", {"refresh_interval": None})
INVOCATION = change("{orders} --setting refresh_interval=7s", default_refresh, default_refresh)


def names(result):
    assert result.code == 0, result.err
    return [row["name"] for row in result.json]


@pytest.fixture
def mixed(live, hosts):
    live.create_index("logs-a", docs=3)
    live.create_index("logs-b", docs=9, replicas=1)
    live.create_index("logs-hidden", settings={"index.hidden": True})
    live.create_index("old", docs=1)
    live.request("POST", "/old/_close")
    nowhere = {"index.routing.allocation.require.box": "none", "index.number_of_replicas": 0}
    live.request("PUT", "/broken?wait_for_active_shards=0", {"settings": nowhere})


def test_list_shows_closed_and_red_indices_with_unknown_counts(cli, mixed):
    rows = {row["name"]: row for row in cli("index", "list", "--json").json}

    assert list(rows) == ["broken", "logs-a", "logs-b", "old"]
    assert (rows["broken"]["health"], rows["broken"]["docs"]) == ("red", None)
    assert (rows["old"]["status"], rows["old"]["size_bytes"]) == ("close", None)
    assert rows["logs-b"]["docs"] == 9 and rows["logs-b"]["size_bytes"] > 0


def test_list_filters_sorts_and_limits(cli, mixed):
    assert names(cli("index", "list", "logs-*", "--hidden", "--json")) == ["logs-a", "logs-b", "logs-hidden"]
    assert names(cli("index", "list", "--health", "yellow", "--json")) == ["logs-b"]
    assert names(cli("--json", "index", "list", "--sort", "docs", "--limit", "2")) == ["logs-b", "logs-a"]
    assert names(cli("index", "--json", "list", "--sort", "health"))[:2] == ["broken", "logs-b"]
    assert names(cli("index", "list", "nothing*", "--json")) == []


def test_a_mistyped_name_gets_the_nearest_match(cli, mixed):
    result = cli("index", "show", "brokn")

    assert result.code == 1 and "Did you mean broken?" in result.err


def test_a_table_fits_80_columns_and_cuts_no_name(cli, live, hosts, monkeypatch):
    long = "a-very-long-index-name-" * 3 + "end"
    for name in (long, "[red]x", "日本語"):
        live.request(
            "PUT",
            f"/{name}".replace("[", "%5B")
            .replace("]", "%5D")
            .replace("日本語", "%E6%97%A5%E6%9C%AC%E8%AA%9E"),
        )
    monkeypatch.setenv("COLUMNS", "80")

    lines = cli("index", "list").out.splitlines()

    assert max(map(len, lines)) <= 80
    assert {long, "[red]x", "日本語"} <= {line.split()[0] for line in lines}


def test_one_metadata_block_does_not_hide_the_other_indices(cli, live, hosts):
    live.create_index("fine", docs=1)
    live.create_index("sealed")
    live.request("PUT", "/sealed/_settings", {"index.blocks.metadata": True})

    rows = cli("index", "list", "--json").json

    assert [(row["name"], row["docs"], row["primaries"]) for row in rows] == [
        ("fine", 1, 1),
        ("sealed", None, 1),
    ]


@pytest.mark.parametrize("name", ["plain", "[red]x", "p+q", "é", "a%b", "a{0}b"])
def test_an_index_lives_a_whole_life_under_any_name(cli, live, hosts, name):
    live.create_index("bystander")

    def do(*words):
        result = cli("index", *words, "--yes")
        assert result.code == 0, result.err
        return cli("index", "show", name, "--json")

    assert do("create", name, "--replicas", "0", "--shards", "2").json["primaries"] == 2
    assert (
        do("set", name, "--setting", "refresh_interval=7s").json["settings"]["index.refresh_interval"] == "7s"
    )
    assert do("close", name).json["status"] == "close"
    assert do("open", name).json["health"] == "green"
    assert do("delete", name).code == 1
    assert live.index_names() == ["bystander"]


def test_creating_an_index_that_cannot_start_is_a_failure_with_the_reason(cli, hosts):
    result = cli("index", "create", "lost", "--setting", "routing.allocation.require.box=hot", "--yes")

    assert result.code == 1 and "is red" in result.err and "box" in result.err


@pytest.mark.parametrize("name", ["Upper", "a b", "*", "a,b", "_all", "<logs-{now}>", ""])
def test_an_impossible_name_is_refused_before_anything_is_sent(cli, hosts, proxy, name):
    result = cli("index", "create", name, "--yes")

    assert result.code == 2 and "cannot be the name" in result.err
    assert proxy.writes == []


def test_dropping_the_last_replica_is_destructive(cli, live, hosts):
    live.create_index("logs", replicas=2)

    def risk(replicas):
        return cli("index", "set", "logs", "--replicas", replicas, "--dry-run", "--json").json["risk"]

    assert (risk(1), risk(0)) == ("modifying", "destructive")


def test_setting_what_is_already_so_sends_nothing(cli, live, hosts, proxy):
    live.create_index("logs")

    result = cli("index", "set", "logs", "--replicas", "0", "--json")

    assert (result.code, result.json["status"], proxy.writes) == (0, "unchanged", [])


def test_the_cache_answers_without_a_connection_and_goes_stale_on_a_change(cli, live, hosts, proxy):
    live.create_index("logs", docs=2, replicas=1)
    assert "has no cache" in cli("index", "list", "--cached").err
    assert cli("cache", "refresh", "--json").json["indices"] == 1
    assert cli("index", "create", "later", "--yes").code == 0
    proxy.clear()

    listed = cli("index", "list", "--cached", "--json")
    report = cli("health", "report", "--cached", "--json").json

    assert names(listed) == ["logs"] and "old" in listed.err and "stale" in listed.err
    assert "allocation.too-few-nodes" in [finding["id"] for finding in report["findings"]]
    assert "unknown" not in [finding["severity"] for finding in report["findings"]]
    assert cli("cache", "status", "--json").json["stale"] is True
    assert cli("cache", "clear", "--json").json["removed"] is True
    assert cli("cache", "status", "--json").json["cached"] is False
    assert proxy.requests == []
