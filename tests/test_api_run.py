"""`eskit.api.run`: any operation, through the same gate."""

import json
import re

import pytest

from eskit.api import Decision, EskitError, Proposal, Receipt, run
from eskit.base.data import plain
from tests.support.engine import PROJECT
from tests.support.fake_model import call, say


def agree(proposal):
    return True


@pytest.fixture
def orders(hosts, live):
    live.create_index("orders", docs=3)


def refresh_interval(live):
    return live.get("/orders/_settings")["orders"]["settings"]["index"].get("refresh_interval")


def test_the_example_in_the_docs_runs(orders, capsys):
    [example, _] = re.findall(
        r"```python\n(.*?)```", (PROJECT / "docs/integrations.md").read_text(), re.DOTALL
    )

    exec(example, {})

    assert capsys.readouterr() == ("orders 3\ndone orders\n", "")


@pytest.mark.parametrize(
    "command", ["index list", "snapshot coverage", "health report", "health checks", "node list", "history"]
)
def test_a_read_gives_what_json_prints(cli, command):
    assert plain(run(command, host="demo")) == cli(*command.split(), "--host", "demo", "--json").json


def test_what_is_said_beside_a_result_is_logged_and_in_its_notes(caplog):
    notice = "Host demo is sample data, not a real cluster."

    assert notice in run("index list", host="demo").notes and caplog.messages == [notice]


@pytest.mark.parametrize("names", ["test-*", ["test-*"], ("test-*",)])
def test_one_name_needs_no_list(names):
    assert [index.name for index in run("index list", host="demo", names=names)] == ["test-index-99"]


def test_an_export_is_written_to_a_path_and_read_as_a_bundle(tmp_path):
    export = run("cache export", host="demo", file=tmp_path / "demo.zip")

    assert run("index list", bundle=export.file) == run("index list", host="demo")


@pytest.mark.parametrize(
    ("command", "arguments", "said"),
    [
        ("index lsit", {}, "Did you mean index list?"),
        ("host add", {}, "at the command line"),
        ("index list", {"nmaes": ["a"]}, "nmaes"),
        ("index list", {"limit": "5"}, "limit"),
        ("index list", {"dry_run": True}, "dry_run"),
        ("index delete", {"names": "a", "yes": True}, "yes"),
        ("index delete", {"names": "a", "dry_run": "no"}, "dry_run"),
        ("index delete", {"names": "*", "older_than": ""}, "older_than is empty"),
        ("index delete", {}, "names"),
    ],
)
def test_a_wrong_call_is_a_usage_error(command, arguments, said):
    with pytest.raises(EskitError) as raised:
        run(command, host="demo", **arguments)

    assert raised.value.exit_code == 2 and said in f"{raised.value.message} {raised.value.hint}"


@pytest.mark.parametrize(
    ("host", "approve"),
    [
        ("test", None),
        ("test", lambda _: False),
        ("test", lambda _: "yes"),
        ("test", lambda _: Decision(False)),
        ("prod", agree),
    ],
)
def test_a_change_needs_the_host_and_the_approver_to_agree(orders, proxy, host, approve):
    with pytest.raises(EskitError) as raised:
        run("index delete", host=host, names="orders", approve=approve)

    assert raised.value.exit_code == 3 and not proxy.writes


def test_a_dry_run_gives_the_proposal_and_sends_nothing(orders, proxy):
    proposal = run("index delete", host="prod", names="orders", dry_run=True, approve=agree)

    assert isinstance(proposal, Proposal) and proposal.risk == "destructive" and not proxy.writes


def test_a_change_is_in_the_history_and_is_undone(orders, live):
    receipt = run("index set", names="orders", setting="refresh_interval=7s", approve=agree)
    assert isinstance(receipt, Receipt) and (receipt.status, refresh_interval(live)) == ("done", "7s")

    undone = run("undo", approve=agree)

    [past] = run("history", id=receipt.id)
    assert (past.front_end, past.undone_by, refresh_interval(live)) == ("python", undone.id, None)


def test_a_killed_job_is_resumed(orders, live, kill):
    live.create_repo("b")
    kill("index retire orders --repo b --yes", "PUT", "_block")

    assert run("resume", approve=agree).status == "done" and live.index_names() == []


def test_a_wait_gives_how_it_ended(orders):
    assert run("health wait", status="yellow").status == "done"
    assert run("health wait", nodes=2, timeout="0.1s").status == "timeout"


def test_health_fix_leaves_a_persons_block_unless_it_is_named(orders, live):
    live.request("PUT", "/orders/_settings", {"index.blocks.read_only": True})

    assert run("health fix", approve=agree).changes == []
    assert [finding.id for finding in run("health fix", ids="blocks.index", approve=agree).cured] == [
        "blocks.index"
    ]


def test_a_model_that_may_read_the_history_learns_nothing_of_a_hidden_host(orders, hosts, proxy, model, cli):
    secret = f'[hosts.secret]\nurl = "{proxy.url}"\nprotected = false\nai = false\n'
    hosts(secret + model.config + 'allow = ["history", "undo"]\n')
    hidden = run("index refresh", host="secret", names="orders", approve=agree)
    shown = run("index refresh", names="orders", approve=agree)
    model.script(call("history") + call("history", id=hidden.id) + call("undo", id=hidden.id), say("Done."))

    assert cli("ai", "what was changed?").code == 0

    listed, *by_id = (json.loads(result["content"]) for result in model.results())
    assert [change["id"] for change in listed["result"]] == [shown.id]
    assert all("No change has the id" in result["error"] for result in by_id) and len(by_id) == 2
