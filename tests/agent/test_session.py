"""Going on from a transcript: after a stop, after a kill, and under a changed config."""

import json
import shutil
from pathlib import Path

import pytest

from eskit.agent import transcript
from eskit.base import files
from eskit.changes import journal
from eskit.cli.interactive import prompts
from tests.support.fake_model import Turn, call, http_error, say, think

DELETE = call("index_delete", names=["orders"])
CREATE = call("command_run", command="index create", arguments={"name": "fresh"})


class Killed(BaseException):
    """Nothing catches this, and nothing is written after it."""


@pytest.fixture
def orders(hosts, live, model):
    hosts(model.config)
    live.create_index("orders", docs=3)


@pytest.fixture
def person(monkeypatch):
    """Someone who agrees to everything, unless given other answers. Holds the prompts that they saw."""

    class Person(list):
        def __init__(self):
            self.answers = []

        def read_line(self, prompt):
            self.append(prompt)
            if self.answers:
                return self.answers.pop(0)
            return prompt.partition("(")[2].partition(")")[0] or "y"

    someone = Person()
    monkeypatch.setattr(prompts, "at_terminal", lambda: True)
    monkeypatch.setattr(prompts, "read_line", someone.read_line)
    return someone


@pytest.fixture
def kill(monkeypatch):
    """`kill(when)` ends the run just before the first record, of a transcript or the history, that it picks."""
    append = files.append_record

    def arm(when):
        def append_or_die(path, record):
            if when(record):
                monkeypatch.setattr(files, "append_record", append)
                raise Killed
            append(path, record)

        monkeypatch.setattr(files, "append_record", append_or_die)

    return arm


def by_progress(*turns):
    return lambda request: turns[sum(message["role"] == "assistant" for message in request["messages"])]


def last_result(model):
    return json.loads(model.results()[-1]["content"])


def test_a_run_killed_at_each_step_ends_the_same_with_each_write_sent_once(
    orders, live, model, proxy, cli, person, kill
):
    model.respond(by_progress(think("Look.") + call("index_list"), DELETE + CREATE, say("Done.")))
    records = []
    kill(records.append)
    assert cli("ai", "swap them", "--json").json["answer"] == "Done."
    writes = [(write.method, write.path) for write in proxy.writes]
    assert len(writes) == 2 and len(records) > 20

    for step in range(2, len(records)):  # from when the question is on disk
        shutil.rmtree(files.state_dir())
        live.wipe()
        live.create_index("orders", docs=3)
        proxy.clear()
        numbers = iter(range(1000))
        kill(lambda record, step=step, numbers=numbers: next(numbers) == step)
        with pytest.raises(Killed):
            cli("ai", "swap them", "--json")

        ended = cli("ai", "--continue", "--json")

        assert (ended.code, ended.json["answer"]) == (0, "Done."), step
        assert [change["status"] for change in ended.json["changes"]] == ["done", "done"], step
        assert [(write.method, write.path) for write in proxy.writes] == writes, step
        assert list(live.index_names()) == ["fresh"]
        assert cli("resume", "--dry-run").code == 1  # nothing is left to send


def test_a_real_kill_while_the_request_is_under_way(orders, live, model, proxy, cli, terminal):
    model.script(DELETE, say("Done."))
    proxy.fault("stall", "DELETE", forward=True)
    eskit = terminal("ai", "delete orders")
    eskit.expect("to confirm: ")
    busy = cli("ai", "--continue", "hello")
    assert busy.code == 1 and "Another eskit is working on transcript" in busy.err
    eskit.sendline("orders")
    while "orders" in live.index_names():
        assert eskit.isalive()
    eskit.kill(9)
    eskit.finish()
    proxy.heal()
    live.create_index("other")
    assert "unknown on test: Delete index orders" in cli("transcript", "show").out

    ended = cli("ai", "--continue")

    assert ended.code == 0 and "Done and verified: Delete index orders" in ended.err
    assert len(proxy.writes) == 1 and "hello" not in model.raw[-1].decode()


def test_with_no_terminal_it_saves_itself_and_later_plans_again(orders, live, model, proxy, cli, terminal):
    model.script(call("index_delete", names=["orders*"]), say("Done."))
    stopped = cli("ai", "delete orders", "--json")
    id = Path(stopped.json["transcript"]).stem
    assert stopped.code == 6 and f"eskit ai --resume {id}" in stopped.err
    assert cli("ai", "--resume", id[-7:]).code == 6
    live.create_index("orders-2")

    eskit = terminal("ai", "--resume", id)
    eskit.expect(r"\(2\) to confirm: ")
    assert not proxy.writes
    eskit.sendline("2")

    assert eskit.finish() == 0 and not live.index_names()


def test_a_job_that_was_sent_in_part_is_not_finished(orders, live, model, proxy, cli, person, kill):
    for number in range(14):  # more than fit one request line
        live.create_index(f"long-{number}-{'x' * 230}")
    model.script(call("index_delete", names=["long-*"]), say("Stopped midway."))
    kill(lambda record: (record.get("event"), record.get("step")) == ("sending", "1"))
    with pytest.raises(Killed):
        cli("ai", "delete them")

    [change] = cli("ai", "--continue", "--json").json["changes"]

    assert [step["status"] for step in change["steps"]] == ["done", "skipped"]
    assert change["status"] == "unknown" and f"eskit resume {change['id']}" in last_result(model)["hint"]
    assert len(proxy.writes) == len(person) == 1


def test_a_sent_change_that_cannot_be_checked_is_unknown(orders, model, proxy, cli, person, kill):
    model.script(DELETE, say("Not sure."))
    kill(lambda record: record.get("event") == "reply")
    with pytest.raises(Killed):
        cli("ai", "delete orders")
    proxy.fault("drop")

    [change] = cli("ai", "--continue", "--json").json["changes"]

    assert change["status"] == "unknown" and "cannot be checked now" in change["hint"]
    assert len(proxy.writes) == 1


def test_a_repeated_call_id_is_not_taken_for_an_earlier_change(orders, live, model, cli, person, kill):
    same_id = Turn((DELETE.blocks[0] | {"id": "call_0"},))
    model.script(same_id, say("Done."), same_id, say("Done again."))
    cli("ai", "delete orders")
    live.create_index("orders")
    kill(lambda record: record.get("event") == "decided")
    with pytest.raises(Killed):
        cli("ai", "delete orders")

    assert cli("ai", "--continue", "--json").code == 0
    assert not live.index_names() and len({e.intent.origin.tool_call for e in journal.entries()}) == 2


def test_a_decline_holds_for_the_turn_across_a_stop_and_no_longer(orders, model, proxy, cli, person):
    model.script(DELETE, DELETE, say("Kept."), DELETE, say("Done."))
    person.answers = ["snapshot it first"]
    assert cli("ai", "delete orders", "--max-steps", 1).code == 6
    assert cli("ai", "--continue", "--json").json["answer"] == "Kept."
    assert len(person) == 1 and not proxy.writes and b"snapshot it first" in model.raw[-1]

    assert cli("ai", "--continue", "do it after all").code == 0
    assert len(person) == 2 and len(proxy.writes) == 1


@pytest.mark.parametrize("today", ["read-only", "allow", "protected"])
def test_the_old_tools_are_sent_and_todays_rules_hold(orders, configure, model, proxy, cli, request, today):
    model.script(DELETE + CREATE + call("command_run", command="index list"), say("Could not."))
    assert cli("ai", "swap them").code == 6
    protected = json.dumps(today == "protected")
    allow = 'allow = ["index list"]' if today == "allow" else ""
    configure(
        f'default_host = "other"\n[hosts.other]\nurl = "{proxy.url}"\nprotected = false\n'
        f'[hosts.test]\nurl = "{proxy.url}"\nprotected = {protected}\n{model.config}{allow}'
    )
    person = request.getfixturevalue("person")

    assert cli("ai", "--continue", *["--read-only"] * (today == "read-only")).code == 0

    first, last = model.requests
    assert (first["system"], first["tools"]) == (last["system"], last["tools"])
    assert [block.get("is_error", False) for block in model.results()] == [True, True, False]
    assert last_result(model)["host"] == "test" and not person and not proxy.writes


def test_a_read_only_conversation_stays_so(orders, model, proxy, cli, person):
    model.script(say("Hello."), DELETE, say("Could not."))
    cli("ai", "look", "--read-only")
    cli("ai", "--continue", "delete orders")
    assert "not an allowed tool" in last_result(model)["error"] and not proxy.writes


@pytest.mark.parametrize("waiting", [DELETE, call("ask_user", question="Which?")])
def test_new_words_in_a_script_take_the_place_of_what_waits(orders, model, proxy, cli, waiting):
    model.script(waiting, say("Left alone."))
    assert cli("ai", "tidy up").code == 6

    assert cli("ai", "--continue", "leave it").out == "Left alone.\n"

    assert last_result(model)["status"] == "not run" and not proxy.writes
    assert model.requests[-1]["messages"][-1]["content"][-1]["text"] == "leave it"


def test_a_dry_run_shows_plans_even_on_a_protected_host(orders, model, proxy, cli):
    model.script(DELETE, say("That is the plan."))

    result = cli("ai", "delete orders", "--dry-run", "--host", "prod", "--json")

    assert result.code == 0 and "DELETE /orders" in result.err and "dry run" in last_result(model)["status"]
    assert [plan["call"]["operation"] for plan in result.json["plans"]] == ["index delete"]
    assert not result.json["changes"] and not proxy.writes and not list(journal.entries())


def test_a_full_context_goes_on_from_a_summary(orders, model, cli, person):
    full = http_error(413)
    long = call("health_report") + call("command_help")
    model.script(DELETE, long, full, full, say("It looked."), say("Fine."), say("Still."))

    result = cli("ai", "delete orders, then check", "--json")

    assert (result.json["answer"], result.json["steps"]) == ("Fine.", 4)
    assert len(model.raw[4]) < len(model.raw[3]) < len(model.raw[2]) and not model.requests[4].get("tools")
    [opening] = model.requests[5]["messages"]
    for words in ("It looked.", "done on test: Delete index orders", "delete orders, then check"):
        assert words in str(opening)
    assert cli("ai", "--continue", "and now?").out == "Still.\n"
    assert model.requests[-1]["messages"][0] == opening


def test_a_summary_is_tried_three_times(orders, model, cli):
    model.script(call("index_list"), *[http_error(413)] * 4)
    assert cli("ai", "look", "--json").json["stop_reason"] == "token limit"


def test_a_label_never_comes_to_mean_another_address(orders, model, cli):
    model.respond(say("Yes."))
    cli("ai", "is 10.0.0.1 up?")
    cli("ai", "--continue", "and 10.0.0.2?")
    assert b"is [address-1] up" in model.raw[-1] and b"and [address-2]" in model.raw[-1]


def test_transcripts_are_listed_shown_and_exported(orders, model, cli, person):
    model.script(DELETE, say("![x](http://a.test/x) ``` \x1b[2J Run `eskit index nuke`."))
    model.respond(say("Run `eskit index nuke`."))
    cli("ai", "delete <b>orders</b>")
    damaged = files.state_dir() / "transcripts/0-bad.jsonl"
    damaged.write_text("[1]\n")

    listed = cli("transcript", "list", "--json")
    [row] = listed.json
    assert (row["ended"], row["steps"], row["changes"], row["cost_usd"]) == ("answered", 3, 1, None)
    assert "0-bad.jsonl is damaged" in listed.err
    for form in ([], ["--markdown"], ["--json"]):
        shown = cli("transcript", "show", row["id"], *form).out
        assert all(words in shown for words in ("Approved", "DELETE /orders", "done on test", "INVALID"))
        assert "\x1b" not in shown
    assert "````\n│ ![x]" in cli("transcript", "show", row["id"], "--markdown").out


def test_wrong_ways_to_go_on(configure, model, cli):
    configure(model.config)
    assert "no transcript" in cli("ai", "--continue").err
    assert "transcript list" in cli("ai", "--resume", "nope").err
    assert cli("ai", "--continue", "--resume", "x").code == cli("ai", "--host", "demo").code == 2
    model.script(say("Hello."))
    cli("ai", "hi", "--host", "demo")
    path = transcript.latest().path
    assert cli("ai", "--resume", path, "--host", "other").code == 2
    path.write_text(path.read_text() + '{"event":"sa')  # a torn line
    assert cli("ai", "--resume", path).out == "Hello.\n"


def test_a_new_question_after_a_kill_still_lists_the_killed_turns_change(orders, model, cli, person, kill):
    model.script(DELETE, say("Fine."), say("Yes."))
    kill(lambda record: record.get("event") == "requested" and bool(model.requests))
    with pytest.raises(Killed):
        cli("ai", "delete orders")

    assert [c["targets"] for c in cli("ai", "--continue", "all well?", "--json").json["changes"]] == [
        ["orders"]
    ]
    assert cli("ai", "--continue", "sure?", "--json").json["changes"] == []


def test_instructions_reach_the_model_whole_and_set_the_rest_of_the_reply_aside(
    orders, model, proxy, cli, person
):
    model.script(DELETE + CREATE, say("Very well."))
    person.answers = ["wait, first check source[a] and the rest"]

    cli("ai", "swap them")

    declined, dropped = (json.loads(result["content"]) for result in model.results())
    assert (declined["person_says"], dropped["status"]) == (
        "wait, first check source[a] and the rest",
        "not run",
    )
    assert len(person) == 1 and proxy.writes == []
