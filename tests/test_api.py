"""The Python API, with the real SDK and the strict fake model."""

import json
import re
import subprocess
import sys
from datetime import date
from typing import Annotated, Literal

import pytest

from eskit import api
from eskit.api import Decision, EskitError, ask
from tests.support.engine import PROJECT
from tests.support.fake_model import call, http_error, say

DELETE = call("index_delete", names=["orders"])


@pytest.fixture
def demo(configure, model):
    configure('default_host = "demo"' + model.config)


@pytest.fixture
def orders(hosts, live, model):
    hosts(model.config)
    live.create_index("orders", docs=3)


def results(model):
    return [json.loads(block["content"]) for block in model.results()]


def test_the_example_in_the_docs_runs(orders, model, capsys):
    [_, example] = re.findall(
        r"```python\n(.*?)```", (PROJECT / "docs/integrations.md").read_text(), re.DOTALL
    )
    refresh = call("command_run", command="index refresh", arguments={"names": ["orders"]})
    model.script(call("owner", index="orders") + refresh + DELETE, say("Payments owns it."))

    exec(example, {})

    assert capsys.readouterr() == ("Payments owns it.\ndone index refresh orders\n", "")
    owner, _, deleted = results(model)
    assert (owner, deleted["status"]) == ({"result": "payments"}, "declined")


def test_what_is_public_is_small_and_importing_eskit_loads_nothing():
    code = "import sys; before = set(sys.modules); import eskit; print(*set(sys.modules) - before)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "eskit\n"
    assert api.__all__ == ["Decision", "EskitError", "Outcome", "Proposal", "Receipt", "ask", "run"]


def test_without_an_approver_a_change_is_refused(orders, model, proxy):
    model.script(DELETE, say("I deleted it."), say("I deleted it."))

    outcome = ask("delete orders")

    assert (outcome.changes, outcome.unverified, proxy.writes) == ([], ["I deleted it"], [])
    assert model.results(model.requests[1])[0]["is_error"]


@pytest.mark.parametrize("answer", [True, Decision(True), False, None, 1, "no", "orders", Decision("yes")])
def test_only_a_real_yes_approves(orders, model, proxy, answer):
    model.script(DELETE, say("Done."))

    outcome = ask("delete orders", approve=lambda proposal: answer)

    assert len(proxy.writes) == len(outcome.changes) == (answer is True or answer == Decision(True))


def test_an_approver_that_raises_stops_the_run_and_earlier_changes_are_reported(orders, model, proxy):
    model.script(call("index_close", names=["orders"]) + DELETE)

    outcome = ask("tidy up", approve=lambda proposal: {"index close": True}[proposal.call.operation])

    assert outcome.stop_reason == "needs a person" and "approver raised KeyError" in outcome.message
    assert [change.operation for change in outcome.changes] == ["index close"] and len(proxy.writes) == 1


def test_a_tool_is_described_and_checked_from_its_signature(demo, model):
    def rota(team: Annotated[str, "Its name."], note: "str | None", week: Literal[1, 2] = 1) -> dict:
        """Who is on call."""
        return {"who": {"search": "Ada"}[team], "from": date(2026, 1, week), "note": note}

    wrong = call("rota", team="search", week=3)
    model.script(call("rota", team="search") + wrong + call("rota", team="x"), say("Ada."))

    assert ask("who?", tools=[rota]).answer == "Ada."
    offered = model.requests[0]["tools"][-1]
    assert (offered["description"], offered["input_schema"]["required"]) == ("Who is on call.", ["team"])
    assert offered["input_schema"]["properties"]["team"] == {"type": "string", "description": "Its name."}
    right, unchecked, raised = results(model)
    assert right == {"result": {"who": "Ada", "from": "2026-01-01", "note": None}}
    assert "Wrong arguments" in unchecked["error"] and raised["error"] == "rota raised KeyError: 'x'"


def undocumented(name: str): ...
def untyped(name):
    """Look."""


def dated(day: date):
    """Look."""


def starred(*names: str):
    """Look."""


async def awaited():
    """Look."""


def index_delete():
    """Look."""


@pytest.mark.parametrize("tool", [undocumented, untyped, dated, starred, awaited, index_delete, lambda: 1])
def test_an_unfit_tool_is_named_before_any_request(demo, model, tool):
    with pytest.raises(EskitError, match=tool.__name__):
        ask("look", tools=[tool])
    assert model.requests == []


@pytest.mark.parametrize(
    "wrong",
    [{"max_steps": 0}, {"max_seconds": "1m"}, {"max_cost": 1}, {"host": "nowhere"}, {"config": ""}],
)
def test_a_wrong_argument_raises_before_any_request(demo, model, wrong):
    with pytest.raises(EskitError):
        ask("look", **wrong)
    assert model.requests == []


def test_a_limit_and_a_failure_are_outcomes(demo, model):
    model.script(say("Looking.") + call("index_list"), http_error(401))

    limited, failed = ask("look", max_steps=1), ask("look again")

    assert (limited.stop_reason, limited.steps, limited.answer) == ("step limit", 1, "Looking.")
    assert limited.tokens > 0 and limited.cost_usd is None and "index_list" in limited.transcript.read_text()
    assert failed.stop_reason == "error" and "rejected the key" in failed.message


def test_an_invented_command_is_sent_back(demo, model):
    model.script(say("Run `eskit index heal`."), say("Run `eskit index list`."))

    assert ask("what now?").answer == "Run `eskit index list`."
