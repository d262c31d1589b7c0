import pexpect

from tests.support.invocations import RATE, change, cluster_has, made_change, reset_cluster


def killed_change(stage):
    made_change(stage)
    cluster_has({RATE: None})(stage)


INVOCATION = change("", killed_change, reset_cluster, lambda s: s.forget_receipt())


def test_a_change_killed_after_sending_is_checked_and_not_sent_again(cli, terminal, live, logs, proxy):
    stall = proxy.fault("stall", method="DELETE", forward=True, times=1)
    session = terminal("index", "delete", "other", "--yes")
    while not stall.hits or "other" in live.index_names():
        session.expect([r"(?!)", pexpect.TIMEOUT], timeout=0.05)
    assert "Another eskit" in cli("resume").err
    session.close(force=True)
    assert cli("history", "--json").json[0]["outcome"] in ("unfinished", "unknown")

    assert cli("resume").code == 0

    assert cli("history", "--json").json[0]["outcome"] == "done" and len(proxy.writes) == 1
