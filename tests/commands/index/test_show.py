from tests.support.invocations import Invocation

INVOCATION = Invocation("{orders}")


def test_a_mistyped_name_gets_the_nearest_match(cli, mixed):
    result = cli("index", "show", "brokn")

    assert result.code == 1 and "Did you mean broken?" in result.err
