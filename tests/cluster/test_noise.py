"""What a healthy server must not get: warnings in its log, unknown checks, and its own chores as work."""

import http.client
from urllib.parse import urlsplit

import pytest

pytestmark = [pytest.mark.needs("elasticsearch"), pytest.mark.every_engine]


def warnings_for(live, path):
    connection = http.client.HTTPConnection(urlsplit(live.url).netloc)
    try:
        connection.request("GET", path)
        return connection.getresponse().headers.get_all("Warning") or []
    finally:
        connection.close()


def test_a_report_has_no_unknown_check(cli, live, hosts):
    live.create_index("orders", docs=1)

    result = cli("health", "report", "--json")

    assert [found for found in result.json["findings"] if found["severity"] == "unknown"] == []
    assert "Could not read" not in result.err


@pytest.mark.needs("elasticsearch", "no_lifecycle")
def test_a_server_without_ilm_has_nothing_that_expires(cli, live, hosts):
    result = cli("index", "expiring", "--json")

    assert (result.code, result.json) == (0, []) and "the server has no ILM" in result.err


def test_reads_raise_no_deprecation_warning_and_still_see_system_indices(cli, live, hosts, proxy):
    live.request("PUT", "/.tasks")
    assert warnings_for(live, "/_settings?expand_wildcards=all"), "the server warns of the plain request"

    assert cli("cache", "refresh").code == 0
    for where in ([], ["--cached"]):
        assert (
            cli("index", "show", ".tasks", "--json", *where).json["settings"]["index.number_of_shards"] == "1"
        )

    paths = {request.path for request in proxy.requests if request.method == "GET"}
    assert {path: found for path in paths if (found := warnings_for(live, path))} == {}


@pytest.mark.needs("elasticsearch", "health_report")
def test_standing_tasks_are_listed_only_when_asked_for(cli, live, hosts):
    plain, everything = cli("task", "list", "--json"), cli("task", "list", "--action", "*", "--json")

    assert not [row for row in plain.json if row["action"].endswith("[c]")] and "health-node[c]" in plain.err
    assert "health-node[c]" in [row["action"] for row in everything.json]
