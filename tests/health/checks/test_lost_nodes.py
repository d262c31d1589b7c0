"""Naming the nodes that have left."""

import gzip
import json
import shutil
from datetime import timedelta

import pytest

from eskit.base import files
from eskit.health import archive
from eskit.health.diagnosis import diagnose
from scripts.sample import NOW, Sample, SampleReader
from tests.support.backups import documents, take
from tests.support.cures import add_alias
from tests.support.proxy import Proxy
from tests.support.suggestions import follow, suggested


def report(cli):
    return {finding["id"]: finding for finding in cli("health", "report", "--json").json["findings"]}


def drop_rosters():
    """Leave the reports as they were kept before they had the nodes' ids."""
    for path in archive.stored("test").values():
        record = json.loads(gzip.decompress(path.read_bytes()))
        del record["roster"]
        path.write_bytes(gzip.compress(json.dumps(record).encode()))


def test_a_dead_master_with_a_write_index_is_named_and_the_advice_works(cli, nodes, configure):
    cluster = nodes([{}, {}, {}])
    (id,) = cluster.get("/_nodes/node-3")["nodes"]
    cluster.create_index("everywhere", docs=1, replicas=2)
    cluster.create_index("orders", docs=5, settings={"index.routing.allocation.require._name": "node-3"})
    cluster.create_index("refunds", docs=2, settings={"index.routing.allocation.require._name": "node-3"})
    add_alias(cluster, "shop", "orders", is_write_index=True)
    cluster.create_repo("b")
    take(cluster)
    saved = documents(cluster, "shop")
    ids = ("shape.few-masters", "allocation.node-lost", "allocation.copy-lost")
    with Proxy(cluster.url) as proxy:
        configure(f'[hosts.test]\nurl = "{proxy.url}"\nprotected = false\n')
        assert "shape.few-masters" not in report(cli)
        cluster.stop_node("node-3")
        try:
            cluster.get("/_cluster/health?wait_for_nodes=2&wait_for_events=languid&timeout=60s")
            for _ in range(3):
                proxy.clear()
                found = report(cli)
                assert all(f"node-3 (id {id})" in found[kind]["cause"] for kind in ids), found
                assert "node.roles" not in str(found) and len(proxy.requests) <= 40
            (diff,) = suggested(found["allocation.node-lost"]["advice"])
            assert "node-3" in follow(cli, diff).out
            assert cli("health", "diff", "--json").json["nodes_gone"] == ["node-3"]
            assert "gone: node-3" in cli("node", "list").err

            drop_rosters()
            assert f"node-3 (id {id})" in report(cli)["shape.few-masters"]["cause"]

            shutil.rmtree(files.state_dir() / "reports")
            found = report(cli)
            assert all(f"id {id} (neither the cluster nor" in found[kind]["cause"] for kind in ids), found
            (listing,) = suggested(found["allocation.node-lost"]["advice"])
            follow(cli, listing)

            restore, last_resort = suggested(found["allocation.copy-lost"]["advice"])
            follow(cli, last_resort)
            follow(cli, restore, "--yes")
            assert documents(cluster, "shop") == saved and len(documents(cluster, "refunds")) == 2
            assert cluster.request("POST", "/shop/_doc", {"n": 1})["_index"] == "orders"
        finally:
            cluster.start_node("node-3")
        cluster.get("/_cluster/health?wait_for_nodes=3&timeout=60s")
        assert "shape.few-masters" not in report(cli)


def look(hours, *others, silent=(), excluded=""):
    """The findings about nodes, in a kept report of a sample cluster with these further data nodes."""
    sample = Sample([], [])
    members = sample.node_stats()["nodes"]
    members |= {f"id-{name}": {"name": name, "roles": ["data"]} for name in others}
    failures = [{"node_id": f"id-{name}", "reason": "timed out"} for name in silent]
    head = {"total": len(members) + len(silent), "failed": len(silent), "failures": failures}
    settings = sample.cluster_settings()
    settings["persistent"] = {"cluster.routing.allocation.exclude._name": excluded}
    sample.nodes = sample.node_stats = lambda: {"nodes": members, "_nodes": head}
    sample.cluster_settings = lambda: settings
    reader = SampleReader(sample)
    reader.now = NOW + timedelta(hours=hours)
    diagnosis = diagnose(reader)
    archive.keep(reader.host.name, archive.summarize(reader, diagnosis))
    return [(f.severity, f.resources) for f in diagnosis.findings if f.id == "shape.node-gone"]


def test_a_node_that_nothing_waits_for_is_reported_for_a_day_from_when_it_was_missed():
    assert look(0, "b", "c") == []
    assert look(100, "b") == look(101, "b") == look(123, "b") == [("warning", ["c"])]
    assert look(125, "b") == []


@pytest.mark.parametrize(
    ("later", "expected"), [({"silent": ["b"]}, []), ({"excluded": "b"}, [("info", ["b"])])]
)
def test_a_busy_node_is_not_gone_and_a_drained_one_is_no_alarm(later, expected):
    look(0, "b")

    assert look(1, **later) == expected
    assert look(2, "b") == []
