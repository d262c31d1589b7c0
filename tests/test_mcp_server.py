"""`eskit mcp`, with the SDK's real client, on both versions of the protocol."""

import json
import subprocess
import sys

import pytest
from mcp import types

from eskit.agent.tools.schema import tool_name
from eskit.changes.plan import Risk
from eskit.registry.finding import all_operations
from tests.support.mcp_client import PROTOCOLS, body, in_process, over_stdio, talk, typing

both = pytest.mark.parametrize("protocol", PROTOCOLS)
ADDING = {"index create", "index refresh", "repo verify", "snapshot create", "snapshot run-policy"}
DELETE = ("index_delete", {"names": ["orders"]})


@pytest.fixture
def orders(hosts, live):
    live.create_index("orders", docs=3)


def delete(client):
    return client.call_tool(*DELETE)


@both
def test_it_is_read_only_by_default(orders, proxy, protocol):
    async def scene(client):
        return (await client.list_tools()).tools, await client.call_tool("index_list"), await delete(client)

    tools, listed, deleted = talk(over_stdio(), protocol, scene, lambda form: typing("orders"))

    assert tools and all(tool.annotations.read_only_hint for tool in tools)
    assert [row["name"] for row in body(listed)["result"]] == ["orders"]
    assert deleted.is_error and proxy.writes == []


@both
def test_the_person_sees_the_plan_and_types_the_name(orders, live, proxy, protocol):
    def person(form):
        for shown in ("Host: test", "DELETE /orders", "Lost: 3 documents", "Type orders to confirm"):
            assert shown in form.message
        assert proxy.writes == []
        return typing("orders")

    result = talk(over_stdio("--allow-changes"), protocol, delete, person)

    assert (result.is_error, body(result)["status"]) == (False, "done")
    assert len(proxy.writes) == 1 and "orders" not in live.index_names()


def test_each_allowed_command_is_a_tool_with_its_mark(configure):
    configure('[hosts.a]\nurl = "http://127.0.0.1:9"\n[hosts.unseen]\nurl = "http://127.0.0.1:9"\nai = false')

    async def scene(client):
        return (await client.list_tools()).tools, client.instructions

    tools, instructions = talk(in_process(), "2025-11-25", scene)

    marks = {
        tool.name: (tool.annotations.read_only_hint, tool.annotations.destructive_hint) for tool in tools
    }
    assert marks == {
        tool_name(name): (operation.risk is Risk.READ, operation.risk is not Risk.READ and name not in ADDING)
        for name, operation in all_operations().items()
        if operation.agent
    }
    assert "a: protected" in instructions
    assert not any(word in f"{instructions} {tools}" for word in ("ask_user", "unseen"))


@both
@pytest.mark.parametrize(
    "answer",
    [
        typing("y"),
        typing(True),
        types.ElicitResult(action="accept"),
        types.ElicitResult(action="decline", content={"confirmation": "orders"}),
        types.ElicitResult(action="cancel"),
    ],
)
def test_nothing_but_the_name_confirms_a_delete(orders, proxy, protocol, answer):
    result = talk(in_process(), protocol, delete, lambda form: answer)

    assert result.is_error and body(result)["status"] == "declined" and proxy.writes == []


@both
def test_other_text_goes_to_the_model_and_y_confirms_a_lesser_change(orders, protocol):
    typed = ["close it instead", "y"]

    async def scene(client):
        return await delete(client), await client.call_tool("index_close", {"names": ["orders"]})

    declined, closed = talk(in_process(), protocol, scene, lambda form: typing(typed.pop(0)))

    assert (body(declined)["person_says"], body(closed)["status"]) == ("close it instead", "done")


@both
@pytest.mark.parametrize("links_only", [False, True])
def test_a_client_that_cannot_ask_is_refused(orders, proxy, protocol, links_only):
    links = types.ElicitationCapability(url=types.UrlElicitationCapability())
    able = {"person": lambda form: typing("orders"), "elicitation_capabilities": links} if links_only else {}

    result = talk(in_process(), protocol, delete, **able)

    assert result.is_error and "cannot ask" in body(result)["error"] and proxy.writes == []
    assert body(result)["hint"].endswith("eskit index delete orders --host test")


def test_a_client_that_fails_to_ask_is_refused(orders, proxy):
    result = talk(in_process(), "2025-11-25", delete, lambda form: types.ErrorData(code=-32603, message="No"))

    assert result.is_error and "failed to ask" in body(result)["error"] and proxy.writes == []


def test_an_answer_counts_once_and_only_for_the_plan_that_was_shown(orders, live, proxy):
    live.create_index("other")

    async def scene(client):
        def send(call, token=None, typed="orders"):
            answers = {"confirmation": typing(typed)}
            return client.session.call_tool(
                *call, input_responses=answers, request_state=token, allow_input_required=True
            )

        unasked = await send(DELETE)
        assert isinstance(unasked, types.InputRequiredResult)
        assert (await send(DELETE, "made up")).is_error
        assert (await send(("index_delete", {"names": ["other"]}), unasked.request_state)).is_error
        token = (await send(DELETE)).request_state
        assert body(await send(DELETE, token, "n"))["status"] == "declined"
        assert "used up" in body(await send(DELETE, token))["error"]

    talk(in_process(), "2026-07-28", scene, lambda form: None)

    assert proxy.writes == []


def test_stdout_holds_only_the_protocol_and_closing_stdin_ends_it():
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "health_report"}},
    ]
    command = [sys.executable, "-m", "eskit", "mcp", "--host", "demo", "--debug"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        replies = []
        for request in requests:
            print(json.dumps({"jsonrpc": "2.0", **request}), file=server.stdin, flush=True)
            replies += [json.loads(server.stdout.readline())] if "id" in request else []
        rest, _ = server.communicate(timeout=60)

    assert (server.returncode, rest) == (0, "")
    assert json.loads(replies[1]["result"]["content"][0]["text"])["result"]["findings"]


def test_ctrl_c_ends_it(terminal):
    server = terminal("mcp", "--host", "demo")
    server.expect("Serving MCP")
    server.sendintr()

    assert server.finish() == 130 and "Traceback" not in server.text


@both
def test_a_change_and_a_wait_report_progress(hosts, live, protocol):
    hosts('[ai]\nallow = ["index create", "health wait"]')
    changing, waiting = [], []

    def into(reports):
        async def note(progress, total, message):
            reports.append((progress, message))

        return note

    async def scene(client):
        created = await client.call_tool(
            "index_create", {"name": "orders", "replicas": 1}, progress_callback=into(changing)
        )
        await client.call_tool("health_wait", {"timeout": "3s"}, progress_callback=into(waiting))
        return created

    assert body(talk(in_process(), protocol, scene, lambda form: typing("y")))["status"] == "done"
    assert changing[0] == (1, "Create index orders")
    assert any("green" in message for _, message in waiting)
    assert [number for number, _ in waiting] == list(range(1, len(waiting) + 1))
