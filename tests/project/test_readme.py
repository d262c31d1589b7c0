"""The README's own commands, typed at a terminal, against an Elasticsearch that asks for a login."""

import re
import shlex

import pytest

from eskit.config.loading import config_path
from tests.support.engine import PROJECT
from tests.support.fake_model import call, say

README = (PROJECT / "README.md").read_text(encoding="utf-8")
CAUSE = "cluster.routing.allocation.enable"


def first_screen():
    block = re.search(r"^```sh\n(.*?)^```", README, re.MULTILINE | re.DOTALL)[1]
    return [shlex.split(line, comments=True)[1:] for line in block.splitlines() if line.startswith("eskit ")]


@pytest.fixture
def typed(terminal):
    def run(*words, answers=None):
        session = terminal(*words, columns=200)
        for prompt, answer in (answers or {}).items():
            session.expect(prompt)
            session.sendline(answer)
        assert session.finish() == 0, session.text
        return session.text

    return run


@pytest.fixture
def incident(secured):
    """Allocation was switched off and never back on, so a new index is red."""
    secured.create_index("orders", docs=3)
    secured.request("PUT", "/_cluster/settings", {"persistent": {CAUSE: "none"}})
    secured.request("PUT", "/invoices?wait_for_active_shards=0", {"settings": {"number_of_replicas": 0}})


def test_from_no_config_to_a_cured_cluster(secured, incident, typed, terminal, model):
    login = {"URL: ": secured.url, "othing. ": "p", "username: ": secured.username}
    login["Password: "] = secured.password
    model.script(call("health_report", host="prod"), say("Allocation is switched off."))
    shown = {}

    for words in first_screen():
        if words[0] == "ai":
            config_path().write_text(config_path().read_text() + model.config)
        shown[shlex.join(words)] = typed(*words, answers=login if words[:2] == ["host", "add"] else None)
    shown["index list"] = typed("index", "list")

    assert re.search(r"orders .* 3 ", shown["index list"]) and "invoices" in shown["index list"]
    assert CAUSE in shown["health report"] and CAUSE in shown["health fix --dry-run"]
    assert "Allocation is switched off." in shown["ai 'health report for host prod'"]
    [told] = model.results()
    assert not told.get("is_error") and CAUSE in told["content"]
    assert secured.password not in str(shown) + str(model.raw)

    # A new host is protected, until its config says otherwise.
    assert terminal("health", "fix", "allocation.disabled", "--yes").finish() == 3
    assert secured.get("/_cluster/health")["status"] == "red" and "`protected = false`" in README
    config = config_path().read_text()
    config_path().write_text(config.replace("[hosts.prod]\n", "[hosts.prod]\nprotected = false\n"))

    typed("health", "fix", answers={r"\[y/N\]": "y"})

    assert secured.get("/_cluster/health")["status"] == "green"
    assert CAUSE not in typed("health", "report")
