from eskit.cluster.model.snapshots import read_deletions
from tests.support.backups import take
from tests.support.invocations import change

INVOCATION = change("{backups}/{new}", lambda s: s.snapshot("new"))


def test_the_list_of_deletions_is_read_as_the_server_nests_it(live, reader):
    take(live)
    live.request("DELETE", "/_snapshot/b/s")
    assert read_deletions(reader, "b") == set()
