from tests.support.invocations import Invocation
from tests.support.selection import names

INVOCATION = Invocation()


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


def test_a_frozen_index_has_the_size_of_its_data_set(elastic, cli):
    row = {
        "index": "partial-a",
        "status": "open",
        "docs.count": "9",
        "store.size": "0",
        "pri.store.size": "0",
    }
    elastic.replies["/_cat/indices"] = [row | {"dataset.size": "5000"}]

    assert cli("index", "list", "--json").json[0]["size_bytes"] == 5000
    assert any("dataset.size" in request.path for request in elastic.requests)
