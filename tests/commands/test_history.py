from tests.support.invocations import local
from tests.support.troubles import REFRESH

INVOCATION = local("", lambda s: s.cli("index", "refresh", s.names["orders"], "--yes"))


def test_history_tells_who_sent_what_over_which_values(cli, logs):
    cli("index", "set", "other", "--setting", "refresh_interval=9s", "--yes")
    cli("index", "set", "other", "--setting", "no_such_setting=1", "--yes")

    failed, done = cli("history", "--json").json

    assert (failed["outcome"], done["outcome"], done["host"], done["front_end"]) == (
        "failed",
        "done",
        "test",
        "cli",
    )
    assert done["steps"][0]["request"]["body"] == {REFRESH: "9s"} and done["steps"][0]["previous"] == {
        REFRESH: "5s"
    }
    assert done["user"] and "PUT /other/_settings" in cli("history", done["id"][-7:]).out


def test_history_takes_several_hosts_and_names_those_that_have_no_change(cli, logs):
    cli("index", "close", "other", "--yes")

    assert [change["host"] for change in cli("history", "--host", "prod,test", "--json").json] == ["test"]
    assert cli("history", "--host", "prod").err == "No change has been made through eskit on prod.\n"
