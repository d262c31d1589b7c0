import json
from pathlib import Path

import pytest

from tests.support.definitions import EVERY_KIND, RATE, SECRET, console_file, edit, put_all, put_pipeline
from tests.support.fake_model import call, say
from tests.support.invocations import Invocation
from tests.support.pretender import Pretender

INVOCATION = Invocation("test")


def rows_of(result):
    return [tuple(row.values()) for row in result.json]


@pytest.fixture
def other(live, hosts, model):
    """The same server as host `other`, until a test gives it replies of its own."""
    with Pretender(live) as running:
        hosts(
            f'[hosts.other]\nurl = "{running.url}"\n[hosts.shy]\nurl = "{running.url}"\nai = false\n{model.config}'
        )
        yield running


def test_a_folder_is_compared_field_by_field(cli, live, hosts, tmp_path):
    put_all(live)
    folder = tmp_path / "git"
    cli("cluster", "export", str(folder))
    assert cli("cluster", "diff", str(folder), "--fail-on-drift").code == 0
    edit(
        folder / "component_templates/base.json",
        lambda body: body["template"]["settings"].update(codec="default"),
    )
    edit(folder / "settings/persistent.json", lambda body: body["persistent"].update({RATE: "9mb"}))
    (folder / "pipelines/clean.json").unlink()

    result = cli("cluster", "diff", str(folder), "--json")

    assert list(result.json[0]) == ["kind", "name", "field", "change", "before", "after"]
    assert result.code == 0 and rows_of(result) == [
        ("component template", "base", "template.settings.index.codec", "added", None, "default"),
        ("pipeline", "clean", None, "removed", EVERY_KIND["/_ingest/pipeline/clean"], None),
        ("setting", RATE, None, "changed", "41mb", "9mb"),
    ]
    failing = cli("cluster", "diff", str(folder), "--fail-on-drift")
    assert failing.code == 5 and f"~ setting {RATE}: 41mb -> 9mb" in failing.out


def test_hosts_are_compared_with_their_mappings(cli, live, other):
    live.request("PUT", "/orders", {"mappings": {"properties": {"price": {"type": "long"}}}})
    other.replies["/orders/_mapping"] = {
        "orders": {"mappings": {"properties": {"price": {"type": "double"}}}}
    }
    put_pipeline(live, "p", _meta={"password": SECRET})
    other.replies["/_ingest/pipeline"] = {
        "p": {"processors": [], "_meta": {"password": "another"}},
        "fleet": {"processors": [], "_meta": {"managed": True}},
    }

    assert rows_of(cli("cluster", "diff", "other", "--json")) == [
        ("pipeline", "p", "_meta.password", "changed", "***", "***"),
        ("mapping", "orders", "properties.price.type", "changed", "long", "double"),
    ]


def test_a_bundle_is_compared_from_either_side(cli, live, hosts, tmp_path):
    put_all(live)
    put_pipeline(live, "p", _meta={"password": SECRET})
    bundle, folder = str(tmp_path / "then.zip"), str(tmp_path / "git")
    cli("cache", "export", bundle)
    cli("cluster", "export", folder)
    live.request("DELETE", "/_template/old")

    result = cli("cluster", "diff", bundle, "--json")

    assert result.code == 0 and [row[:4] for row in rows_of(result)] == [
        ("legacy template", "old", None, "added")
    ]
    assert cli("cluster", "diff", folder, "--bundle", bundle, "--fail-on-drift").code == 0


def test_a_kind_that_cannot_be_read_is_not_taken_for_empty(cli, live, other):
    put_pipeline(live, "p")
    other.fault(403, path="^/_ingest")

    result = cli("cluster", "diff", "other", "--json")

    assert (result.code, result.json) == (1, [])
    assert "Could not read the pipelines of other" in result.err and "in what could be read" in result.err


def test_a_word_that_is_a_host_and_a_folder_must_be_spelled_out(cli, live, other, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("cluster", "export", "other")
    put_pipeline(live, "p")

    assert "both a host and a path" in cli("cluster", "diff", "other").err
    assert [len(cli("cluster", "diff", word, "--json").json) for word in ("host:other", "./other")] == [0, 1]
    assert "no host, folder or file" in cli("cluster", "diff", "othr").err


def test_a_model_reaches_only_its_hosts_and_sees_no_filter(cli, live, other, model, tmp_path):
    put_all(live)
    theirs = json.dumps(live.get("/_template")).replace('"ann"', '"bob"')
    other.replies["/_template"] = json.loads(theirs)
    file = console_file(tmp_path / "a.es", EVERY_KIND)
    words = ["other", "shy", file, str(Path(file).with_name("absent"))]
    calls = [call("command_run", command="cluster diff", arguments={"other": word}) for word in words]
    model.script(*calls, say("Done."))

    cli("ai", "compare")

    first, *refused = (
        result["content"] for request in model.requests[1:] for result in model.results(request)[-1:]
    )
    assert (
        "aliases.mine.filter" in first and "[hidden]" in first and "bob" not in first and "ann" not in first
    )
    assert len(refused) == 3 and all("There is no host named" in text for text in refused)
