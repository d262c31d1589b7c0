import gzip
import json
from dataclasses import replace
from datetime import timedelta

import pytest

from eskit.health import archive
from tests.support.invocations import Invocation, running
from tests.support.troubles import REFRESH

INVOCATION = Invocation("", running("health", "report"))


def test_diff_shows_what_came_went_and_changed(cli, live, logs):
    assert "no earlier report" in cli("health", "diff").err
    cli("health", "report")
    live.request("DELETE", "/logs")
    live.create_index("new")
    live.request("PUT", "/other/_settings", {REFRESH: "2s"})
    live.request("PUT", "/_cluster/settings", {"transient": {"cluster.routing.allocation.enable": "none"}})

    diff = cli("health", "diff", "--json").json

    assert [f["id"] for f in diff["new_findings"]] == ["allocation.disabled"]
    assert [f["id"] for f in diff["cured_findings"]] == ["allocation.too-few-nodes"]
    assert (diff["indices_come"], diff["indices_gone"]) == (["new"], ["logs"])
    assert [tuple(change.values()) for change in diff["settings_changed"]] == [
        ("cluster.routing.allocation.enable", "cluster", None, "none"),
        (REFRESH, "other", "5s", "2s"),
    ]


def test_diff_counts_the_days_until_the_watermark(cli, logs):
    cli("health", "report")
    (path,) = archive.stored("test").values()
    kept = archive.load(path)
    ((node, disk),) = kept.disks.items()
    room = disk.free_bytes - disk.watermarks["low"]
    earlier = {node: replace(disk, free_bytes=disk.free_bytes + room)}
    archive.keep("test", replace(kept, captured_at=kept.captured_at - timedelta(days=4), disks=earlier))

    (growth,) = cli("health", "diff", "--since", "1d", "--json").json["disks"]

    assert growth["next_watermark"] == "low" and growth["days_left"] == pytest.approx(4, abs=0.5)


def test_diff_shows_templates_aliases_and_mappings(cli, live, hosts):
    live.create_index("shop")
    live.request("PUT", "/_index_template/web", {"index_patterns": ["web-*"]})
    cli("health", "report")
    live.request("PUT", "/_index_template/web", {"index_patterns": ["www-*"]})
    live.request("PUT", "/shop/_alias/front")
    live.request("PUT", "/shop/_mapping", {"properties": {"sku": {"type": "keyword"}}})

    changes = cli("health", "diff", "--json").json["definitions_changed"]

    assert [tuple(change.values()) for change in changes] == [
        ("template", "web (index): index_patterns", "changed", ["web-*"], ["www-*"]),
        ("alias", "front", "added", None, "shop"),
        ("mapping", "shop: field sku", "added", None, "keyword"),
    ]


def test_a_report_that_kept_no_definitions_shows_no_change_in_them(cli, live, hosts):
    live.request("PUT", "/shop", {"aliases": {"front": {}}})
    cli("health", "report")
    (path,) = archive.stored("test").values()
    record = json.loads(gzip.decompress(path.read_bytes()))
    del record["definitions"]
    path.write_bytes(gzip.compress(json.dumps(record).encode()))

    assert cli("health", "diff", "--json").json["definitions_changed"] == []
