from tests.support.invocations import change, sending

default_refresh = sending("PUT /{orders}/_settings", {"refresh_interval": None})
INVOCATION = change("{orders} --setting refresh_interval=7s", default_refresh, default_refresh)


def test_dropping_the_last_replica_is_destructive(cli, live, hosts):
    live.create_index("logs", replicas=2)

    def risk(replicas):
        return cli("index", "set", "logs", "--replicas", replicas, "--dry-run", "--json").json["risk"]

    assert (risk(1), risk(0)) == ("modifying", "destructive")


def test_setting_what_is_already_so_sends_nothing(cli, live, hosts, proxy):
    live.create_index("logs")

    result = cli("index", "set", "logs", "--replicas", "0", "--json")

    assert (result.code, result.json["status"], proxy.writes) == (0, "unchanged", [])
