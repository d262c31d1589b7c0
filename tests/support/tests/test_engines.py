"""The servers of the tests: a leaky wipe or a wrong list of features would let other tests pass for nothing."""

import pytest

from tests.support.engine import catalog

READER = {"cluster": ["monitor"], "indices": [{"names": ["logs-*"], "privileges": ["read"]}]}


@pytest.mark.every_engine
def test_an_engine_is_what_the_catalog_says(server, engine):
    assert server.get("/")["version"]["number"].removesuffix("-SNAPSHOT") == engine.version
    assert catalog.features_of(server) == engine.features


@pytest.mark.every_engine
def test_wipe_empties_a_blocked_cluster(live, engine):
    live.create_index("é+%", docs=3)
    live.request("PUT", "/.tasks")
    live.create_repo("backups")
    live.request("PUT", "/_snapshot/backups/one?wait_for_completion=true")
    stream = {"data_stream": {}} if "data_streams" in engine.features else {}
    live.request("PUT", "/_index_template/stream", {"index_patterns": ["stream"], **stream})
    if stream:
        live.request("PUT", "/_data_stream/stream")
    for block in ("read_only", "metadata"):
        live.create_index(block)
        live.request("PUT", f"/{block}/_settings", {f"index.blocks.{block}": True})
    live.request("PUT", "/_cluster/settings", {"transient": {"cluster.max_shards_per_node": 1}})
    live.request("PUT", "/_cluster/settings", {"persistent": {"cluster.blocks.read_only": True}})

    live.wipe()

    assert live.index_names() == []
    assert live.status("GET", "/_index_template/stream") == 404
    assert live.get("/_cluster/settings") == {"persistent": {}, "transient": {}}


@pytest.mark.every_engine
def test_a_user_has_its_role_until_the_wipe(secured):
    standing = secured.index_names()
    for name in ("logs-1", "orders"):
        secured.create_index(name)
    secured.login("janitor").request("PUT", "/.tasks")
    user = secured.create_user("reader", READER)

    assert [user.status("GET", f"/{name}/_count") for name in ("logs-1", "orders")] == [200, 403]
    assert (
        secured.login(None).status("GET", "/") == secured.login("reader", "wrong").status("GET", "/") == 401
    )

    secured.wipe()

    assert user.status("GET", "/") == 401 and secured.index_names() == standing


@pytest.mark.needs("security_api")
def test_a_key_has_its_role_until_it_expires_or_is_withdrawn(secured):
    for name in ("logs-1", "orders"):
        secured.create_index(name)
    key = secured.create_api_key("reader", READER)
    brief = secured.create_api_key("brief", expiration="1ms")

    assert [key.status("GET", f"/{name}/_count") for name in ("logs-1", "orders")] == [200, 403]

    secured.withdraw_api_key(key)

    assert key.status("GET", "/") == brief.status("GET", "/") == 401


@pytest.mark.needs("security_api")
def test_wipe_withdraws_keys_and_keeps_the_security_index(secured):
    key = secured.request("POST", "/_security/api_key", {"name": "left"})
    secured.request("PUT", "/_security/role/left", READER)

    secured.wipe()

    assert secured.get(f"/_security/api_key?id={key['id']}")["api_keys"][0]["invalidated"]
    assert secured.status("GET", "/_security/role/left") == 404
    assert secured.index_names() == [".security-7"]
