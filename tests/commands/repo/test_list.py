from tests.support.invocations import Invocation

INVOCATION = Invocation(may_be_empty=True)


def test_recorded_repositories_are_listed(hosts, cli, proxy, reply):
    proxy.fault((200, reply("eskit-demo/repositories.json").read_text()), "GET", "^/_snapshot$")
    rows = cli("repo", "list", "--json").json
    assert [(row["name"], row["location"]) for row in rows] == [
        ("daily_repo", "/data/elk/snapshot/daily"),
        ("test_repo", "/data/elk/snapshot/test"),
    ]
