"""Real incidents, replayed on a live node. The causes and keywords in incidents.json are model-labelled."""

import json

import pytest

from tests.support.incidents import INCIDENTS, cause, passes
from tests.support.suggestions import follow_findings

HEALTHY = [id for id in INCIDENTS if id.startswith("healthy-")]
# Only a person knows what the pipeline did, or where the repository belongs.
ADVICE = {"ingest-step-gone": "pipeline", "backup-path-broken": "location"}
# A person set the switch or the block, so a bare --yes leaves it.
BY_NAME = {
    "allocation-left-off": ["allocation.disabled"],
    "compound-switch-and-tier": ["allocation.disabled", "allocation.filter"],
    "live-index-frozen": ["blocks.index"],
    "listing-forbidden": ["blocks.index"],
}
pytestmark = pytest.mark.every_engine


def alarms(cli):
    findings = cli("health", "report", "--json").json["findings"]
    return [finding for finding in findings if finding["severity"] != "info"]


def case(id):
    return pytest.param(id, marks=pytest.mark.needs(*INCIDENTS[id].get("needs", ())))


@pytest.mark.parametrize("id", [case(id) for id in INCIDENTS if id not in HEALTHY])
def test_an_incident_is_traced_to_its_cause_and_cured_or_advised_on(cli, live, hosts, proxy, id):
    incident = INCIDENTS[id]
    cause(live, incident)

    found = alarms(cli)

    assert proxy.writes == [] and "unknown" not in [finding["severity"] for finding in found]
    texts = [json.dumps([f[key] for key in ("summary", "cause", "resources", "fix")]).lower() for f in found]
    about_it = [text for text in texts if incident["resource"] in text]
    for words in incident.get("cause_keyword_groups", [incident["cause_keywords"]]):
        assert any(word in text for word in words for text in about_it), found
    follow_findings(cli, found, live.repo_root)
    assert proxy.writes == []

    fixed = cli("health", "fix", "--yes", "--json")

    if id in BY_NAME:
        assert fixed.code == 1 and BY_NAME[id][0] in [finding["id"] for finding in fixed.json["left"]]
        fixed = cli("health", "fix", *BY_NAME[id], "--yes", "--json")
    if id in ADVICE:
        (left,) = [finding for finding in fixed.json["left"] if incident["resource"] in finding["resources"]]
        assert ADVICE[id] in left["advice"] and proxy.writes == []
    elif id == "backup-with-holes":
        # Its own probe asks for a snapshot by a name that only a person would choose.
        newest = live.get(f"/_snapshot/{incident['resource']}/eskit-*")["snapshots"][-1]
        assert newest["state"] == "SUCCESS" and "backup-with-holes-orders" in newest["indices"]
    else:
        assert fixed.code == 0 and fixed.json["cured"], fixed.out + fixed.err
        assert [finding["id"] for finding in alarms(cli)] == ["backups.none"]
        for request in incident["cured"]:
            assert passes(live, request), request
        assert live.get("/_cluster/health")["status"] == "green"


@pytest.mark.parametrize("id", HEALTHY)
def test_a_cluster_that_only_looks_broken_raises_no_alarm_and_gets_no_write(cli, live, hosts, proxy, id):
    live.create_index("ordinary", docs=1)
    ordinary = {finding["id"] for finding in alarms(cli)}
    cause(live, INCIDENTS[id])

    assert {finding["id"] for finding in alarms(cli)} <= ordinary == {"backups.none"}
    assert cli("health", "fix", "--yes").code == 0 and proxy.writes == []
