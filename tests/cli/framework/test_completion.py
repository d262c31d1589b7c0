import pytest


def test_help_names_arguments_as_the_reference_does(cli):
    shown = cli("index", "delete", "--help").out

    assert "[OPTIONS] NAMES..." in shown and "NAMES...  Index names" in shown and "list[" not in shown


@pytest.mark.parametrize(
    ("typed", "meant"), [("help", "eskit --help"), ("cluster health", "eskit health report")]
)
def test_a_first_guess_is_pointed_to_the_command(cli, typed, meant):
    result = cli(*typed.split())

    assert result.code == 2 and meant in result.err


def test_the_version_is_there_as_text_and_as_json(cli):
    assert cli("--version").out == f"eskit {cli('--version', '--json').json['version']}\n"
