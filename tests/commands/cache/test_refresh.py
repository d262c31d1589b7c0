from tests.support.invocations import Invocation
from tests.support.selection import names

INVOCATION = Invocation()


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
