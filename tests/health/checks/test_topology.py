"""Zones, machines, replicas and masters, on constructed replies."""

from tests.support.busy_cluster import BusyCluster, Copy, in_zones

PAIR = [Copy("bookings", 0, "n1"), Copy("bookings", 0, "n2", primary=False)]


def test_awareness_is_the_fix_only_if_every_node_has_the_attribute():
    whole = BusyCluster(PAIR, in_zones(n1="a", n2="a", n3="b")).findings()
    partial = BusyCluster(PAIR, in_zones(n1="a", n2="a", n3="b", n4=None)).findings()

    assert whole["topology.same-zone"].fix and not whole["topology.same-zone"].automatic
    assert not partial["topology.same-zone"].fix and "n4" in partial["topology.same-zone"].advice


def test_awareness_is_no_fix_if_it_would_leave_a_copy_unassigned():
    wide = [Copy("wide", 0, node, primary=node == "n1") for node in ("n1", "n2", "n3", "n4")]

    found = BusyCluster(PAIR + wide, in_zones(n1="a", n2="a", n3="a", n4="b")).findings()[
        "topology.same-zone"
    ]

    assert not found.fix and "wide" in found.advice


def test_an_attribute_that_marks_a_tier_is_no_zone():
    nodes = {
        name: {"attributes": {"box_type": box}}
        for name, box in (("n1", "hot"), ("n2", "hot"), ("n3", "warm"))
    }

    assert "topology.same-zone" not in BusyCluster(PAIR, nodes).findings()


def test_a_shared_machine_is_a_warning_only_if_there_is_another():
    def severity(third):
        nodes = {"n1": {"ip": "192.0.2.1"}, "n2": {"ip": "192.0.2.1"}, "n3": {"ip": third}}
        return BusyCluster(PAIR, nodes).findings()["topology.same-machine"].severity

    assert (severity("192.0.2.2"), severity("192.0.2.1")) == ("warning", "info")


def test_live_data_needs_a_replica_where_there_is_a_node_for_one():
    copies = [Copy(name, 0, "n1", docs=500) for name in ("orders", "orders-backup")]

    assert BusyCluster(copies).findings()["topology.no-replica"].resources == ["orders"]
    assert "topology.no-replica" not in BusyCluster(copies, {"n1": {}}).findings()


def test_most_masters_in_one_zone_is_info_and_all_of_them_a_warning():
    def found(**zones):
        nodes = in_zones(**zones) | {"data": {"roles": ["data"], "attributes": {"zone": "b"}}}
        return BusyCluster([], nodes).findings().get("topology.masters")

    assert found(n1="a", n2="a", n3="b").severity == "info"
    assert found(n1="a", n2="a", n3="a").severity == "warning"
    assert found(n1="a", n2="b", n3="c") is None
