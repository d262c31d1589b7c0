import pytest

from tests.support.invocations import BLOCKED, change, cluster_has, reset_cluster
from tests.support.troubles import NOWHERE, findings, red_index

INVOCATION = change("allocation.disabled", cluster_has({BLOCKED: "none"}), reset_cluster)
SWITCH = "cluster.routing.allocation.enable"
PER_NODE = "routing.allocation.total_shards_per_node"
TWO_SHARDS = {"index.number_of_shards": 2}


def override(server, settings, layer="persistent"):
    server.request("PUT", "/_cluster/settings", {layer: settings})


def overrides(server):
    return server.get("/_cluster/settings?flat_settings=true")


@pytest.mark.parametrize(
    ("on_cluster", "on_index", "id", "named"),
    [
        ({}, {"index.routing.allocation.enable": "none"}, "disabled", "index.routing.allocation.enable = none"),
        ({"cluster.routing.allocation.include._name": "gone"}, {}, "filter", "include._name = gone (persistent)"),
        ({"cluster.routing.allocation.exclude._ip": "127.0.*"}, {}, "filter", "exclude._ip"),
        ({}, {"index.routing.allocation.exclude._name": "*"}, "filter", "exclude._name = * (on the index)"),
        ({}, {**TWO_SHARDS, f"index.{PER_NODE}": 1}, "shards-per-node", f"index.{PER_NODE} = 1"),
        ({f"cluster.{PER_NODE}": 1}, TWO_SHARDS, "shards-per-node", f"cluster.{PER_NODE} = 1"),
        ({"cluster.routing.allocation.awareness.attributes": "zone"}, {}, "awareness", "node.attr.zone"),
        ({"cluster.routing.allocation.node_initial_primaries_recoveries": 0}, {}, "throttled", "primaries_recoveries"),
    ],
)  # fmt: skip
def test_a_red_index_is_traced_to_its_setting_and_cured(cli, live, hosts, on_cluster, on_index, id, named):
    if on_cluster:
        override(live, on_cluster)
    red_index(live, "stuck", on_index)
    live.request("GET", "/_cluster/health?wait_for_no_initializing_shards=true&wait_for_events=languid")

    (found,) = findings(cli, "allocation")

    assert (found["id"], found["severity"], found["resources"]) == (f"allocation.{id}", "critical", ["stuck"])
    assert named in found["cause"] and found["automatic"] == (id != "disabled")
    assert cli("health", "fix", *([] if found["automatic"] else [found["id"]]), "--yes").code == 0
    assert live.get("/_cluster/health")["status"] == "green"
    assert overrides(live) == {"persistent": {}, "transient": {}}


def test_a_transient_override_goes_and_the_persistent_one_beneath_it_stays(cli, live, hosts):
    override(live, {SWITCH: "all"})
    override(live, {SWITCH: "none"}, "transient")

    assert "none (transient)" in findings(cli, "allocation")[0]["cause"]
    assert cli("health", "fix", "allocation.disabled", "--yes").code == 0
    assert overrides(live) == {"persistent": {SWITCH: "all"}, "transient": {}}


def test_curing_one_cause_uncovers_the_next(cli, live, hosts):
    override(live, {SWITCH: "none"})
    override(live, {SWITCH: "none"}, "transient")
    red_index(live, "stuck", {**NOWHERE, "index.number_of_replicas": 1})

    causes = {"allocation.disabled", "allocation.filter", "allocation.too-few-nodes"}

    fixed = cli("health", "fix", *causes, "--yes", "--json")

    assert {finding["id"] for finding in fixed.json["cured"]} == causes
    assert live.get("/_cluster/health")["status"] == "green"


def test_the_cause_behind_used_up_retries_is_cured_before_the_retry(cli, live, hosts):
    live.create_index("source")
    live.request("PUT", "/source/_doc/1?refresh=true", {f"f{number}": number for number in range(8)})
    live.request("PUT", "/source/_settings", {"index.blocks.write": True})
    settings = {
        "index.mapping.total_fields.limit": 3,
        "index.number_of_replicas": 0,
        "index.blocks.write": None,
    }
    live.request("POST", "/source/_clone/copy?wait_for_active_shards=0", {"settings": settings})
    while "max_retry" not in live.exchange("GET", "/_cluster/allocation/explain")[1]:
        live.request("GET", "/_cluster/health?wait_for_events=languid")

    assert "index.mapping.total_fields.limit is still 3" in findings(cli, "allocation")[0]["cause"]
    assert cli("health", "fix", "--yes").code == 0
    assert live.get("/copy/_count")["count"] == 1


def test_a_fix_that_does_nothing_is_sent_once_and_called_left(cli, live, hosts, proxy, monkeypatch):
    monkeypatch.setattr("eskit.changes.waiting.GRACE_SECONDS", 0.2)
    red_index(live, "stuck")
    proxy.fault((200, {"acknowledged": True}), method="PUT")

    fixed = cli("health", "fix", "--yes", "--json")

    assert (fixed.code, fixed.json["cured"], len(proxy.writes)) == (1, [], 1)


def test_a_fix_that_a_block_turned_away_is_tried_again_once_a_block_is_lifted(cli, live, hosts, proxy):
    for name, block in (("frozen", "read_only"), ("unreadable", "read")):
        live.request("PUT", f"/{name}", {"settings": {"number_of_replicas": 0, f"blocks.{block}": True}})
    blocked = {"error": {"type": "cluster_block_exception", "reason": "blocked"}}
    proxy.fault((403, blocked), method="PUT", times=1)

    fixed = cli("health", "fix", "blocks.index", "--yes", "--json")

    assert [change["status"] for change in fixed.json["changes"]] == ["failed", "done", "done"]
    assert (len(fixed.json["cured"]), fixed.json["left"]) == (2, [])


def test_a_check_that_goes_blind_cures_nothing(cli, live, hosts, proxy):
    red_index(live, "stuck")
    proxy.fault(403, path="_cat/shards", after=1)

    fixed = cli("health", "fix", "--yes", "--json")

    assert (fixed.code, fixed.json["cured"]) == (1, [])


def test_fix_writes_nothing_without_agreement(cli, live, hosts, proxy):
    red_index(live, "stuck")

    assert cli("health", "fix", "--yes", "--host", "prod").code == 3
    assert cli("health", "fix", stdin="y\n").code == 3
    assert "PUT /stuck/_settings" in cli("health", "fix", "--dry-run", "--host", "prod").out
    assert "Did you mean allocation.filter?" in cli("health", "fix", "allocation.filtr", "--yes").err
    assert proxy.writes == []


def test_at_a_terminal_each_fix_is_asked_for(terminal, live, hosts):
    red_index(live, "stuck")
    live.create_index("lonely", replicas=1)

    session = terminal("health", "fix")
    for answer in "yn":
        session.expect(r"\[y/N\] ")
        session.sendline(answer)

    assert session.finish() == 1 and "Cured: 1" in session.text and "declined" in session.text
    assert live.get("/_cluster/health")["status"] == "yellow"


def test_a_disk_that_is_really_full_gets_advice_and_no_write(cli, live, hosts, proxy):
    live.create_index("logs", docs=1)
    stats = live.get("/_nodes/stats/jvm,fs,process,breaker,thread_pool")
    for node in stats["nodes"].values():
        node["fs"]["total"]["available_in_bytes"] = 1000
    proxy.fault((200, stats), path="_nodes/stats")
    levels = {"low": "3gb", "high": "2gb", "flood_stage": "1gb"}
    override(
        live, {f"cluster.routing.allocation.disk.watermark.{level}": size for level, size in levels.items()}
    )

    (found,) = findings(cli, "disk")

    assert (found["severity"], found["fix"]) == ("critical", []) and "Largest there: logs" in found["advice"]
    assert cli("health", "fix", "--yes").code == 1 and proxy.writes == []


@pytest.mark.parametrize(
    ("line", "warned"),
    [
        ("health fix", True),
        ("cluster set --setting cluster.blocks.create_index=false", True),
        (f"cluster set --setting {SWITCH}=none", False),
    ],
)
@pytest.mark.needs("opensearch")
def test_lifting_the_create_block_warns_that_it_may_return(cli, live, hosts, line, warned):
    override(live, {"cluster.blocks.create_index": True, "cluster.blocks.create_index.auto_release": False})

    result = cli(*line.split(), "--dry-run")

    assert result.code == 0 and ("lifts it by itself" in " ".join(result.out.split())) == warned


def test_what_will_make_the_next_index_red_is_found_before_it_does(cli, live, hosts):
    live.create_index("only")
    override(live, {f"cluster.{PER_NODE}": 1})
    live.request("PUT", "/_index_template/x", {"index_patterns": ["x-*"], "template": {"settings": NOWHERE}})

    assert [found["id"] for found in findings(cli, "allocation")] == [
        "allocation.shards-per-node",
        "allocation.template",
    ]
    assert cli("health", "fix", "--yes").code == 0 and overrides(live)["persistent"] == {}


def test_a_newest_snapshot_of_nothing_is_no_backup(cli, live, hosts):
    live.create_index("orders", docs=1)
    live.create_repo("repo")
    live.request("PUT", "/_snapshot/repo/empty?wait_for_completion=true", {"indices": "typo*"})

    assert "holds no index" in findings(cli, "backups")[0]["summary"]
    assert cli("health", "fix", "--yes").code == 0 and findings(cli, "backups") == []


def test_guards_and_search_aliases_that_someone_meant_get_no_write(cli, live, hosts, proxy):
    override(live, {"search.allow_expensive_queries": False, "action.auto_create_index": "+logs-*,-*"})
    live.create_index("arch-2020", settings={"index.blocks.write": True, "index.max_result_window": 500})
    for name in ("rep-1", "rep-2"):
        live.create_index(f"logs-{name}")
        live.request("PUT", f"/logs-{name}/_alias/reports", {"is_write_index": False})

    cli("health", "fix", "--yes")

    assert proxy.writes == []
