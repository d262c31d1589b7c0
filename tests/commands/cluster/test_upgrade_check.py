"""No build here has old indices or the deprecations API, so those are constructed replies."""

import pytest

from eskit.commands.cluster.upgrade_check.versions import parse_version, path_findings
from tests.support.invocations import Invocation

INVOCATION = Invocation("--to 8.19.99")
NONE = {"cluster_settings": [], "node_settings": [], "ml_settings": [], "index_settings": {}}


@pytest.mark.parametrize(
    ("product", "now", "to", "severity", "advice"),
    [
        ("Elasticsearch", "7.17.29", "8.19", None, ""),
        ("Elasticsearch", "7.10.2", "8.19", "critical", "7.17, then 8.19"),
        ("Elasticsearch", "7.17.29", "9.1", "critical", "Upgrade to 8.19, then 9.1"),
        ("Elasticsearch", "7.16.0", "9.0.1", "critical", "7.17, then 8.18, then 9.0.1"),
        ("Elasticsearch", "8.18.2", "9.0", None, ""),
        ("Elasticsearch", "8.18.2", "9.1", "critical", "8.19, then 9.1"),
        ("Elasticsearch", "8.19.4", "9.0", "critical", "a later version"),
        ("Elasticsearch", "8.19.4", "v9.2.0", None, ""),
        ("Elasticsearch", "8.19.4", "9.x", None, ""),
        ("Elasticsearch", "9.0.3", "9.1", None, ""),
        ("Elasticsearch", "8.9.0", "8.10", None, ""),
        ("Elasticsearch", "8.19.4", "8.19", None, ""),
        ("Elasticsearch", "8.19.4", "8.19.4", "info", ""),
        ("Elasticsearch", "8.19.4", "8.19.3", "critical", "restore a snapshot"),
        ("Elasticsearch", "9.1.0", "10.0", "unknown", "notes"),
        ("OpenSearch", "2.19.1", "3.5", None, ""),
        ("OpenSearch", "2.11.0", "3.5", "warning", "2.19, then 3.5"),
        ("OpenSearch", "1.3.0", "3.5", "critical", "2.19, then 3.5"),
    ],
)
def test_the_path(product, now, to, severity, advice):
    found = list(path_findings(product, parse_version(now), parse_version(now), parse_version(to)))

    assert [(one.severity, advice in one.advice) for one in found] == ([(severity, True)] if severity else [])


@pytest.mark.parametrize("to", ["latest", "9.1.0-rc1", "9..1", "9,1"])
def test_what_is_no_version_is_refused(cli, to):
    assert cli("cluster", "upgrade-check", "--to", to, "--host", "demo").code == 2


def check(cli, to, *more):
    result = cli("cluster", "upgrade-check", "--to", to, "--json", *more)
    return result.code, result.json["ready"], result.json["findings"]


@pytest.fixture
def orders(live, hosts):
    live.create_index("orders", docs=1)
    live.request("PUT", "/orders/_alias/shop")


@pytest.mark.every_engine
def test_fresh_indices_are_not_old_and_unread_deprecations_are_no_yes(cli, orders, engine, proxy):
    proxy.fault(403, path="_migration")

    code, ready, findings = check(cli, {"7": "8.19", "8": "9.1", "opensearch": "4"}.get(engine.name, "99"))

    assert (code, ready) == (1, None) and "upgrade.old-indices" not in [one["id"] for one in findings]


def test_with_nothing_in_the_way_it_is_ready_from_an_export_too(cli, orders, proxy, tmp_path):
    proxy.fault((200, NONE), path="_migration")
    assert cli("cache", "export", tmp_path / "export.zip").code == 0

    assert check(cli, "9.1") == check(cli, "9.1", "--bundle", tmp_path / "export.zip") == (0, True, [])
    assert cli("cluster", "upgrade-check", "--to", "9.1").out.startswith("Ready: Elasticsearch 8.19")
    assert check(cli, "9.0")[:2] == (3, False)


@pytest.mark.parametrize(
    ("settings", "is_old"),
    [
        ({}, True),
        ({"index.blocks.write": "true"}, True),
        ({"index.blocks.write": "true", "index.verified_read_only": "true"}, False),
        ({"index.version.created": "8500010"}, False),
    ],
)
def test_an_index_from_7_stops_version_9_unless_it_is_verified_read_only(
    cli, live, orders, proxy, settings, is_old
):
    reply = live.get("/orders/_settings?flat_settings=true")
    reply["orders"]["settings"] |= {"index.version.created": "7170099"} | settings
    proxy.fault((200, reply), path=r"/_settings\?")
    proxy.fault((200, NONE), path="_migration")

    _, ready, findings = check(cli, "9.1")

    fix = ["eskit index reindex orders orders-v8 --swap-alias shop --host test"]
    assert ready is not is_old
    assert [(one["resources"], one["fix"]) for one in findings] == ([(["orders"], fix)] if is_old else [])


def test_deprecations_are_grouped_and_a_removable_setting_has_its_fix(cli, orders, proxy):
    removal = {"actions": [{"action_type": "remove_settings", "objects": ["index.old"]}]}
    setting = {"level": "critical", "message": "Setting [index.old] is gone", "url": "u", "_meta": removal}
    on_node = {"level": "critical", "message": "A node setting", "resolve_during_rolling_upgrade": True}
    reply = NONE | {"index_settings": {"a": [setting], "b": [setting]}, "node_settings": [on_node]}
    proxy.fault(
        (200, reply | {"templates": {"t": [{"level": "info", "message": "A template"}]}}), path="_migration"
    )

    code, ready, findings = check(cli, "9.1")

    assert (code, ready) == (3, False)
    assert [(one["severity"], one["resources"], one["fix"]) for one in findings] == [
        ("critical", ["a", "b"], ["eskit index set a b --reset index.old --host test"]),
        ("warning", [], []),
        ("info", ["t"], []),
    ]
