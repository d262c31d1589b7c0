import os
from pathlib import Path

import pytest

from eskit import api
from eskit.base import files
from eskit.base.errors import Refused
from tests.support.definitions import (
    EVERY_KIND,
    RATE,
    SECRET,
    as_the_server_has_them,
    console_file,
    contents_of,
    edit,
    put_all,
    put_built_in,
    put_pipeline,
)
from tests.support.engine import PROJECT
from tests.support.engine.wipe import escape
from tests.support.invocations import change, sending
from tests.support.lifecycles import ilm, slm, snapshot

REAL_FILES = PROJECT.parent / "shared/user-files/definitions"


def a_file_and_no_component(stage):
    stage.send("DELETE /_component_template/{spare}")
    request = {f"_component_template/{escape(stage.names['spare'])}": {"template": {}}}
    console_file(Path(os.environ["HOME"], "spare.es"), request)


INVOCATION = change(
    "{home}/spare.es", a_file_and_no_component, sending("DELETE /_component_template/{spare}")
)


@pytest.fixture
def apply(cli, tmp_path):
    def apply(definitions, *flags):
        return cli("cluster", "apply", console_file(tmp_path / "given.es", definitions), *flags)

    return apply


@pytest.fixture
def folder(cli, live, hosts, tmp_path):
    put_all(live)
    assert cli("cluster", "export", str(tmp_path / "git")).code == 0
    return tmp_path / "git"


@pytest.fixture
def real():
    if not REAL_FILES.exists():
        pytest.skip("The users' files are not in the repository.")
    return lambda *patterns: [str(path) for pattern in patterns for path in sorted(REAL_FILES.glob(pattern))]


def keeping(days):
    return {"policy": {"phases": {"delete": {"min_age": f"{days}d", "actions": {"delete": {}}}}}}


@pytest.mark.every_engine
def test_export_change_diff_and_apply_give_back_the_same_definitions(cli, live, proxy, folder, tmp_path):
    original, exported = as_the_server_has_them(live), contents_of(folder)
    live.request("DELETE", "/_index_template/app")
    live.request("DELETE", "/_component_template/base")
    put_all(
        live, {"/_template/old": {"index_patterns": ["x*"]}, "/_template/extra": {"index_patterns": ["y*"]}}
    )
    put_all(live, {"/_cluster/settings": {"persistent": {RATE: None, "cluster.metadata.owner": "me"}}})
    put_pipeline(live, "clean", description="edited")
    drifted = as_the_server_has_them(live)
    assert cli("cluster", "diff", str(folder), "--fail-on-drift").code == 5

    assert cli("cluster", "apply", str(folder), "--delete", "--yes").code == 0

    assert as_the_server_has_them(live) == original
    assert cli("cluster", "diff", str(folder), "--fail-on-drift").code == 0
    cli("cluster", "export", str(tmp_path / "again"))
    assert contents_of(tmp_path / "again") == exported
    proxy.clear()
    assert cli("cluster", "apply", str(folder), "--delete", "--json").json["status"] == "unchanged"
    assert proxy.writes == []
    assert cli("undo", "--yes").code == 0 and as_the_server_has_them(live) == drifted


@pytest.mark.every_engine
def test_a_console_file_goes_in_by_dependency_and_only_once(live, engine, hosts, proxy, apply):
    alias = {"aliases": {"w": {"routing": 7, "is_write_index": True}}}
    given = dict(reversed(EVERY_KIND.items())) | {"/_component_template/routed": {"template": alias}}
    if "data_streams" in engine.features:
        given["/_index_template/stream"] = {"index_patterns": ["s-*"], "data_stream": {}}

    assert apply(given, "--yes").code == 0

    paths = [request.path for request in proxy.writes]
    assert paths.index("/_component_template/base") < paths.index("/_index_template/app")
    assert apply(given, "--json").json["status"] == "unchanged"
    routed = as_the_server_has_them(live)["component_template"]["routed"]
    assert routed["template"]["aliases"]["w"]["index_routing"] == "7"


@pytest.mark.needs("ingest")
def test_a_pipeline_goes_in_after_the_one_that_it_calls_and_works(live, hosts, proxy, apply):
    given = {
        "/_index_template/t": {"index_patterns": ["t"], "template": {"settings": {"default_pipeline": "a"}}},
        "/_ingest/pipeline/a": {"processors": [{"pipeline": {"name": "z"}}]},
        "/_ingest/pipeline/z": {"processors": [{"set": {"field": "stars", "value": "***"}}]},
        "/_search/pipeline/s": {"request_processors": []},
    }

    assert apply(given, "--yes").code == 0

    live.request("DELETE", "/_search/pipeline/s")
    assert [request.path[-1] for request in proxy.writes] == ["z", "a", "s", "t"]
    live.request("PUT", "/t/_doc/1", {})
    assert live.get("/t/_doc/1")["_source"] == {"stars": "***"}


def test_nothing_is_deleted_unless_asked_and_nothing_managed(request, cli, live, folder, apply):
    put_pipeline(live, "extra")
    put_built_in(request, live, "fleet", _meta={"managed": True})

    assert "--delete removes them): pipeline extra." in cli("cluster", "apply", str(folder), "--yes").err
    assert "needs an exported folder" in apply(EVERY_KIND, "--delete", "--yes").err
    assert (
        cli("cluster", "apply", str(folder), "--delete", "--dry-run", "--json").json["risk"] == "destructive"
    )
    assert "extra" in live.get("/_ingest/pipeline")
    assert cli("cluster", "apply", str(folder), "--delete", "--yes").code == 0
    assert live.get("/_ingest/pipeline").keys() == {"clean", "fleet"}


def test_what_is_in_use_is_not_deleted(cli, live, proxy, folder):
    put_pipeline(live, "extra")
    live.create_index("orders", settings={"index.default_pipeline": "extra"})
    assert "used by index orders" in cli("cluster", "apply", str(folder), "--delete", "--yes").err
    (folder / "component_templates/base.json").unlink()
    assert "used by index template app" in cli("cluster", "apply", str(folder), "--delete", "--yes").err
    assert proxy.writes == []


def test_a_name_that_the_server_takes_for_a_pattern_is_never_deleted(cli, live, proxy, folder):
    put_pipeline(live, "c*")

    assert cli("cluster", "apply", str(folder), "--delete", "--yes").code == 3 and proxy.writes == []


def test_a_template_can_be_renamed(cli, live, folder):
    (folder / "index_templates/app.json").rename(folder / "index_templates/shop.json")

    assert cli("cluster", "apply", str(folder), "--delete", "--yes").code == 0
    assert list(as_the_server_has_them(live)["index_template"]) == ["shop"]


def test_a_kind_that_could_not_be_read_is_never_deleted(cli, live, hosts, proxy, tmp_path, apply):
    put_all(live)
    folder = str(tmp_path / "git")
    proxy.fault(403, path="^/_ingest")
    cli("cluster", "export", folder)
    assert "Could not read the pipelines, so there is no plan" in apply(EVERY_KIND, "--yes").err
    proxy.heal()

    result = cli("cluster", "apply", folder, "--delete", "--yes")

    assert "export could not read the pipelines, so none is deleted" in result.err and proxy.writes == []
    assert cli("cluster", "diff", folder).code == 1


def test_a_mask_keeps_the_secret_of_the_cluster_and_is_never_sent(cli, live, hosts, proxy, tmp_path):
    put_pipeline(live, "p", _meta={"password": SECRET})
    folder = tmp_path / "git"
    cli("cluster", "export", str(folder))
    edit(folder / "pipelines/p.json", lambda body: body.update(version=2))

    result = cli("cluster", "apply", str(folder), "--yes")

    assert live.get("/_ingest/pipeline/p")["p"] == {
        "processors": [],
        "_meta": {"password": SECRET},
        "version": 2,
    }
    assert SECRET not in result.out + result.err + str(contents_of(files.state_dir() / "history"))
    live.request("DELETE", "/_ingest/pipeline/p")
    proxy.clear()
    refused = cli("cluster", "apply", str(folder), "--yes")
    assert refused.code == 3 and "masked value" in refused.err and proxy.writes == []


def test_another_request_stops_everything_before_it_is_sent(hosts, proxy, apply):
    result = apply({"/_ingest/pipeline/a": {}, "/orders": {}}, "--yes")

    assert result.code == 2 and "line 4: PUT /orders" in result.err and proxy.writes == []


def test_a_definition_that_the_server_rejects_rolls_the_others_back(live, hosts, apply):
    before = as_the_server_has_them(live)
    odd = {"index_patterns": ["z*"], "mappings": {"properties": {"a": {"type": "no_such_type"}}}}

    result = apply(EVERY_KIND | {"/_template/z": odd}, "--yes")

    assert result.code == 1 and "no_such_type" in result.out + result.err
    assert as_the_server_has_them(live) == before


def test_an_edit_since_the_plan_is_not_overwritten(cli, live, hosts, apply, tmp_path):
    put_pipeline(live, "p", version=1)
    given = {"/_ingest/pipeline/p": {"processors": [], "version": 2}}

    def approve(proposal):
        put_pipeline(live, "p", version=3)
        return True

    with pytest.raises(Refused, match="changed after the plan"):
        api.run("cluster apply", path=console_file(tmp_path / "p.es", given), approve=approve)
    apply(given, "--yes")
    put_pipeline(live, "p", version=4)
    assert cli("undo", "--yes").code == 3 and live.get("/_ingest/pipeline/p")["p"]["version"] == 4


@pytest.mark.parametrize("sent", [1, 3, 5])
@pytest.mark.parametrize("arrives", [False, True])
def test_a_job_that_was_cut_off_resumes_without_its_files(
    cli, live, hosts, apply, monkeypatch, tmp_path, sent, arrives
):
    from eskit.cluster import writer

    put_all(live)
    wanted = as_the_server_has_them(live)
    live.wipe()
    send, requests = writer.send, []

    def cut_off(reader, request):
        requests.append(request)
        reply = send(reader, request) if len(requests) != sent or arrives else None
        if len(requests) == sent:
            raise KeyboardInterrupt
        return reply

    monkeypatch.setattr(writer, "send", cut_off)
    monkeypatch.setattr("eskit.changes.waiting.GRACE_SECONDS", 0)
    assert apply(EVERY_KIND, "--yes").code == 130
    (tmp_path / "given.es").unlink()

    assert cli("resume", "--yes").code == 0 and as_the_server_has_them(live) == wanted


class TestPolicies:
    @pytest.fixture
    def aging(self, elastic, live):
        ages = {"saved": 20, "bare": 12, "young": 2}
        elastic.manage({name: ilm("month", age) for name, age in ages.items()} | {"else": ilm("forever", 99)})
        live.create_repo("r")
        live.request("POST", "/_flush")
        snapshot(live, "s", indices="saved")
        return elastic

    def takes(self, pretender, days):
        policies = pretender.replies["/_ilm/policy"] | {"month": keeping(days)}
        pretender.effects = {"/_ilm/policy/month": {"/_ilm/policy": policies}}

    def test_the_plan_names_what_a_shorter_policy_deletes_and_its_backups(self, aging, apply):
        proposal = apply({"/_ilm/policy/month": keeping(7)}, "--dry-run", "--json").json

        plan = proposal["plan"]
        notes = {target["name"]: target["note"] for target in plan["targets"] if target["kind"] == "index"}
        assert proposal["risk"] == "destructive" and notes.keys() == {"saved", "bare"}
        assert "NO BACKUP" in notes["bare"] and "backup r/s" in notes["saved"]
        assert any("would delete young sooner" in note and "NO BACKUP" in note for note in plan["notes"])

    def test_a_longer_policy_loses_nothing_and_its_undo_must_not_either(self, cli, aging, apply):
        aging.replies["/*/_ilm/explain"]["indices"]["bare"] = ilm("month", 40)
        self.takes(aging, 90)

        result = apply({"/_ilm/policy/month": keeping(90)}, "--yes")

        assert result.code == 0 and "[modifying]" in result.err and "deletes no index at once" in result.err
        refused = cli("undo", "--yes")
        assert refused.code == 3 and "would then delete bare" in refused.err

    def test_the_keep_list_holds(self, aging, apply, configure):
        configure(f'[hosts.test]\nurl = "{aging.url}"\nprotected = false\nkeep = ["bare"]\n')

        result = apply({"/_ilm/policy/month": keeping(7)}, "--yes")

        assert result.code == 3 and "bare" in result.err and aging.writes == []

    def test_indices_that_cannot_be_read_make_the_loss_unknown(self, aging, apply):
        aging.fault(403, path="_ilm/explain")

        shown = apply({"/_ilm/policy/month": keeping(7)}, "--dry-run")

        assert "[destructive]" in shown.out and "which is unknown" in shown.out

    def test_a_shorter_retention_names_the_snapshots(self, elastic, live, apply):
        live.create_repo("r")
        for name in ("first", "second"):
            snapshot(live, name, metadata={"policy": "daily"})
        elastic.replies["/_slm/policy"] = {"daily": slm(max_count=5)}

        plan = apply({"/_slm/policy/daily": slm(max_count=1)["policy"]}, "--dry-run", "--json").json["plan"]

        assert plan["steps"][0]["loses"].endswith("daily: r/first.")


class TestRealFiles:
    def test_requests_for_a_policy_and_templates_apply_once(self, cli, elastic, real):
        words = ["cluster", "apply", *real("flink-*")]
        steps = cli(*words, "--dry-run", "--json").json["plan"]["steps"]
        policy, *templates = (step["request"]["body"] for step in steps)
        policy["policy"]["phases"]["hot"]["min_age"] = "0ms"
        policy["policy"]["phases"]["delete"]["actions"]["delete"]["delete_searchable_snapshot"] = True
        elastic.effects["/_ilm/policy/foo-lifecycle-policy"] = {
            "/_ilm/policy": {"foo-lifecycle-policy": policy}
        }
        # The server behind the pretender has no ILM, and would refuse the template that names the policy.
        held = {"component_template": [], "index_template": []}
        for step, body in zip(steps[1:], templates, strict=True):
            kind, name = step["request"]["path"].removeprefix("/_").split("/")
            held[kind] = [*held[kind], {"name": name, kind: body}]
            elastic.effects[step["request"]["path"]] = {f"/_{kind}": {f"{kind}s": held[kind]}}

        assert cli(*words, "--yes").code == 0 and len(elastic.writes) == 4
        assert cli(*words, "--json").json["status"] == "unchanged"

    @pytest.mark.needs("ingest")
    def test_bodies_alone_and_components_marked_as_managed_apply_once(self, cli, live, hosts, real):
        words = ["cluster", "apply", *real("securityonion-*", "malcolm-component-*", "pfelk-component-m*")]

        result = cli(*words, "--yes")
        again = cli(*words, "--json")

        live.status("DELETE", "/_component_template/pfelk-*")
        assert result.code == 0 and "pipeline zeek.common, which does not exist" in result.err
        assert again.json["status"] == "unchanged"

    @pytest.mark.parametrize(
        ("pattern", "cause"),
        [
            ("malcolm-index-*", "neither the files nor the cluster have: ecs_base"),
            ("pfelk-index-*", "neither the files nor the cluster have: data-streams-mappings"),
            ("pfelk-component-settings*", "names the lifecycle policy logs, and the cluster cannot hold"),
            ("transcendence-*", "cannot hold lifecycle policies"),
        ],
    )
    def test_the_others_are_refused_for_what_the_server_lacks(
        self, cli, live, hosts, proxy, real, pattern, cause
    ):
        result = cli("cluster", "apply", *real(pattern), "--yes")

        assert result.code and cause in result.err and ", line 1: " in result.err and proxy.writes == []
