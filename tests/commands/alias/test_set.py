import pytest

from tests.support.aliases import OPTIONS, members
from tests.support.cures import add_alias
from tests.support.invocations import change, sending

no_alias = sending("DELETE /{orders}/_alias/{spare}")
INVOCATION = change("{spare} {orders}", no_alias, no_alias)


def test_a_move_is_one_request_that_keeps_filter_routing_and_writes(shop, cli, live, proxy):
    before = members(live)
    assert cli("alias", "set", "shop", "v2", "--move", "--yes").code == 0
    assert members(live) == {"v2": before["v1"]}
    assert len(proxy.writes) == 1
    assert cli("undo", "--yes").code == 0
    assert members(live) == before


def test_a_move_onto_several_indices_must_say_which_takes_the_writes(shop, cli):
    result = cli("alias", "set", "shop", "v2", "v3", "--move", "--yes")
    assert result.code == 3 and "no write index" in result.err


def test_the_write_index_changes_hands(shop, cli, live):
    assert cli("alias", "set", "shop", "--write-index", "v2", "--yes").code == 0
    assert members(live) == {
        "v1": OPTIONS | {"is_write_index": False},
        "v2": OPTIONS | {"is_write_index": True},
    }
    rows = cli("alias", "list", "--json").json
    assert [(row["index"], row["takes_writes"]) for row in rows] == [("v1", False), ("v2", True)]


def test_undo_refuses_once_the_alias_has_changed_again(shop, cli, live):
    cli("alias", "set", "shop", "v2", "--yes")
    add_alias(live, "shop", "v3")
    assert cli("undo", "--yes").code == 3
    assert len(members(live)) == 3


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("set shop", 2, "No index is named"),
        ("set v2 v3", 3, "already an index"),
        ("set sh* v3", 3, "not an exact name"),
        ("set shop v2 v3 --move --write-index v9", 1, "no index named"),
        ("set shop v3", 3, "differ in filter"),
        ("remove shop v1", 3, "is the write index"),
        ("remove shop v3", 1, "No index of shop"),
        ("remove shpo", 1, "Did you mean shop"),
    ],
)
def test_what_would_do_harm_or_nothing_is_refused(shop, cli, live, proxy, words, code, said):
    add_alias(live, "shop", "v2")
    result = cli("alias", *words.split(), "--yes")
    assert (result.code, proxy.writes) == (code, [])
    assert said in result.err
