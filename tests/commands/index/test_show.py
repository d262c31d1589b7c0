import pytest

from tests.support.invocations import Invocation

INVOCATION = Invocation("{orders}")


def test_a_mistyped_name_gets_the_nearest_match(cli, mixed):
    result = cli("index", "show", "brokn")

    assert result.code == 1 and "Did you mean broken?" in result.err


@pytest.mark.every_engine
def test_searches_and_writes_are_counted_live_and_in_the_cache(cli, live, hosts):
    live.create_index("orders", docs=3)
    live.request("POST", "/orders/_search")
    cli("cache", "refresh")

    for source in ((), ("--cached",)):
        shown = cli("index", "show", "orders", "--json", *source).json
        assert (shown["search"]["total"], shown["writes"]["total"], shown["writes"]["deleted_docs"]) == (
            1,
            3,
            0,
        )


def test_a_closed_index_has_no_statistics(cli, live, hosts):
    live.create_index("orders", docs=3)
    live.request("POST", "/orders/_close")

    shown = cli("index", "show", "orders", "--json").json

    assert (shown["search"], shown["writes"]) == (None, None)
