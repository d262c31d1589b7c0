from tests.support.invocations import Invocation

INVOCATION = Invocation("--status yellow --timeout 0.01s")


def test_health_wait_watches_only_its_targets_and_explains_a_stall(cli, live, hosts):
    live.create_index("fine")
    live.create_index("lonely", replicas=1)

    stalled = cli("health", "wait", "--status", "green", "--timeout", "0")

    assert stalled.code == 1 and "lonely is stuck" in stalled.err
    assert cli("health", "wait", "--index", "fine").code == 0
    assert cli("health", "wait", "--status", "yellow").code == 0
    assert cli("health", "wait", "--status", "yellow", "--nodes", 2, "--timeout", "0").code == 1


def test_health_wait_outlasts_a_restart(cli, hosts, proxy):
    proxy.fault("drop", times=5)
    proxy.fault("no_master", times=2)

    assert cli("health", "wait", "--timeout", "1m").code == 0
    proxy.fault("drop")
    assert cli("health", "wait", "--timeout", "0").code == 4
