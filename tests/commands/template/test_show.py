from tests.support.invocations import Invocation

INVOCATION = Invocation("{logs}")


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
