from tests.support.invocations import Invocation

INVOCATION = Invocation()


def test_every_kind_is_listed_and_an_index_name_picks_those_that_shape_it(templates, cli):
    def listed(*arguments):
        return [(row["kind"], row["name"]) for row in cli("template", "list", *arguments, "--json").json]

    assert listed("app,base") == [("index", "app"), ("legacy", "app"), ("component", "base")]
    assert listed("--index", "app-1") == [("component", "base"), ("index", "app")]
    assert listed("--index", "old-1") == [("legacy", "app")]
