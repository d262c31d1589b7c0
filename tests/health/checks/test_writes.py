import pytest

from tests.support.cures import (
    add_alias,
    alarms,
    create,
    cure,
    named,
    set_cluster,
    set_index,
    settings_of,
    write,
)

pytestmark = pytest.mark.usefixtures("hosts")


@pytest.fixture
def rolled(live):
    for number in (1, 2):
        live.create_index(f"logs-00000{number}", docs=1)
        add_alias(live, "logs", f"logs-00000{number}", is_write_index=number == 2)


@pytest.fixture
def orders(live):
    live.create_index("orders", docs=1)


def pipeline(live, name, *processors):
    live.request("PUT", f"/_ingest/pipeline/{name}", {"processors": processors})


@pytest.mark.parametrize("block", ["read_only", "read_only_allow_delete"])
def test_a_cluster_block_in_both_layers_is_lifted_before_what_it_hides(cli, live, rolled, block):
    key = f"cluster.blocks.{block}"
    set_index(live, "logs-000002", {"index.blocks.write": True})
    live.request("PUT", "/_cluster/settings", {"persistent": {key: True}, "transient": {key: True}})
    cure(cli, live, write("logs"), key)


def test_stacked_index_blocks_are_lifted_and_the_retired_index_keeps_its_own(cli, live, rolled):
    set_index(live, "logs-000001", {"index.blocks.write": True})
    set_index(
        live, "logs-000002", {f"index.blocks.{b}": True for b in ("write", "read", "read_only", "metadata")}
    )
    cure(cli, live, write("logs"), "logs-000002", "index.blocks.read_only")
    live.get("/logs/_count")
    assert settings_of(live, "logs-000001")["index.blocks.write"] == "true"


def test_several_blocks_are_lifted_by_one_command_and_put_back_by_undo(cli, live, orders):
    blocks = {f"index.blocks.{block}": "true" for block in ("write", "read_only", "metadata")}
    set_index(live, "orders", blocks)
    set_cluster(live, {"cluster.blocks.read_only": True})
    lifted = cli(
        "cluster", "set", "--reset=cluster.blocks.read_only", "--setting=search.max_buckets=9000", "--yes"
    )
    assert lifted.code == 0, lifted.err
    assert cli("index", "set", "orders", *(f"--reset={key}" for key in blocks), "--yes").code == 0
    live.request(*write("orders"))

    assert cli("undo", "--yes").code == cli("undo", "--yes").code == 0
    assert settings_of(live, "orders").items() >= blocks.items()
    assert live.get("/_cluster/settings?flat_settings")["persistent"] == {"cluster.blocks.read_only": "true"}


def test_a_retired_index_becomes_searchable_and_stays_read_only(cli, live, rolled):
    set_index(live, "logs-000001", {"index.blocks.read": True, "index.blocks.read_only": True})
    cure(cli, live, ("GET", "/logs-000001/_count"), "index.blocks.read = true")
    assert settings_of(live, "logs-000001")["index.blocks.read_only"] == "true"


@pytest.mark.needs("opensearch")
def test_blocks_that_outlived_a_full_disk(cli, live, orders):
    set_cluster(live, {"cluster.routing.allocation.disk.threshold_enabled": False})
    set_cluster(
        live, {"cluster.blocks.create_index.auto_release": False, "cluster.blocks.create_index": True}
    )
    set_index(live, "orders", {"index.blocks.read_only_allow_delete": True})
    cure(cli, live, create("next"), "cluster.blocks.create_index")
    live.request(*write("orders"))


def test_the_newest_of_a_series_and_an_aliass_only_index_take_writes(cli, live, orders):
    add_alias(live, "shop", "orders")
    for day in ("2026.01.09", "2026.01.10"):
        live.create_index(f"web-{day}")
    set_index(live, "*", {"index.blocks.write": True})
    assert cure(cli, live, write("shop"), "index.blocks.write")["resources"] == ["orders", "web-2026.01.10"]


def test_deliberate_states_raise_no_alarm(cli, live, rolled, orders, proxy):
    set_index(live, "logs-000001", {"index.blocks.read_only": True, "index.refresh_interval": "-1"})
    add_alias(live, "everything", "logs-000002")
    set_index(live, "orders", {"index.refresh_interval": "30s"})
    add_alias(live, "everything", "orders")
    set_index(live, "orders", {"index.blocks.write": True})
    live.request("POST", "/orders/_clone/orders-copy", {"settings": {"index.number_of_replicas": 0}})
    live.create_index("shelved")
    live.request("POST", "/shelved/_close")
    set_cluster(live, {"action.auto_create_index": "-tmp*,+*"})
    assert alarms(cli) == []
    cli("health", "fix", "--yes")
    assert not proxy.writes


@pytest.mark.parametrize("rules", ["false", "+other*,-*"])
def test_tomorrows_index_may_not_be_created(cli, live, rules):
    live.create_index("web-2026.01.09")
    set_cluster(live, {"action.auto_create_index": rules})
    cure(cli, live, write("web-2026.01.10"), "action.auto_create_index", "web-*")


@pytest.mark.parametrize("flag", [{}, {"is_write_index": False}])
def test_an_alias_with_no_write_index_gets_its_newest(cli, live, flag):
    for name in ("logs-000002", "logs-000001"):
        live.create_index(name)
        add_alias(live, "logs", name, **flag)
    cure(cli, live, write("logs"), "logs", "is_write_index")
    assert live.request(*write("logs"))["_index"] == "logs-000002"


@pytest.mark.parametrize(
    ("name", "probe"), [("logs-000002", write("logs")), ("logs-000001", ("GET", "/logs/_search"))]
)
def test_a_closed_index_behind_an_alias(cli, live, rolled, name, probe):
    live.request("POST", f"/{name}/_close")
    cure(cli, live, probe, name, "closed")


def test_an_index_that_took_the_name_of_a_rollover_alias(cli, live):
    live.create_index("logs-000001")
    live.create_index("logs", docs=1)
    assert named(cli, "logs", "concrete index")["fix"] == []


@pytest.mark.needs("data_streams")
def test_a_stream_whose_write_index_is_blocked(cli, live):
    inner = {"settings": {"number_of_replicas": 0}}
    template = {"index_patterns": ["events*"], "data_stream": {}, "template": inner}
    live.request("PUT", "/_index_template/events", template)
    live.request("PUT", "/_data_stream/events")
    set_index(live, "events", {"index.blocks.write": True})
    cure(cli, live, write("events", {"@timestamp": 1}), "data stream events", "index.blocks.write")


@pytest.mark.parametrize(
    ("processor", "words"),
    [
        ({"pipeline": {"name": "gone"}}, "gone, which outer calls, does not exist"),
        ({"pipeline": {"name": "outer"}}, "cycle"),
        ({"drop": {}}, "drops every document"),
        ({"fail": {"message": "no"}}, "fails every document"),
        ({"rename": {"field": "a", "target_field": "b"}}, "failed all 2 documents"),
    ],
)
@pytest.mark.needs("ingest")
def test_a_pipeline_that_stores_nothing_is_left_to_a_person(cli, live, orders, proxy, processor, words):
    pipeline(live, "outer", processor)
    set_index(live, "orders", {"index.final_pipeline": "outer"})
    for _ in range(2):
        assert live.status(*write("orders")) != 201
    named(cli, "orders", "index.final_pipeline", words)
    cli("health", "fix", "--yes")
    assert not proxy.writes
    cli("health", "fix", "writes.pipeline", "--yes")
    assert live.status(*write("orders")) == 201


@pytest.mark.needs("ingest", "painless")
def test_a_pipeline_with_guards_is_fine_and_a_template_that_names_none_is_not(cli, live, orders):
    pipeline(
        live, "outer", {"drop": {"if": "ctx.n == 0"}}, {"pipeline": {"name": "gone", "ignore_failure": True}}
    )
    set_index(live, "orders", {"index.default_pipeline": "outer"})
    assert live.status(*write("orders")) == 201
    inner = {"settings": {"default_pipeline": "enrich"}}
    live.request("PUT", "/_index_template/web", {"index_patterns": ["web-*"], "template": inner})
    assert [finding["resources"] for finding in alarms(cli)] == [["enrich", "web"]]


@pytest.mark.needs("opensearch")
def test_a_missing_search_pipeline(cli, live, orders):
    set_index(live, "orders", {"index.search.default_pipeline": "gone"})
    cure(cli, live, ("GET", "/orders/_search"), "orders", "index.search.default_pipeline")


@pytest.mark.parametrize("interval", ["-1", "24h"])
def test_documents_that_never_show(cli, live, interval):
    live.create_index("orders", settings={"refresh_interval": interval})
    live.request(*write("orders"))
    named(cli, "orders", f"index.refresh_interval = {interval}")
    assert live.get("/orders/_count")["count"] == 0
    assert cli("health", "fix", "--yes").code == 0
    assert live.get("/orders/_count")["count"] == 1


def test_writes_that_wait_for_a_replica_that_is_not_there(cli, live):
    live.create_index("orders", replicas=1)
    set_index(live, "orders", {"index.write.wait_for_active_shards": 2})
    cure(cli, live, write("orders"), "orders", "index.write.wait_for_active_shards")
