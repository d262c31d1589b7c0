"""The gate holds for every change, through every front end."""

import json
import shlex

import pytest

from eskit import api
from eskit.agent.tools.schema import tool_name
from eskit.changes import journal
from eskit.changes.plan import Call, Risk
from eskit.cli.framework.commands import all_commands
from eskit.registry.command_lines import command_line
from eskit.registry.finding import all_operations
from tests.conftest import HOSTS
from tests.support import mcp_client as mcp
from tests.support.fake_model import call, say
from tests.support.invocations import all_invocations, each
from tests.support.proxy import Proxy
from tests.support.stage import staged

OPERATIONS = {name: operation for name, operation in all_operations().items() if operation.is_tool}
CHANGES = [name for name, operation in OPERATIONS.items() if operation.risk is not Risk.READ]
FROM_HISTORY = ["undo", "resume"]  # they need an earlier change on the host
ALLOW_ALL = f"allow = {json.dumps(list(OPERATIONS))}\n"
DELETE = Call("index delete", {"names": ["logs-*"]})

sweep = pytest.mark.parametrize("name", CHANGES)


def example(name):
    return call_of(name, shlex.split(OPERATIONS[name].example)[1:])


def call_of(name, words):
    """The words begin with the command's name."""
    arguments = words[len(name.split()) :]
    given = all_commands()[name].build().make_context(name, arguments).params
    offered = (p for p in OPERATIONS[name].parameters if not p.local_file)
    values = {p.name: given[p.name] for p in offered if given.get(p.name) not in (None, (), p.default)}
    return Call(name, json.loads(json.dumps(values)))


class FrontEnd:
    """Asks for a change. `person()` gives what is typed at a confirmation; None is nobody at a terminal."""

    def __init__(self, kind, cli, terminal, model):
        self.name, _, self.protocol = kind.partition(" ")
        self.cli, self.terminal, self.model = cli, terminal, model
        self.asked = False

    def change(self, change, host, person=None, **extra):
        """Gives what came back, as one line."""
        tool, arguments = tool_name(change.operation), change.arguments | {"host": host} | extra
        self.model.script(call(tool, **arguments), say("Over."))

        def answer():
            self.asked = True
            return person() if person else "n"

        if self.name == "mcp":
            text = (
                mcp.talk(
                    mcp.in_process(),
                    self.protocol,
                    lambda client: client.call_tool(tool, arguments),
                    lambda form: mcp.typing(answer()),
                )
                .content[0]
                .text
            )
        elif self.name == "python":
            api.ask("Do it.", approve=lambda proposal: proposal.is_confirmed_by(answer()))
            text = ""
        else:
            words = shlex.split(command_line(change, host))[1:] if self.name == "cli" else ["ai", "Do it."]
            text = self._at_terminal(words, answer) if person else self._in_a_script(words)
        results = self.model.results() if self.model.requests else []
        return " ".join(" ".join([text, *(result["content"] for result in results)]).split())

    def _in_a_script(self, words):
        result = self.cli(*words)
        self.asked = "Steps:" in result.err and result.code in (3, 6)
        return result.err

    def _at_terminal(self, words, answer):
        session = self.terminal(*words)
        session.expect("to confirm")
        session.sendline(answer())
        session.finish()
        return session.text


@pytest.fixture(params=["cli", "ai", *(f"mcp {protocol}" for protocol in mcp.PROTOCOLS), "python"])
def front_end(request, cli, terminal, model):
    return FrontEnd(request.param, cli, terminal, model)


class TestEveryChange:
    @pytest.fixture
    def watched(self, server, configure, model):
        with Proxy(server.url) as proxy:
            configure(HOSTS.format(url=proxy.url) + model.config + ALLOW_ALL)
            yield proxy

    @pytest.mark.parametrize("name", [name for name in CHANGES if name not in FROM_HISTORY])
    def test_a_protected_host_gets_no_request(self, watched, front_end, name):
        text = front_end.change(example(name), "prod")

        assert "Host prod is protected" in text and not front_end.asked and watched.requests == []

    @each(FROM_HISTORY)
    def test_a_host_protected_since_the_change_gets_no_request(
        self, server, front_end, name, cli, model, configure
    ):
        def ask(*words):
            configure(f'default_host = "test"\n[hosts.test]\nurl = "{stage.url}"\n{model.config}{ALLOW_ALL}')
            return front_end.change(example(name), "test")

        with staged(server, "front ends") as stage, stage.playing(name, cli, model, configure) as run:
            text = run(through=ask)

            assert "Host test is protected" in text and not front_end.asked and stage.requests == []

    @each([name for name in CHANGES if name in all_invocations()])
    def test_nothing_is_written_without_agreement(self, server, front_end, name, cli, model, configure):
        def ask(*words):
            return front_end.change(call_of(name, [word for word in words if word != "--yes"]), "test")

        with staged(server, "front ends") as stage, stage.playing(name, cli, model, configure) as run:
            text = run(through=ask, more=ALLOW_ALL)

            assert stage.writes == [] and stage.requests
            assert front_end.asked, text

    @sweep
    @pytest.mark.parametrize("front_end", ["ai", "mcp 2026-07-28", "python"], indirect=True)
    def test_no_tool_takes_yes_or_force(self, watched, front_end, name):
        text = front_end.change(example(name), "test", yes=True, force=True)

        assert "yes (Extra inputs" in text and "force (Extra inputs" in text and watched.requests == []


@pytest.fixture
def logs(live, hosts, model):
    hosts(model.config)
    for name in ("logs-1", "logs-2"):
        live.create_index(name, docs=2)


def test_an_agreed_change_is_sent_once_and_the_history_names_the_front_end(logs, live, proxy, front_end):
    front_end.change(DELETE, "test", lambda: "2")

    (entry,) = journal.entries()
    assert (entry.intent.origin.front_end, entry.receipt.status) == (front_end.name, "done")
    assert len(proxy.writes) == 1 and "logs-1" not in live.index_names()


def test_y_does_not_confirm_a_destructive_change(logs, proxy, front_end):
    front_end.change(DELETE, "test", lambda: "y")

    assert front_end.asked and proxy.writes == []


def test_a_plan_that_changed_after_it_was_shown_is_not_sent(logs, live, proxy, front_end):
    def person():
        live.request("DELETE", "/logs-1")
        live.create_index("logs-1")
        return "2"

    assert "targets changed" in front_end.change(DELETE, "test", person) and proxy.writes == []
