"""Pressure and shape: live where a small node can show it, and on constructed or recorded replies where not."""

import json
import os
import shutil
import tempfile
import threading
from datetime import UTC, datetime, timedelta

import pytest

from eskit.cluster.inference.name_dates import AMBIGUOUS, NO_DATE, date_in
from eskit.health.diagnosis import diagnose
from scripts.sample import GB, NOW, Sample, SampleIndex, SampleReader, millis
from tests.support.cures import set_cluster
from tests.support.engine.machine import MEMORY


def alarms(cli, area):
    findings = cli("health", "report", "--json").json["findings"]
    return [found for found in findings if found["id"].startswith(area) and found["severity"] != "info"]


@pytest.mark.parametrize(
    ("key", "value"),
    [("indices.breaker.request.limit", "10b"), ("indices.breaker.request.overhead", "1000000")],
)
def test_a_strangled_breaker_is_reset_and_its_old_count_is_no_alarm(cli, live, hosts, key, value):
    live.create_index("logs", docs=3)
    set_cluster(live, {key: value})
    search = (
        "POST",
        "/logs/_search?request_cache=false",
        {"aggs": {"n": {"cardinality": {"field": "_seq_no"}}}},
    )
    assert live.status(*search) >= 400

    (found,) = alarms(cli, "pressure")

    assert f"{key} = " in found["cause"] and cli("health", "fix", "--yes").code == 0
    assert live.status(*search) == 200 and alarms(cli, "pressure") == []


def test_leaked_scrolls_are_named_and_none_is_closed(cli, live, hosts):
    live.create_index("logs", docs=3)
    set_cluster(live, {"search.max_open_scroll_context": 2})
    scroll = ("POST", "/logs/_search?scroll=10m&size=1")
    first, _ = live.request(*scroll), live.request(*scroll)
    assert live.status(*scroll) >= 400

    (found,) = alarms(cli, "pressure")

    assert "2 scroll contexts open" in found["cause"] and cli("health", "fix", "--yes").code == 0
    assert live.status(*scroll) == 200
    assert live.status("POST", "/_search/scroll", {"scroll_id": first["_scroll_id"]}) == 200


@pytest.mark.parametrize(
    "limits",
    [
        {"search.max_open_scroll_context": 3},
        {"search.max_keep_alive": "1s", "search.default_keep_alive": "1s"},
    ],
)
def test_a_limit_that_no_scroll_can_meet_is_reset(cli, live, hosts, limits):
    live.request("PUT", "/wide", {"settings": {"number_of_shards": 5, "number_of_replicas": 0}})
    set_cluster(live, limits)
    scroll = ("POST", "/wide/_search?scroll=1m&allow_partial_search_results=false")
    assert live.status(*scroll) >= 400
    live.request("DELETE", "/_search/scroll/_all", expect=None)

    assert cli("health", "fix", "--yes").code == 0 and live.status(*scroll) == 200


def test_a_daily_series_that_has_stopped_is_named(cli, live, hosts):
    for series, newest in (("stopped", 4), ("alive", 0), ("ancient", 300)):
        for age in range(newest, newest + 3):
            live.create_index(f"{series}-{datetime.now(UTC) - timedelta(days=age):%Y.%m.%d}")

    (found,) = alarms(cli, "shape")

    assert found["summary"] == "The daily series stopped-* has stopped"


@pytest.fixture
def used_disk(live):
    """A node that keeps its data in memory has a disk that would count as 0% full."""
    if not live.repo_root.startswith(str(MEMORY)):
        yield
        return
    with tempfile.TemporaryFile(dir=MEMORY) as ballast:
        os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(MEMORY).total // 80)
        yield


@pytest.mark.usefixtures("used_disk")
def test_top_and_threads_and_the_node_list_read_a_busy_node(cli, live, hosts):
    for name in ("busy", "idle"):
        live.create_index(name, docs=1)
    done = threading.Event()

    def work():
        while not done.is_set():
            live.request("POST", "/busy/_doc", {"n": 1})
            live.request("POST", "/busy/_search?request_cache=false")

    worker = threading.Thread(target=work)
    worker.start()
    try:
        (top,) = cli("index", "top", "--sample", "1s", "--json").json
        threads = cli("node", "threads", live.node, "--json").json
    finally:
        done.set()
        worker.join()

    assert top["name"] == "busy" and top["searches_per_second"] > 0 and top["writes_per_second"] > 0
    assert threads and all(thread["node"] == live.node and thread["thread"] for thread in threads)
    (node,) = cli("node", "list", "--json").json
    assert (node["name"], node["shards"] >= 2, 0 < node["disk_percent"] <= 100) == (live.node, True, True)


def findings_with(indices=(), **replies):
    sample = Sample(list(indices), [])
    for source, reply in replies.items():
        setattr(sample, source, lambda *arguments, reply=reply: reply)
    found = diagnose(SampleReader(sample)).findings
    assert "check.unknown" not in [finding.id for finding in found], found
    return {finding.id: finding for finding in found}


def stats(**parts):
    reply = Sample([], []).node_stats()
    next(iter(reply["nodes"].values())).update(parts)
    return reply


@pytest.mark.parametrize(("later", "severity"), [(40, "info"), (55, "warning")])
def test_only_a_rising_count_of_rejections_is_a_present_fault(later, severity, monkeypatch):
    monkeypatch.setattr("eskit.cluster.model.counters.SAMPLE_SECONDS", 0)
    first, second = (stats(thread_pool={"write": {"rejected": number}}) for number in (40, later))

    assert (
        findings_with(node_stats=first, node_stats_again=second)["pressure.rejections"].severity == severity
    )


def test_a_full_old_generation_a_busy_master_and_a_runaway_search_are_found():
    def task(number, action, minutes):
        running = {"running_time_in_nanos": minutes * 60 * 10**9, "description": "source[PRIVATE]"}
        return {"node": "n", "id": number, "action": action, "cancellable": True, **running}

    tasks = {"n:1": task(1, "indices:data/read/search", 9), "n:2": task(2, "geoip-downloader[c]", 9999)}
    found = findings_with(
        node_stats=stats(jvm={"mem": {"pools": {"old": {"used_in_bytes": 97, "max_in_bytes": 100}}}}),
        health=Sample([], []).health()
        | {"number_of_pending_tasks": 3, "task_max_waiting_in_queue_millis": 90_000},
        tasks_doing={"nodes": {"n": {"tasks": tasks}}},
    )

    assert (found["pressure.heap"].severity, found["pressure.pending"].severity) == ("critical", "warning")
    runaway = found["pressure.long-task"]
    assert runaway.resources == ["n:1"] and not runaway.automatic and "PRIVATE" not in repr(runaway)


def test_odd_sizes_and_an_odd_mix_of_nodes_are_found():
    sizes = [2 * GB, 2 * GB, 90 * GB, 2 * GB, GB // 10]
    days = [SampleIndex(f"logs-2026.03.{27 + n}", NOW, 1, size) for n, size in enumerate(sizes)]
    nodes = {
        name: {"name": name, "roles": ["master", "data"], "version": name} for name in ("8.18.0", "8.19.4")
    }

    found = findings_with(
        [*days, SampleIndex("split", NOW, 0, 9000, shards=60)],
        nodes={"nodes": nodes},
        node_stats={"nodes": nodes},
    )

    assert found["shape.outlier"].resources == found["shape.large-shards"].resources == ["logs-2026.03.29"]
    assert found["shape.tiny-shards"].resources == ["split"]
    assert {"shape.mixed-versions", "shape.few-masters"} <= found.keys()


def test_a_licence_and_a_certificate_near_their_end_are_found():
    certificate = {"subject_dn": "CN=node", "has_private_key": True, "expiry": "2026-04-02T00:00:00.000Z"}
    licence = {"type": "trial", "expiry_date_in_millis": millis(NOW + timedelta(days=20))}

    found = findings_with(license={"license": licence}, certificates=[certificate])

    assert (found["shape.licence"].severity, found["shape.certificate"].severity) == ("warning", "critical")


def test_the_servers_own_report_is_evidence_and_is_not_said_twice(reply):
    recorded = json.loads(reply("elk-diagnostics/9.0.0-yellow/health_report.json").read_text())

    covered = findings_with([SampleIndex("logs", NOW, 1, 1, replicas=1)], health_report=recorded)
    uncovered = findings_with(health_report=recorded)

    assert (
        "server.indicator" not in covered and "health_report" in covered["allocation.too-few-nodes"].evidence
    )
    assert uncovered["server.indicator"].resources == ["shards_availability"]


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("logs-2026.02.28", "2026-03-01"),
        ("logs_20261231", "2027-01-01"),
        ("beat-7.17.3-2026-01-05-000001", "2026-01-06"),
        ("logs-2026.01.05.23", "2026-01-06"),
        ("logs-2024.02", "2024-03-01"),
        ("logs-2026-w01", "2026-01-05"),
        ("logs-000001", NO_DATE),
        ("logs-2026", NO_DATE),
        ("logs-03.04.2026", AMBIGUOUS),
        ("logs-2026.40", AMBIGUOUS),
        ("logs-2026.02.30", AMBIGUOUS),
        ("logs-2026.03.5", AMBIGUOUS),
        ("copy-2020.01.01-of-2026.01.01", AMBIGUOUS),
    ],
)
def test_a_date_in_a_name_ends_with_its_period_or_is_not_guessed(name, end):
    dated = date_in(name)

    assert (dated if isinstance(dated, str) else f"{dated.end:%Y-%m-%d}") == end
