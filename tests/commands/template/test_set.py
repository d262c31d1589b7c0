import pytest

from tests.support.invocations import change, sending

INVOCATION = change(
    "{spare} --setting refresh_interval=7s",
    sending("PUT /_component_template/{spare}", {"template": {"settings": {"number_of_replicas": 0}}}),
    sending("DELETE /_component_template/{spare}"),
)
INNER = {
    "settings": {"number_of_shards": 5, "refresh_interval": "5s", "sort.field": ["at"]},
    "mappings": {"_meta": {"password": "hunter2-hunter2"}, "properties": {"at": {"type": "date"}}},
    "aliases": {"everything": {}},
}
KINDS = {
    "/_index_template/app": {"index_patterns": ["app-*"], "priority": 9, "version": 3, "template": INNER},
    "/_component_template/app": {"template": INNER, "_meta": {"owner": "ops"}},
    "/_template/app": {"index_patterns": ["app-*"], "order": 3, **INNER},
}


@pytest.mark.every_engine
@pytest.mark.parametrize("path", KINDS)
def test_only_the_settings_change_and_undo_brings_them_back(cli, live, hosts, isolated, path):
    live.request("PUT", path, KINDS[path])
    before = live.exchange("GET", path)[1]
    expected = before.replace('"number_of_shards":"5"', '"number_of_shards":"1"')
    words = ("template", "set", "app", "--setting", "number_of_shards=1")

    done = cli(*words, "--yes")

    assert done.code == 0 and live.exchange("GET", path)[1] == expected != before
    assert "Already so" in cli(*words, "--yes").out
    assert cli("undo", "--yes").code == 0 and live.exchange("GET", path)[1] == before
    stored = "".join(file.read_text() for file in isolated.rglob("*.jsonl"))
    assert "hunter2" not in stored + done.out + done.err


@pytest.mark.every_engine
@pytest.mark.parametrize("path", KINDS)
def test_the_last_setting_can_be_reset_and_put_back(cli, live, hosts, path):
    inner = {"settings": {"refresh_interval": "5s"}}
    patterns = {} if "component" in path else {"index_patterns": ["app-*"]}
    live.request("PUT", path, patterns | (inner if path == "/_template/app" else {"template": inner}))

    plan = cli("template", "set", "app", "--reset", "refresh_interval", "--dry-run")

    assert "5s" in plan.out and "5s" in live.exchange("GET", path)[1]
    assert cli("template", "set", "app", "--reset", "refresh_interval", "--yes").code == 0
    assert "5s" not in live.exchange("GET", path)[1]
    assert cli("undo", "--yes").code == 0 and "5s" in live.exchange("GET", path)[1]


def test_an_edit_by_somebody_else_is_not_overwritten(cli, live, hosts):
    path = "/_index_template/app"
    live.request("PUT", path, KINDS[path])
    assert cli("template", "set", "app", "--setting", "number_of_shards=1", "--yes").code == 0
    edited = live.get(path)["index_templates"][0]["index_template"] | {"priority": 77}
    live.request("PUT", path, edited)

    undone = cli("undo", "--yes")

    assert undone.code != 0 and "has been edited since" in " ".join((undone.out + undone.err).split())
    assert live.get(path)["index_templates"][0]["index_template"] == edited


def test_the_plan_says_where_a_components_value_does_not_win(cli, live, hosts):
    live.request("PUT", "/_component_template/base", {"template": {}})
    live.request("PUT", "/_index_template/app", KINDS["/_index_template/app"] | {"composed_of": ["base"]})

    plan = cli("template", "set", "base", "--setting", "number_of_shards=1", "--dry-run")

    assert "In app, another value of index.number_of_shards wins" in plan.out
    assert cli("template", "set", "base").code == 2
