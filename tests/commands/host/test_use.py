from eskit.config.loading import config_path, load_config
from tests.support.invocations import local

INVOCATION = local("test")


def test_choosing_and_removing_hosts(cli, configure, guarded):
    configure(f'# ours\n[hosts.prod]\nurl = "{guarded.url}"\n')
    assert cli("host", "add", "é.1", "--url", guarded.url, "--no-check", "--json").json["default"] is False
    assert not guarded.logins
    assert cli("host", "add", "prod", "--url", guarded.url).code == 2
    assert "that --bundle makes" in cli("host", "add", "bundle", "--url", guarded.url, "--no-check").err
    assert load_config().host().name == "prod"
    assert "Did you mean prod?" in cli("host", "use", "prdo").err
    assert cli("host", "use", "é.1", "--json").json == {"default_host": "é.1"}
    assert cli("host", "show", "--json").json["name"] == "é.1"
    assert "prod, the only host left, is now the default" in cli("host", "remove", "é.1").err
    assert config_path().read_text().strip() == f'# ours\n[hosts.prod]\nurl = "{guarded.url}"'
    assert cli("host", "remove", "demo").code == 2
