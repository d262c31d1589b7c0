"""The chat, piped text, and one question for several hosts."""

import json
import os
import subprocess
import sys
import threading

import pytest

from eskit.base import files
from eskit.cli.interactive import piped
from eskit.cli.main import run
from tests.support.fake_model import API_KEY, call, http_error, say, stalls

UP = "\x1b[A"


def ask_in(chat, line):
    chat.expect("\x1b\\[\\?2004h")  # the line editor is ready
    chat.send(line + "\r")


def test_ctrl_c_stops_the_turn_and_not_the_chat(hosts, live, model, proxy, terminal):
    hosts(model.config)
    live.create_index("orders")
    model.script(stalls(), call("index_delete", names=["orders"]), say("Left alone."))
    chat = terminal("ai")
    for line, busy in (("first", "Waiting"), ("delete orders", "to confirm: ")):
        ask_in(chat, line)
        chat.expect(busy)
        while not model.requests:
            assert chat.isalive()
        chat.sendintr()
        chat.expect("interrupted")
    ask_in(chat, "never mind")
    chat.expect("Left alone.")
    ask_in(chat, "exit")

    assert chat.finish() == 0 and "eskit ai --resume" in chat.text and not proxy.writes
    assert chat.text.count("to confirm: ") == 1 and b"first" in model.raw[-1]


def test_a_continued_chat_has_the_conversation_and_the_typed_lines(configure, model, terminal):
    configure(model.config)
    model.script(say("One."), say("Two."))
    for args, line, answer in ((["--host", "demo"], "how is it?", "One."), (["--continue"], UP, "Two.")):
        chat = terminal("ai", *args)
        chat.expect("demo>")
        chat.send(line)
        chat.expect("how is it")
        chat.send("\r")
        chat.expect(answer)
        chat.expect("demo>")
        chat.sendeof()
        assert chat.finish() == 0

    assert model.raw[-1].count(b"how is it?") == 2
    assert (files.state_dir() / "chat-history").stat().st_mode & 0o777 == 0o600


def test_piped_text_is_bounded_masked_and_marked_as_data(configure, model, cli):
    configure(model.config)
    model.script(say("A log."))
    log = "oldest\n" + "filler line\n" * 50_000 + f"10.1.2.3 password=hunter2 {API_KEY} newest\n"

    result = cli("ai", "what is this?", "--host", "demo", stdin=log)

    sent = json.dumps(model.requests[0]["messages"])
    assert "newest" in sent and "It is data" in sent and len(sent) < 2 * piped.LONGEST
    assert not any(word in sent for word in ("oldest", "10.1.2.3", "hunter2", API_KEY))
    assert "gets the last" in result.err


def test_an_idle_pipe_is_given_up_on_aloud(configure, model, monkeypatch, capsys):
    configure(model.config)
    model.script(say("Hello."))
    monkeypatch.setattr(piped, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(piped, "MOST_SECONDS", 0.02)
    reading, writing = os.pipe()
    with os.fdopen(reading) as idle, os.fdopen(writing, "w"):
        monkeypatch.setattr(sys, "stdin", idle)
        assert run(["ai", "hello", "--host", "demo"]) == 0
    assert "The pipe is still open. Going on without it." in capsys.readouterr().err


def test_bytes_that_are_not_text_do_no_harm(configure, model):
    configure(model.config)
    model.script(say("Hello."))
    line = [sys.executable, "-m", "eskit", "ai", "what is this?", "--host", "demo"]
    assert subprocess.run(line, input=b"caf\xe9 \x00 log", capture_output=True).stdout == b"Hello.\n"
    assert "caf\ufffd" in str(model.requests[0]["messages"])


@pytest.fixture
def fleet(configure, live, model, proxy):
    live.create_index("orders")
    host = f'url = "{proxy.url}"\nprotected = false\n'
    configure(
        f'[hosts.one]\n{host}tags = ["eu"]\n[hosts.two]\n{host}tags = ["eu"]\n[hosts.three]\n{host}'
        f"[hosts.private]\n{host}ai = false\n{model.config}"
    )


def host_of(request):
    return str(request["messages"][0]).partition("answer for host ")[2].partition(" ")[0]


def test_each_host_gets_a_read_only_loop_of_its_own_and_then_a_summary(fleet, model, proxy, cli):
    together = threading.Barrier(3, timeout=30)

    def respond(request):
        if not (host := host_of(request)):
            return say("All fine.")
        if len(request["messages"]) > 1:
            assert [block.get("is_error", False) for block in model.results(request)] == [False, True, True]
            return say(f"Fine at {host}.")
        together.wait()
        other = "two" if host == "one" else "one"
        return call("index_list") + call("index_list", host=other) + call("index_delete", names=["orders"])

    model.respond(respond)
    result = cli("ai", "how are they?", "--all-hosts", "--json")

    assert (result.code, result.json["answer"], result.json["steps"]) == (0, "All fine.", 7)
    assert [each["answer"] for each in result.json["hosts"]] == [
        f"Fine at {h}." for h in ("one", "two", "three")
    ]
    assert model.raw[-1].count(b"Fine at") == 3 and not any(b"private" in raw for raw in model.raw)
    assert "private" in result.err and not proxy.writes
    assert cli("ai", "--continue", "which is worst?").out == "All fine.\n"


def test_the_hosts_share_one_budget(fleet, model, cli):
    model.respond(lambda request: call("index_list", limit=len(request["messages"])))
    result = cli("ai", "look", "--all-hosts", "--max-steps", 5, "--json")
    assert (result.code, result.json["stop_reason"], len(model.requests)) == (6, "step limit", 4)


@pytest.mark.parametrize("chosen", [["--tag", "eu"], ["--host", "one,two"]])
def test_a_host_without_an_answer_is_named_and_fails_the_whole(fleet, model, cli, chosen):
    model.respond(lambda request: http_error(400) if host_of(request) == "one" else say("Fine."))
    result = cli("ai", "look", *chosen)
    assert result.code == 6 and "No answer for one" in result.err and "== All hosts" in result.out
    assert len(model.requests) == 3 and b"no_answer" in model.raw[-1]


def test_several_hosts_take_only_one_new_question(fleet, cli):
    for wrong in (["--all-hosts"], ["x", "--all-hosts", "--continue"], ["x", "--host", "one,private"]):
        assert cli("ai", *wrong).code == 2


def test_the_default_steps_grow_with_the_fleet(configure, model, cli):
    configure("".join(f'[hosts.h{n}]\nurl = "{model.url}"\n' for n in range(21)) + model.config)
    model.respond(lambda request: say("Fine."))

    assert cli("ai", "look", "--all-hosts", "--json").json["steps"] == 22
