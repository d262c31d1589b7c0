"""Uneven load and waste, on constructed replies."""

from datetime import timedelta

import pytest

from eskit.registry.command_lines import command_line
from tests.support.busy_cluster import BusyCluster, Copy

PER_NODE = "index.routing.allocation.total_shards_per_node"
WRITTEN = {"total": {"iito": 200}, "rise": {"iito": 20}}


def template(shards, pattern="kiosk-*"):
    body = {"index_patterns": [pattern], "template": {"settings": {"index.number_of_shards": str(shards)}}}
    return {"index_templates": [{"name": "kiosk", "index_template": body}]}


def days(prefix, docs=5):
    return [Copy(f"{prefix}-2026.03.{day}", n, "n1", docs=docs) for day in range(25, 32) for n in range(5)]


@pytest.mark.parametrize(("docs", "severity"), [(5000, "warning"), (10**9, "critical")])
def test_size_sets_the_severity_of_a_large_shard(docs, severity):
    copies = [Copy("mail", 0, "n1", docs=docs), Copy("mail", 1, "n2"), Copy("mail", 2, "n3")]

    found = BusyCluster(copies).findings()["load.large-shard"]

    assert found.severity == severity and "custom routing" in found.cause


@pytest.mark.parametrize(("rise", "severity"), [(30, "warning"), (0, "info")])
def test_a_hot_id_is_a_warning_only_while_it_is_written(rise, severity):
    hot = Copy("likes", 0, "n1", total={"iito": 9000, "gto": 9000}, rise={"iito": rise})

    found = BusyCluster([hot, Copy("likes", 1, "n2"), Copy("likes", 2, "n3")]).findings()

    assert found["load.hot-shard"].severity == severity and "one hot id" in found["load.hot-shard"].cause
    assert "waste.rewrites" not in found


def test_busy_shards_on_one_node_get_a_limit_that_fits_them_all():
    crowded = BusyCluster([Copy("feed", n, "n1", **WRITTEN) for n in range(4)]).findings()
    spread = BusyCluster([Copy("feed", n, f"n{n % 3 + 1}", **WRITTEN) for n in range(4)]).findings()

    assert crowded["load.hot-node"].fix[0].arguments["setting"] == [f"{PER_NODE}=2"]
    assert "load.hot-node" not in spread


def test_busy_indices_of_one_shard_get_a_move_to_the_quietest_node():
    copies = [Copy(name, 0, "n1", **WRITTEN) for name in ("a", "b", "c", "d")] + [
        Copy("e", 0, "n2", **WRITTEN)
    ]

    found = BusyCluster(copies).findings()["load.hot-node"]

    assert [command_line(call) for call in found.fix] == ["eskit shard move a 0 --to n3 --from n1"]
    assert not found.automatic


@pytest.mark.parametrize(
    ("nodes", "targets"), [("n1 n2", []), ("n1 n2 n3", ["n3"]), ("n1 n2 n3 n4", ["n3", "n4"])]
)
def test_primaries_on_one_node_move_only_to_nodes_without_a_copy(nodes, targets):
    busy = {"total": {"iito": 200, "gto": 200}, "rise": {"iito": 20, "gto": 20}}
    copies = [Copy("carts", n, "n1", **busy) for n in range(3)]
    copies += [Copy("carts", n, "n2", False, **WRITTEN) for n in range(3)]
    copies += [Copy(f"other-{node}", n, node, **WRITTEN) for node in nodes.split()[2:] for n in range(3)]

    found = BusyCluster(copies, {node: {} for node in nodes.split()}).findings()["load.hot-node"]

    assert "All primaries" in found.cause and [call.arguments["to"] for call in found.fix] == targets


def test_a_filter_that_pins_busy_shards_is_named_and_a_tier_of_one_node_is_not():
    copies = [Copy("feed", n, "n1", **WRITTEN) for n in range(3)]
    pin, tier = "index.routing.allocation.require._name", "index.routing.allocation.require.box"
    nodes = {"n1": {"attributes": {"box": "hot"}}, "n2": {}, "n3": {}}

    pinned = BusyCluster(copies, nodes, {pin: "n1"}).findings()["load.hot-node"]

    assert pin in pinned.cause and pinned.fix[0].arguments["reset"] == [pin]
    assert "load.hot-node" not in BusyCluster(copies, nodes, {tier: "hot"}).findings()


def test_a_node_far_from_its_peers_is_named():
    nodes = {name: {"os": {"cpu": {"percent": cpu}}} for name, cpu in (("n1", 95), ("n2", 20), ("n3", 25))}
    slow = Copy("shop", 0, "n1", total={"sqto": 100, "sqti": 30_000}, rise={"sqto": 3, "sqti": 900})
    quick = Copy("shop", 0, "n2", False, total={"sqto": 900, "sqti": 900}, rise={"sqto": 9, "sqti": 9})

    found = BusyCluster([slow, quick], nodes).findings()

    assert found["load.node-cpu"].resources == ["n1"] and "another program" in found["load.node-cpu"].cause
    assert (found["load.slow-node"].severity, found["load.slow-node"].resources) == (
        "warning",
        ["n1", "shop"],
    )


def test_a_refresh_for_each_write_is_waste_only_if_it_outruns_the_schedule():
    counts = {"iito": 600, "refresh.external_total": 600}
    copies = [Copy("chat", 0, "n1", docs=600, total=counts, rise={"iito": 2, "refresh.external_total": 2})]

    hasty = BusyCluster(copies, age=timedelta(minutes=1)).findings()

    assert hasty["waste.refreshes"].severity == "warning" and "refresh=true" in hasty["waste.refreshes"].cause
    assert "waste.refreshes" not in BusyCluster(copies, age=timedelta(hours=1)).findings()


def test_writes_that_wait_for_a_refresh_are_no_rewrites():
    def found(**counts):
        return BusyCluster([Copy("stock", 0, "n1", docs=1000, total=counts, rise={"iito": 9})]).findings()

    assert found(iito=9000, gto=9000)["waste.rewrites"].severity == "warning"
    assert "waste.rewrites" not in found(iito=9000)
    assert "waste.rewrites" not in found(iito=6000, gto=6000)


def test_merges_and_deleted_documents_out_of_proportion_are_found():
    copy = Copy("stock", 0, "n1", docs=600, total={"mtd": 90_000}, rise={"mtd": 600})
    cluster = BusyCluster([copy])

    found = cluster.findings(indices=[row | {"docs.deleted": "900"} for row in cluster.indices()])

    assert found["waste.merges"].severity == "warning" and "60%" in found["waste.deleted-docs"].cause


def test_a_template_is_cured_only_if_no_large_index_needs_its_shards():
    alone = BusyCluster(days("kiosk")).findings(index_templates=template(5))
    shared = BusyCluster(days("kiosk") + days("kiosk-big", 10**8)).findings(index_templates=template(5))

    assert alone["waste.oversharded"].fix[0].arguments["setting"] == ["index.number_of_shards=1"]
    assert not shared["waste.oversharded"].fix and len(shared["waste.oversharded"].resources) == 7
    assert "waste.oversharded" not in BusyCluster(days("kiosk")).findings(index_templates=template(1))


def test_an_index_for_each_tenant_is_waste_and_a_month_of_small_days_is_not():
    tenants = [Copy(f"tenant-{n}", 0, "n1") for n in range(30)]
    month = [Copy(f"logs-2026.03.{day:02}", 0, "n1") for day in range(1, 32)]

    assert BusyCluster(tenants + month).findings()["waste.tiny-indices"].summary.endswith(": tenant-*")


def test_many_indices_are_sampled_in_one_request_and_the_report_says_so():
    cluster = BusyCluster([Copy(f"tenant-{n}", 0, "n1") for n in range(300)])

    cluster.findings()

    assert [key[0] for key in cluster.reader.fetched].count("shard_stats") == 1
    assert "Present load was sampled on 100 of 300 indices in use." in cluster.reader.notices


def test_scheduled_refreshes_do_not_make_an_old_burst_present():
    counts = {"iito": 600, "refresh.external_total": 600}
    copies = [Copy("chat", 0, "n1", docs=600, total=counts, rise={"iito": 90, "refresh.external_total": 1})]

    assert BusyCluster(copies, age=timedelta(minutes=1)).findings()["waste.refreshes"].severity == "info"


def test_primaries_on_one_node_matter_only_for_updates():
    def found(gets):
        busy = {"total": {"iito": 200, "gto": 10 * gets}, "rise": {"iito": 20, "gto": gets}}
        primaries = [Copy("carts", n, "n1", **busy) for n in range(3)]
        replicas = [Copy("carts", n, "n2", False, **WRITTEN) for n in range(3)]
        return BusyCluster(primaries + replicas, {"n1": {}, "n2": {}}).findings()

    assert "All primaries of carts" in found(gets=20)["load.hot-node"].cause
    assert "load.hot-node" not in found(gets=0)
