import pytest

from tests.support.invocations import change

INVOCATION = change("{new} --replicas 0")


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


def test_it_takes_a_mapping_and_settings_from_a_console_paste(cli, live, hosts, tmp_path):
    file = tmp_path / "orders.txt"
    file.write_text(
        'PUT orders\n{"settings": {"number_of_shards": 3, "refresh_interval": "9s", "uuid": "x"}, // as saved\n'
        '"aliases": {"shop": {}}, "mappings": {"properties": {"price": {"type": "double"}}}}'
    )

    result = cli("index", "create", "orders", "--mapping", file, "--shards", "2", "--yes")

    assert result.code == 0 and "aliases shop" in result.err
    made = live.get("/orders?flat_settings=true")["orders"]
    assert made["mappings"] == {"properties": {"price": {"type": "double"}}}
    assert [made["settings"][f"index.{key}"] for key in ("number_of_shards", "refresh_interval")] == [
        "2",
        "9s",
    ]
