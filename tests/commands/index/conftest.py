import pytest


@pytest.fixture
def mixed(live, hosts):
    live.create_index("logs-a", docs=3)
    live.create_index("logs-b", docs=9, replicas=1)
    live.create_index("logs-hidden", settings={"index.hidden": True})
    live.create_index("old", docs=1)
    live.request("POST", "/old/_close")
    nowhere = {"index.routing.allocation.require.box": "none", "index.number_of_replicas": 0}
    live.request("PUT", "/broken?wait_for_active_shards=0", {"settings": nowhere})
