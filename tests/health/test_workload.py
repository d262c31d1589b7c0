"""Incidents in which no setting is to blame, and healthy look-alikes, on three live nodes in two zones.

Each file in workload/ follows the public report in its `source`. Its cause and keywords are model-labelled.
`cured_by` has the findings whose fixes cure it.
"""

import json
import time
from pathlib import Path

import pytest

from tests.support.proxy import Proxy
from tests.support.suggestions import follow_findings
from tests.support.workload import replay, under_load

INCIDENTS = {
    path.stem: json.loads(path.read_text())
    for path in sorted(Path(__file__).with_name("workload").glob("*.json"))
}
HEALTHY = [id for id in INCIDENTS if id.startswith("healthy-")]
NODES = [
    {"node.name": name, "node.attr.zone": zone}
    for name, zone in (("solo", "a"), ("two", "a"), ("three", "b"))
]
AWARENESS = {"persistent": {"cluster.routing.allocation.awareness.attributes": "zone"}}


@pytest.fixture
def cluster(nodes):
    return nodes(NODES)


@pytest.fixture
def watched(cluster, configure, monkeypatch):
    monkeypatch.setattr("eskit.cluster.model.counters.SAMPLE_SECONDS", 1.0)  # time for the load to show
    with Proxy(cluster.url) as proxy:
        configure(f'[hosts.test]\nurl = "{proxy.url}"\nprotected = false\n')
        yield proxy


def settle(cluster):
    cluster.get(
        "/_cluster/health?wait_for_status=green&wait_for_no_relocating_shards=true&wait_for_events=languid"
    )


def alarms(cli, cluster, incident):
    with under_load(cluster, incident.get("load", [])):
        findings = cli("health", "report", "--json").json["findings"]
    return [one for one in findings if one["severity"] != "info" and one["id"] != "backups.none"]


def cause(cluster, incident):
    # Without awareness, copies share zone a by chance. Only an incident about zones wants that.
    if "zone" not in incident["cause"]:
        cluster.request("PUT", "/_cluster/settings", AWARENESS)
    replay(cluster, incident["setup"])
    settle(cluster)
    replay(cluster, incident["broken"])


@pytest.mark.parametrize("id", [id for id in INCIDENTS if id not in HEALTHY])
def test_one_finding_names_the_resource_and_the_cause(cli, cluster, watched, id):
    incident = INCIDENTS[id]
    cause(cluster, incident)

    found = alarms(cli, cluster, incident)

    assert watched.writes == [] and "unknown" not in [finding["severity"] for finding in found]
    groups = [[incident["resource"]], *incident.get("cause_keyword_groups", [incident["cause_keywords"]])]
    texts = [json.dumps([one[key] for key in ("summary", "cause", "resources")]).lower() for one in found]
    assert any(all(any(word in text for word in words) for words in groups) for text in texts), found
    follow_findings(cli, found)
    if "cured_by" in incident:
        fixed = cli("health", "fix", *incident["cured_by"], "--yes")
        assert fixed.code == 0, fixed.out + fixed.err
        time.sleep(0.2)  # shards begin to move a moment after a setting
        settle(cluster)
        replay(cluster, incident["cured"])


@pytest.mark.parametrize("id", HEALTHY)
def test_a_healthy_look_alike_gets_no_warning_and_no_write(cli, cluster, watched, id):
    incident = INCIDENTS[id]
    cause(cluster, incident)

    assert alarms(cli, cluster, incident) == []
    assert cli("health", "fix", "--yes").code == 0 and watched.writes == []


def test_node_check_says_what_losing_a_zone_would_do(cli, cluster, watched):
    def blockers(*words):
        result = cli("node", "check", *words, "--json").json
        return result["node"], {one["topic"]: one["detail"] for one in result["concerns"] if one["blocks"]}

    cluster.create_index("in-a", replicas=1, settings={"index.routing.allocation.require.zone": "a"})
    cluster.create_index("everywhere", replicas=2)
    settle(cluster)

    names, zone_a = blockers("--attribute", "zone=a")

    assert (names, zone_a) == blockers("two", "solo") and names == "solo, two"
    assert zone_a.keys() == {"copies", "quorum"} and "turn red: in-a." in zone_a["copies"]
    assert blockers("solo") == ("solo", {}) and blockers("--attribute", "zone=b") == ("three", {})
