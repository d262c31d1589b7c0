"""Bundles are collected here from a live node, by the requests that Elastic's tools make, or put together from
recorded replies. No bundle made by the tools themselves is at hand."""

import json
import shutil
import zipfile
from dataclasses import replace

import pytest

from eskit.base import limits
from tests.support.fake_model import call, say

COLUMNS = "health,status,index,uuid,pri,rep,docs.count,docs.deleted,store.size,pri.store.size,sth"
REQUESTS = {
    "version.json": "/",
    "cluster_health.json": "/_cluster/health",
    "cluster_settings_defaults.json": "/_cluster/settings?include_defaults&flat_settings",
    "allocation_explain.json": "/_cluster/allocation/explain",
    "shards.json": "/_cat/shards?format=json&bytes=b",
    "indices.json": "/_cat/shards?format=json&bytes=b&h=index,shard,prirep,state,docs,store,id,node,ur",
    "cat/cat_indices.txt": f"/_cat/indices?v&expand_wildcards=all&h={COLUMNS}",
    "nodes.json": "/_nodes?human",
    "nodes_stats.json": "/_nodes/stats?human",
    "tasks.json": "/_tasks?human&detailed=true",
    "settings.json": "/_settings?human&expand_wildcards=all",
    "alias.json": "/_alias?expand_wildcards=all",
    "mapping.json": "/_mapping?expand_wildcards=all",
    "index_templates.json": "/_index_template",
    "component_templates.json": "/_component_template",
    "templates.json": "/_template",
    "repositories.json": "/_snapshot",
    "snapshot.json": "/_snapshot/repo/*?verbose=false",
    "commercial/data_stream.json": "/_data_stream",
}
TOP = "api-diagnostics-20260301-120000/"


@pytest.fixture
def collected(live, hosts):
    live.create_index("logs", docs=3, replicas=1)
    live.create_index("é[x]", docs=1)
    live.create_index("secret", docs=2, settings={"index.hidden": True})
    live.create_index("old", docs=1)
    live.create_repo("repo")
    live.request("PUT", "/_snapshot/repo/one?wait_for_completion=true")
    live.request("POST", "/old/_close?wait_for_active_shards=1")
    nowhere = {"index.routing.allocation.require.box": "hot", "index.number_of_replicas": 0}
    live.request("PUT", "/stuck?wait_for_active_shards=0", {"settings": nowhere})
    files = {name: live.exchange("GET", path)[1] for name, path in REQUESTS.items()}
    return files | {"manifest.json": '{"collectionDate": "2099-03-01T12:00:00.123Z"}'}


@pytest.fixture
def zipped(tmp_path):
    def write(files, top=TOP):
        with zipfile.ZipFile(tmp_path / "bundle.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(top + name, text)
        return tmp_path / "bundle.zip"

    return write


def listing(cli, *where):
    result = cli("index", "list", "--hidden", "--json", *where)
    assert result.code == 0, result.err
    return [(row["name"], row["health"], row["status"], row["docs"], row["hidden"]) for row in result.json]


def causes(report, area=""):
    return [(f["id"], f["severity"], f["resources"]) for f in report["findings"] if f["id"].startswith(area)]


@pytest.mark.parametrize("layout", ["zip", "zip with no top folder", "folder", "without the text table"])
def test_a_bundle_gives_the_indices_and_the_causes_that_the_live_cluster_does(cli, collected, zipped, layout):
    if layout == "without the text table":
        del collected["cat/cat_indices.txt"]
    if layout == "zip with no top folder":
        del collected["manifest.json"]
        collected["diagnostic_manifest.json"] = '{"timestamp": "2099-03-01T13:00:00+01:00"}'
    bundle = zipped(collected, "" if "no top" in layout else TOP)
    if layout == "folder":
        shutil.unpack_archive(bundle, bundle := bundle.with_suffix(""))

    report = cli("health", "report", "--bundle", bundle, "--json").json

    # Before Elasticsearch 8, only the text table counts the documents of a hidden index.
    counted = any(row["index"] == "secret" and row["docs"] for row in json.loads(collected["shards.json"]))
    uncounted = "secret" if layout == "without the text table" and not counted else None
    expected = [(*row[:3], None, row[4]) if row[0] == uncounted else row for row in listing(cli)]
    assert listing(cli, "--bundle", bundle) == expected
    assert causes(report, "allocation") == causes(cli("health", "report", "--json").json, "allocation")
    assert report["captured_at"] == "2099-03-01T12:00:00Z"
    assert ("backups.stale", "unknown", []) in causes(report), "its snapshots have no dates"


@pytest.mark.parametrize(
    "damage", [None, "{cut", '{"error": {"reason": "no"}, "status": 403}', "<html>", "[]"]
)
def test_any_missing_or_failed_file_is_unknown_at_worst(cli, collected, zipped, damage):
    for name in collected:
        files = {other: text for other, text in collected.items() if other != name}
        result = cli(
            "health", "report", "--json", "--bundle", zipped(files | ({name: damage} if damage else {}))
        )

        assert result.code == 0 and result.json["status"] == "critical", (name, result.err)
        if name == "repositories.json":
            assert "check.unknown" in result.out and "backups.none" not in result.out


@pytest.fixture
def statistics(collected, live):
    """As esdiag collects without the `_cat` APIs. A closed index would make the request fail."""
    live.request("DELETE", "/old")
    requests = {
        "indices_stats.json": "/_stats?level=shards&human&expand_wildcards=all",
        "indices_settings.json": REQUESTS["settings.json"],
    }
    kept = ("version.json", "nodes.json", "nodes_stats.json", "cluster_settings_defaults.json", "alias.json")
    files = {name: live.exchange("GET", path)[1] for name, path in requests.items()}
    return files | {name: collected[name] for name in kept}


def test_statistics_alone_give_the_indices_and_shards_that_the_live_cluster_does(cli, statistics, zipped):
    def shards(*where):
        rows = cli("shard", "list", "--json", *where).json
        return sorted((r["index"], r["shard"], r["primary"], r["state"], r["node"]) for r in rows)

    bundle = zipped(statistics, "")

    assert listing(cli, "--bundle", bundle) == listing(cli)
    assert {row[1] for row in listing(cli)} == {"green", "yellow", "red"}
    assert shards("--bundle", bundle) == shards()
    assert cli("health", "report", "--json", "--bundle", bundle).json["status"] == "critical"


@pytest.mark.parametrize(
    ("counts", "unsettled", "healths"),
    [
        ({"failed": 1}, "", [None, None, None, None]),  # a silent node's shards would look unassigned
        ({"total": 4}, "", ["yellow", "green", None, "green"]),  # `stuck` was deleted between the two files
        ({}, "secret", ["yellow", "green", "red", "green"]),  # all copies are accounted for
        ({}, "logs", [None, "green", "red", "green"]),  # one is not
    ],
)
def test_statistics_that_prove_no_health_give_none(cli, statistics, zipped, counts, unsettled, healths):
    stats, settings = (json.loads(statistics[f"indices_{kind}.json"]) for kind in ("stats", "settings"))
    stats["_shards"] |= counts
    for index in stats["indices"].values():
        index.pop("health", None)  # as in 7.17
    settings.pop(unsettled, None)
    statistics |= {"indices_stats.json": json.dumps(stats), "indices_settings.json": json.dumps(settings)}

    assert [row[1] for row in listing(cli, "--bundle", zipped(statistics))] == healths


def test_statistics_recorded_from_elasticsearch_are_read(cli, zipped, reply):
    settings = {
        name: {"settings": {"index": {"number_of_shards": "1", "number_of_replicas": "1"}}}
        for name in ("foo_1", "foo_2", "foo_3")
    }
    files = {
        "version.json": reply("beats/root.7.17.27.json").read_text(),
        "indices_stats.json": reply("elasticsearch_exporter/indices_stats_shards.7.17.3.json").read_text(),
        "settings.json": json.dumps(settings),
    }

    assert [(row[0], row[1], row[3]) for row in listing(cli, "--bundle", zipped(files))] == [
        (".geoip_databases", "green", 37),
        ("foo_1", "yellow", 2),
        ("foo_2", "yellow", 3),
        ("foo_3", "yellow", 0),
    ]


@pytest.mark.parametrize("name", ["nodes_stats.json", "allocation_explain.json"])
@pytest.mark.parametrize("text", ["[1]", '{"nodes": [1]}'])
def test_a_file_of_the_wrong_form_leaves_the_others_usable(cli, zipped, name, text):
    row = {"index": "logs", "shard": "0", "prirep": "p", "state": "STARTED"}
    bundle = zipped({"version.json": "{}", "shards.json": json.dumps([row]), name: text})

    assert listing(cli, "--bundle", bundle) == [("logs", "green", "open", None, False)]


def test_the_one_shard_that_a_bundle_explains_is_named(cli, collected, zipped):
    explained = json.loads(collected["allocation_explain.json"])["index"]

    assert f"shard 0 of {explained}." in cli("shard", "explain", "secret", "--bundle", zipped(collected)).err


def test_a_host_can_be_a_bundle_and_takes_no_change(cli, collected, zipped, configure):
    configure(f'[hosts.outage]\nbundle = "{zipped(collected)}"\nprotected = false\n')

    assert len(listing(cli)) == 5
    assert cli("index", "delete", "logs", "--yes").code == 3
    assert "PUT /stuck/_settings" in cli("health", "fix", "--dry-run").out


def test_the_agent_reads_a_bundle(cli, collected, zipped, configure, model):
    configure(model.config)
    model.script(call("health_report"), say("It is red."))

    assert cli("ai", "what is wrong?", "--bundle", zipped(collected)).code == 0
    assert "allocation.filter" in model.results()[0]["content"]


@pytest.mark.parametrize("cluster", ["8.14.3-yellow", "9.0.0-yellow"])
def test_replies_recorded_from_elasticsearch_are_read(cli, zipped, reply, cluster):
    names = {"version.json": "version.json", "shards.json": "cat_shards.json"}
    names["allocation_explain.json"] = "allocation_explain.json"
    files = {name: reply(f"elk-diagnostics/{cluster}/{source}").read_text() for name, source in names.items()}
    shards = json.loads(files["shards.json"])

    rows = listing(cli, "--bundle", zipped(files))

    assert {row[0] for row in rows} == {shard["index"] for shard in shards}
    assert {row[0] for row in rows if row[1] == "yellow"} == {
        s["index"] for s in shards if s["state"] != "STARTED"
    }
    assert cli("shard", "list", "--bundle", zipped(files)).code == 0


def test_what_is_no_bundle_or_too_large_is_refused_with_the_reason(cli, zipped, tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("hello")
    for path, words in [
        ("missing.zip", "No such file"),
        ("notes.txt", "not a zip"),
        (".", "no diagnostic bundle"),
    ]:
        result = cli("index", "list", "--bundle", tmp_path / path)
        assert result.code == 2 and words in result.err

    monkeypatch.setattr("eskit.base.limits.MEMBER", replace(limits.MEMBER, size=limits.MB))
    result = cli(
        "index", "list", "--bundle", zipped({"version.json": "{}", "shards.json": "[]" + " " * limits.MB})
    )
    assert result.code == 1 and "over the limit of 1 MB" in result.err


def test_an_export_gives_a_colleague_the_same_report(cli, collected, configure, tmp_path, proxy):
    direct = cli("health", "report", "--json").json
    assert cli("cache", "export", tmp_path / "out.zip").code == 0
    configure("")

    exported = cli("health", "report", "--bundle", tmp_path / "out.zip", "--json").json

    assert causes(exported) == causes(direct) and exported["overview"]["indices"] == 5
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert not any(proxy.url.encode() in archive.read(name) for name in archive.namelist())


def test_an_export_overwrites_nothing_else(cli, tmp_path):
    (tmp_path / "thesis.zip").write_text("years of work")

    assert cli("cache", "export", tmp_path / "thesis.zip", "--host", "demo").code == 3
    assert [cli("cache", "export", tmp_path / "new.zip", "--host", "demo").code for _ in range(2)] == [0, 0]


def test_an_account_that_may_not_read_the_root_can_export_and_cache(cli, live, hosts, proxy, tmp_path):
    live.create_index("orders")
    proxy.fault(403, path=r"^/(\?|$)", times=None)

    assert cli("cache", "export", tmp_path / "a.zip").code == cli("cache", "refresh").code == 0
    for where in (["--bundle", tmp_path / "a.zip"], ["--cached"]):
        assert [index["name"] for index in cli("index", "list", "--json", *where).json] == ["orders"]


def test_counts_that_nobody_knows_are_not_zero(cli, live, hosts):
    live.create_index("orders", docs=2)
    live.request("POST", "/orders/_close")

    overview = cli("health", "report", "--json").json["overview"]

    assert (overview["indices"], overview["docs"], overview["largest_index"]) == (1, None, None)


def test_a_tilde_of_nobody_is_just_a_name(cli):
    result = cli("index", "list", "--bundle", "~no-such-user/a.zip")

    assert result.code and "a.zip" in result.err and "Unexpected" not in result.err


@pytest.mark.every_engine
@pytest.mark.parametrize(
    "without", [[], ["cat/cat_indices.txt"], ["cat/cat_indices.txt", "shards.json", "indices.json"]]
)
def test_a_closed_index_is_the_same_in_a_bundle(cli, collected, zipped, without):
    def counts(*where):
        (row,) = cli("index", "list", "old", "--json", *where).json
        return [row[key] for key in ("status", "primaries", "replicas", "docs", "size_bytes")]

    bundle = zipped({name: text for name, text in collected.items() if name not in without})

    assert counts("--bundle", bundle) == counts() == ["close", 1, 0, None, None]
