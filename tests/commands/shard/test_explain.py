from tests.support.invocations import Invocation
from tests.support.troubles import red_index

INVOCATION = Invocation("{orders} 0")


def test_shards_are_listed_and_the_worst_is_explained(cli, live, hosts):
    live.create_index("lonely", replicas=1)
    red_index(live, "stuck")

    waiting = cli("shard", "list", "--state", "unassigned", "--json").json
    worst = cli("shard", "explain", "--json").json

    assert [(row["index"], row["primary"]) for row in waiting] == [("lonely", False), ("stuck", True)]
    assert (worst["index"], worst["objections"][0]["decider"]) == ("stuck", "filter")
