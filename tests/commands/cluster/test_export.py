import json
from urllib.parse import unquote

import pytest

from tests.support.definitions import (
    RATE,
    SECRET,
    as_the_server_has_them,
    contents_of,
    edit,
    put_all,
    put_built_in,
    put_pipeline,
)
from tests.support.invocations import Invocation
from tests.support.lifecycles import ism_policy, slm

INVOCATION = Invocation("{home}/definitions")
MANIFEST = "eskit-definitions.json"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "definitions"


@pytest.fixture
def export(cli, folder):
    return lambda: cli("cluster", "export", str(folder), "--json")


def test_each_definition_gets_a_file_and_a_second_export_changes_none(request, live, hosts, export, folder):
    put_all(live)
    live.request("PUT", "/_cluster/settings", {"transient": {"cluster.routing.allocation.enable": "none"}})
    put_built_in(request, live, "fleet", _meta={"managed": True})
    put_built_in(request, live, ".internal")

    first, written = export(), contents_of(folder)

    assert [row["file"] for row in first.json] == [
        "component_templates/base.json",
        "index_templates/app.json",
        "legacy_templates/old.json",
        "pipelines/clean.json",
        "settings/persistent.json",
    ]
    assert "built in or managed: .internal, fleet" in first.err
    assert written["pipelines/clean.json"] == '{\n  "description": "Größe",\n  "processors": []\n}\n'
    settings = {"cluster.max_shards_per_node": "999", RATE: "41mb"}
    assert json.loads(written["settings/persistent.json"]) == {"persistent": settings}
    assert json.loads(written[MANIFEST])["version"] == 1
    assert {row["status"] for row in export().json} == {"unchanged"} and contents_of(folder) == written


def test_policies_lose_what_moves(elastic, export, folder):
    month = {"phases": {"delete": {"min_age": "30d", "actions": {"delete": {}}}}}
    moving = {"version": 4, "modified_date": "2026-01-01", "in_use_by": {"indices": ["a"]}}
    elastic.replies["/_ilm/policy"] = {
        "month": {"policy": month, **moving},
        "kibana-reporting": {"policy": month},
    }
    elastic.replies["/_slm/policy"] = {"daily": slm(max_count=5)}
    elastic.replies["/_ingest/pipeline"] = {"nine": {"processors": [], "modified_date_millis": 5}}

    assert export().code == 0

    assert {file: json.loads(text) for file, text in contents_of(folder).items() if file != MANIFEST} == {
        "lifecycle_policies/month.json": {"policy": month},
        "snapshot_policies/daily.json": slm(max_count=5)["policy"],
        "pipelines/nine.json": {"processors": []},
    }


def test_ism_policies_are_exported_without_their_webhooks_and_never_written(plugin, cli, export, folder):
    policy = ism_policy("age", min_index_age="30d")
    policy["policy"] |= {"last_updated_time": 1700000000000, "schema_version": 21}
    plugin.replies["/_plugins/_ism/policies"] = {"policies": [policy]}
    export()

    text = (folder / "ism_policies/age.json").read_text()
    assert "30d" in text and "hush" not in text and "1700000000000" not in text
    assert cli("cluster", "apply", str(folder), "--json").json["status"] == "unchanged"
    edit(folder / "ism_policies/age.json", lambda body: body["policy"].update(default_state="end"))
    refused = cli("cluster", "apply", str(folder), "--yes")
    assert refused.code == 3 and "does not write that kind" in refused.err and plugin.writes == []


def test_a_deleted_definition_loses_its_file_and_other_files_stay(live, hosts, export, folder):
    put_all(live)
    export()
    theirs = {"README.md": "ours", "pipelines/draft.json": '{"processors": []}', "pipelines/notes.txt": "x"}
    for file, text in theirs.items():
        (folder / file).write_text(text)
    live.request("DELETE", "/_ingest/pipeline/clean")

    result = export()

    assert [row["file"] for row in result.json if row["status"] == "removed"] == ["pipelines/clean.json"]
    assert contents_of(folder).items() >= theirs.items() and "pipelines/clean.json" not in contents_of(folder)
    assert "left alone: pipelines/draft.json" in result.err


def test_a_file_written_by_hand_is_never_overwritten(live, hosts, export, folder):
    (folder / "pipelines").mkdir(parents=True)
    (folder / "pipelines/Mine.json").write_text('// why\n{"processors": []}')
    put_pipeline(live, "Mine")
    assert export().code == 0
    before = contents_of(folder)
    put_all(live)
    put_pipeline(live, "Mine", description="changed")

    refused = export()

    assert before.keys() == {MANIFEST, "pipelines/Mine.json"}
    assert refused.code == 3 and "Mine.json" in refused.err and contents_of(folder) == before


def test_neither_a_link_nor_the_manifest_leads_outside_the_folder(live, hosts, export, folder, tmp_path):
    put_pipeline(live, "clean")
    export()
    outside = tmp_path / "outside.json"
    outside.write_text("mine")
    (folder / "pipelines/clean.json").unlink()
    (folder / "pipelines/clean.json").symlink_to(outside)

    assert "symbolic link" in export().err
    edit(folder / MANIFEST, lambda body: body["files"].update({"pipelines/../../outside.json": "x"}))
    assert "is damaged" in export().err and outside.read_text() == "mine"


def test_hostile_names_become_safe_files_and_come_back(cli, live, hosts, export, folder):
    names = ["a/../../b", "Logs", "logs", "nul", "é \x1b[31m", "a%2Fb", "-x", "a.json", "c:\\d", "Long" * 60]
    for name in names:
        put_pipeline(live, name, description=name)
    before = as_the_server_has_them(live)

    rows = export().json

    assert len({path.name.lower() for path in (folder / "pipelines").iterdir()}) == len(names)
    stems = {row["name"]: row["file"].removeprefix("pipelines/").removesuffix(".json") for row in rows}
    assert all(unquote(stems[name]) == name for name in names[:-1]) and stems["nul"] == "%6Eul"
    assert "\x1b" not in "".join(contents_of(folder).values())
    live.wipe()
    assert cli("cluster", "apply", str(folder), "--yes").code == 0
    assert as_the_server_has_them(live) == before


@pytest.mark.needs("ingest")
def test_no_secret_is_written_and_what_only_looks_like_one_is(live, hosts, export, folder):
    secret = [
        {"set": {"field": "auth.password", "value": SECRET}},
        {"set": {"field": "link", "value": f"https://ops:{SECRET}@example.com"}},
        {"script": {"source": f"ctx.api_key = '{SECRET}'", "params": {"token": SECRET, "pass": SECRET}}},
    ]
    harmless = [
        {"grok": {"field": "message", "patterns": ["token=%{WORD:token}"]}},
        {"set": {"field": "password", "value": "[redacted]", "if": "ctx.token==null"}},
        {"script": {"source": "ctx.entrySet().removeIf(one -> one.key == 'a' || one.key=='b')"}},
        {"gsub": {"field": "card", "pattern": "[0-9]+", "replacement": "***"}},
    ]
    put_pipeline(live, "secret", processors=secret)
    put_pipeline(live, "harmless", processors=harmless)

    result = export()

    assert SECRET not in "".join(contents_of(folder).values()) and "masked in: pipeline secret." in result.err
    assert json.loads((folder / "pipelines/harmless.json").read_text()) == {"processors": harmless}


def test_a_kind_that_cannot_be_read_keeps_its_files(live, hosts, proxy, export, folder):
    put_all(live)
    export()
    proxy.fault(403, path="^/_ingest")

    result = export()

    assert result.code == 1 and "Could not read the pipelines" in result.err
    assert (folder / "pipelines/clean.json").exists()
    assert "pipeline" not in json.loads((folder / MANIFEST).read_text())["kinds"]


def test_a_later_format_is_left_alone(live, hosts, export, folder):
    export()
    edit(folder / MANIFEST, lambda body: body.update(version=2))

    assert "format version 2" in export().err and '"version": 2' in (folder / MANIFEST).read_text()
