from tests.support.aliases import members
from tests.support.invocations import change

INVOCATION = change("{shop} {orders}", lambda s: s.point_alias(), lambda s: s.point_alias())


def test_a_removed_alias_comes_back_whole(shop, cli, live):
    before = members(live)
    assert cli("alias", "remove", "shop", "--yes").code == 0
    assert (members(live), len(live.index_names())) == ({}, 3)
    assert cli("undo", "--yes").code == 0
    assert members(live) == before
