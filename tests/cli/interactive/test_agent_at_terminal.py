"""The agent and the person at the terminal, on a real server."""

import json

import pytest

from tests.support.fake_model import call, say, stalls

DELETE = call("index_delete", names=["orders"])


@pytest.fixture
def orders(hosts, live, model):
    hosts(model.config)
    live.create_index("orders", docs=3)


def test_a_delete_runs_once_the_name_is_typed(orders, live, model, proxy, terminal):
    model.script(DELETE, say("It is **gone**."))
    eskit = terminal("ai", "delete orders")
    eskit.expect("to confirm: ")
    assert not proxy.writes
    eskit.sendline("orders")
    assert eskit.finish() == 0
    assert "Done and verified: Delete index orders" in eskit.text and "**" not in eskit.text
    assert len(proxy.writes) == 1 and "orders" not in live.index_names()


def test_a_yes_to_the_model_confirms_nothing(orders, model, proxy, terminal):
    model.script(call("ask_user", question="Delete it?"), DELETE, *[say("I deleted it.")] * 2)
    eskit = terminal("ai", "delete orders")
    for prompt in ("Your answer: ", "to confirm: "):
        eskit.expect(prompt)
        eskit.sendline("yes")
    assert eskit.finish() == 0
    assert json.loads(model.results(model.requests[2])[0]["content"])["status"] == "declined"
    assert "Nothing was changed." in eskit.text.partition("UNVERIFIED")[2]
    assert not proxy.writes


def test_piped_input_confirms_nothing_and_there_is_no_yes(orders, model, proxy, cli):
    model.script(DELETE)
    result = cli("ai", "delete orders", "--json", stdin="orders\n")
    assert (result.code, result.json["stop_reason"], result.json["changes"]) == (6, "needs a person", [])
    assert "--yes" not in result.err
    assert cli("ai", "delete orders", "--yes").code == 2
    assert not proxy.writes


def test_the_model_never_sees_an_address(orders, live, model, proxy, cli):
    live.request("PUT", "/orders/_settings", {"index.routing.allocation.exclude._ip": "10.1.2.3"})
    model.script(call("index_show", name="orders") + call("health_report", host="prod"), say("Done."))
    assert cli("ai", f"look at {proxy.url}").code == 0
    sent = model.raw[-1].decode()
    assert "exclude._ip" in sent and "prod: protected" in sent
    assert "127.0.0.1" not in sent and "10.1.2.3" not in sent


def test_ctrl_c_ends_with_what_was_found(orders, model, terminal):
    model.script(call("index_list"), stalls())
    eskit = terminal("ai", "look")
    eskit.expect("1 index")
    eskit.expect("Waiting")
    eskit.sendintr()
    assert eskit.finish() == 130
    assert "Found so far" in eskit.text and "Stopped (interrupted)" in eskit.text


def test_the_models_text_cannot_drive_the_terminal(configure, model, terminal):
    configure(model.config)
    links = "[docs](http://a.test/x) <http://a.test/%1b]0;x%07>"
    model.script(say(f"\x1b[2J &#x202e; {links}\n\nType <name> [red]here"))
    eskit = terminal("ai", "look", "--host", "demo")
    assert eskit.finish() == 0
    assert not any(code in eskit.text for code in ("\x1b[2J", "\x1b]", "\u202e"))
    assert "http://a.test/x" in eskit.text and "<name> [red]here" in eskit.text
