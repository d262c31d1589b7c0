"""Telling a fault's whole story on a live node: it breaks, it is found, it is cured."""

from tests.support.suggestions import follow_findings

PREFIXES = ("blocks.", "writes.", "limits.")


def alarms(cli):
    """The warnings and critical findings about writes and limits.

    No check may go blind, but for a read-only cluster: there OpenSearch refuses to list data streams.
    """
    findings = cli("health", "report", "--json").json["findings"]
    ids = {found["id"] for found in findings}
    assert "check.unknown" not in ids or "blocks.cluster" in ids, findings
    return [f for f in findings if f["id"].startswith(PREFIXES) and f["severity"] != "info"]


def named(cli, *words):
    """The first alarm that has all the words."""
    found = alarms(cli)
    texts = [str([f["summary"], f["cause"], f["resources"], f["fix"]]) for f in found]
    matching = [f for f, text in zip(found, texts, strict=True) if all(word in text for word in words)]
    assert matching, texts
    return matching[0]


def cure(cli, live, probe, *words):
    """The request `probe` fails, a finding has the words, and after `health fix` it passes."""
    assert live.status(*probe) >= 400
    finding = named(cli, *words)
    follow_findings(cli, [finding])
    fixed = cli("health", "fix", "--yes")
    if meant := {
        found["id"] for found in alarms(cli) if "A bare `health fix --yes`" in (found["advice"] or "")
    }:
        fixed = cli("health", "fix", *meant, "blocks.index", "--yes")
    assert alarms(cli) == [], fixed.out + fixed.err
    live.request(*probe)
    return finding


def write(target, document=None):
    return "POST", f"/{target}/_doc?timeout=2s", document or {"n": 1}


def create(name, shards=1):
    return "PUT", f"/{name}", {"settings": {"number_of_shards": shards, "number_of_replicas": 0}}


def set_index(live, name, values):
    live.request("PUT", f"/{name}/_settings", values)


def set_cluster(live, values, layer="persistent"):
    live.request("PUT", "/_cluster/settings", {layer: values})


def add_alias(live, alias, index, **options):
    live.request("POST", "/_aliases", {"actions": [{"add": {"alias": alias, "index": index, **options}}]})


def settings_of(live, name):
    return live.get(f"/_cluster/state/metadata/{name}?flat_settings")["metadata"]["indices"][name]["settings"]
