import shlex
import time
from dataclasses import replace
from datetime import timedelta

from eskit.health import archive
from tests.support.invocations import Invocation
from tests.support.troubles import NOWHERE, findings, red_index

INVOCATION = Invocation()


def test_kept_reports_are_bounded_and_still_reach_back(cli, logs):
    cli("health", "report")
    kept = archive.load(*archive.stored("test").values())

    for number in range(1, 300):
        archive.keep("test", replace(kept, captured_at=kept.captured_at + timedelta(minutes=10 * number)))

    times = list(archive.stored("test"))
    assert len(times) == archive.MOST_REPORTS
    assert any(timedelta(hours=24) <= times[-1] - time <= timedelta(hours=30) for time in times)


def test_alike_shards_cost_one_explanation_and_make_one_finding(cli, live, hosts, proxy):
    live.request(
        "PUT", "/_index_template/logs", {"index_patterns": ["logs-*"], "template": {"settings": NOWHERE}}
    )
    live.create_index("yellow", replicas=1)
    for day in range(8):
        red_index(live, f"logs-{day}", {})

    red, yellow = findings(cli, "allocation")

    assert (
        len([request for request in proxy.requests if "explain" in request[1] and "alloc" in request[1]]) == 2
    )
    assert (len(red["resources"]), yellow["resources"]) == (8, ["yellow"])
    assert "index template logs" in red["cause"]


def test_one_forbidden_request_makes_an_unknown_and_never_fails_the_report(cli, live, hosts, proxy):
    live.create_index("lonely", replicas=1)
    proxy.fault(403, path="^/_snapshot")

    result = cli("health", "report", "--json")

    by_id = {finding["id"]: finding for finding in result.json["findings"]}
    assert result.code == 0 and "allocation.too-few-nodes" in by_id and "backups.none" not in by_id
    assert by_id["check.unknown"]["severity"] == "unknown" and "403" in by_id["check.unknown"]["cause"]


def test_fail_on_and_the_ignore_list(cli, live, hosts, proxy):
    live.create_index("scratch-1", replicas=1)
    live.create_index("orders", replicas=1)
    assert [cli("health", "report", "--fail-on", level).code for level in ("warning", "critical")] == [5, 0]

    hosts('ignore = ["backups.none", { id = "allocation.too-few-nodes", resource = "scratch-*" }]')
    report = cli("health", "report", "--json").json

    assert [(f["id"], f["resources"]) for f in report["findings"] if f["severity"] != "info"] == [
        ("allocation.too-few-nodes", ["orders"])
    ]
    assert "Ignored by the config: 2 findings" in cli("health", "report").out
    assert cli("health", "fix", "--yes").code == 0
    assert [request[1] for request in proxy.writes] == ["/orders/_settings"]
    assert cli("health", "report", "--fail-on", "warning").code == 0


def test_a_printed_fix_runs_in_a_shell_and_markdown_keeps_names_as_text(cli, live, hosts):
    red_index(live, "%5Bred%5D$(x)'y")

    (line,) = findings(cli, "allocation")[0]["fix"]

    assert r"\[red\]\$(x)'y" in cli("health", "report", "--markdown").out
    assert cli(*shlex.split(line)[1:], "--yes").code == 0
    assert live.get("/_cluster/health?wait_for_status=green")["status"] == "green"


def test_the_only_repository_in_use_turning_read_only_is_found(cli, live, hosts):
    live.create_index("orders", docs=1)
    location = live.create_repo("nightly")
    live.create_repo("scratch")
    time.sleep(0.25)  # the server dates snapshots by a clock that ticks every 200 ms
    live.request("PUT", "/_snapshot/nightly/one?wait_for_completion=true")
    live.request(
        "PUT", "/_snapshot/nightly", {"type": "fs", "settings": {"location": location, "readonly": True}}
    )

    assert [(f["id"], f["resources"]) for f in findings(cli, "backups")] == [
        ("backups.read-only", ["nightly"])
    ]
