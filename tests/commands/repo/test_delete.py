import pytest

from tests.support.invocations import change, no_spare


def spare_repo(stage):
    stage.live.create_repo(stage.names["spare"])


INVOCATION = change("{spare}", spare_repo, no_spare)
# Constructed from the settings that each server gives a mounted index.
MOUNTS = {
    "elasticsearch": ("index.store.snapshot.repository_name", "index.store.snapshot.snapshot_uuid"),
    "opensearch": ("index.searchable_snapshot.repository", "index.searchable_snapshot.snapshot_id.uuid"),
}


@pytest.mark.parametrize("product", MOUNTS)
def test_what_backs_a_mounted_index_is_not_deleted(hosts, cli, live, proxy, product):
    live.create_repo("one")
    uuid = live.request("PUT", "/_snapshot/one/s?wait_for_completion=true")["snapshot"]["uuid"]
    settings = dict(zip(MOUNTS[product], ("one", uuid), strict=True))
    proxy.fault((200, {"frozen-logs": {"settings": settings}}), "GET", "^/_settings")
    for command in ("repo delete one", "snapshot delete one/s"):
        result = cli(*command.split(), "--yes")
        assert (result.code, proxy.writes) == (3, [])
        assert "frozen-logs" in result.err
