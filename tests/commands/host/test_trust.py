from tests.support.invocations import Invocation

INVOCATION = Invocation("test")


def test_another_cluster_is_pointed_out_until_it_is_trusted(cli, guarded):
    cli("host", "add", "lab", "--url", guarded.url)
    guarded.uuid = "second"
    for _ in range(2):
        assert "eskit host trust lab" in cli("host", "check").err
    assert cli("host", "trust", "lab", "--json").json["cluster"]["uuid"] == "second"
    assert cli("host", "check").err == ""
