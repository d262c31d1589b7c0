import pytest

from tests.support.invocations import Invocation

INVOCATION = Invocation("{logs}")


@pytest.fixture
def templates(live, hosts):
    base = {"settings": {"number_of_replicas": 2, "refresh_interval": "5s"}, "aliases": {"everything": {}}}
    live.request("PUT", "/_component_template/base", {"template": base})
    logs = {"index_patterns": ["app-*"], "priority": 9, "composed_of": ["base"]}
    live.request("PUT", "/_index_template/app", logs | {"template": {"settings": {"number_of_replicas": 1}}})
    live.request("PUT", "/_template/app", {"index_patterns": ["old-*"], "order": 3})


def test_every_kind_is_listed_and_an_index_name_picks_those_that_shape_it(templates, cli):
    def listed(*arguments):
        return [(row["kind"], row["name"]) for row in cli("template", "list", *arguments, "--json").json]

    assert listed("app,base") == [("index", "app"), ("legacy", "app"), ("component", "base")]
    assert listed("--index", "app-1") == [("component", "base"), ("index", "app")]
    assert listed("--index", "old-1") == [("legacy", "app")]


def test_show_merges_components_as_the_server_does(templates, live, cli):
    shown = cli("template", "show", "app", "--kind", "index", "--json").json
    live.request("PUT", "/app-1")

    given = live.get("/app-1/_settings?flat_settings=true")["app-1"]["settings"]
    assert len(shown["settings"]) == 2 and shown["settings"].items() <= given.items()
    assert shown["setting_sources"] == {"index.refresh_interval": "base"}
    assert cli("template", "show", "base", "--json").json["used_by"] == ["app"]


def test_a_shared_or_mistyped_name_gets_the_remedy(templates, cli):
    shared, mistyped = cli("template", "show", "app"), cli("template", "show", "basse")

    assert shared.code == 2 and "--kind index or --kind legacy" in shared.err
    assert mistyped.code == 1 and "Did you mean base?" in mistyped.err
