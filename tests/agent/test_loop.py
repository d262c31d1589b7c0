"""Every way in which a run ends, with the real SDK and the strict fake model."""

import json
from pathlib import Path

import pytest

from eskit.agent import loop
from eskit.agent.conversation import Conversation
from eskit.agent.events import Said
from eskit.agent.limits import Limits
from eskit.agent.model import Reply
from eskit.agent.tools.toolbox import Person, Toolbox
from eskit.base import files
from eskit.config import Ai, Config
from tests.support import fake_model as fake
from tests.support.fake_model import call, say, think


@pytest.fixture
def ask(cli, configure, model, monkeypatch):
    monkeypatch.setattr(loop, "RETRY_PAUSES", (0.001,) * 3)
    configure(model.config)
    return lambda *options: cli("ai", "health report for host demo", "--host", "demo", *options)


def ending(result):
    return result.code, result.json["stop_reason"]


def test_the_main_job(ask, model):
    model.script(think("Look.") + call("health_report") + call("index_list", limit=1), say("Yellow."))
    result = ask()
    assert (result.code, result.out) == (0, "Yellow.\n")
    assert "> health_report" in result.err and "Nothing was changed." in result.err
    report, listed = (json.loads(block["content"]) for block in model.results())
    assert report["totals"]["findings"] == len(report["result"]["findings"]) > 0
    assert listed["totals"]["by_health"]["yellow"] == 31
    assert all(request["cache_control"] for request in model.requests)


def test_the_transcript_is_written_as_things_happen(ask, model):
    def look(request):
        [path] = (files.state_dir() / "transcripts").iterdir()
        return say(" ".join(record["event"] for record in files.read_records(path)))

    model.script(think("Look.") + think(redacted=True) + say("Looking.") + call("index_list"), look)
    result = ask("--json").json
    assert result["answer"] == "started said requested replied called returned requested"
    path = Path(result["transcript"])
    first, *_, last = files.read_records(path)
    assert (first["version"], last["reason"], result["steps"]) == (1, "answered", 2)
    assert (first["system"], first["tools"]) == fake.prompt_of(model.requests[0])
    assert path.stat().st_mode & 0o777 == 0o600
    assert fake.API_KEY not in path.read_text()


@pytest.mark.parametrize(
    ("option", "value", "reason"), [("--max-steps", 1, "step limit"), ("--max-tokens", 10, "token limit")]
)
def test_a_limit_stops_the_next_request_and_shows_what_was_found(ask, model, option, value, reason):
    model.script(say("Looking.") + call("index_list"))
    result = ask(option, value)
    assert result.code == 6
    assert f"Stopped ({reason})" in result.err and option in result.err
    assert "Looking." in result.out and "67 indices" in result.out


def test_the_time_limit(ask, model):
    model.respond(call("index_list"))
    assert ending(ask("--json", "--max-time", "0.001ms")) == (6, "time limit")


def test_the_cost_limit_needs_a_price(ask, model, configure, monkeypatch):
    assert ask("--max-cost", 1).code == 2
    configure("")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", fake.API_KEY)
    usage = {"input_tokens": 100_000, "output_tokens": 10_000, "cache_read_input_tokens": 500_000}
    model.script(call("index_list").but(usage=usage))
    result = ask("--json", "--max-cost", 0.3)
    assert ending(result) == (6, "cost limit")
    assert result.json["usage"]["cost_usd"] == pytest.approx(0.2 + 0.1 + 0.1)


def test_a_model_that_repeats_itself_is_warned_and_then_stopped(ask, model):
    model.respond(call("index_list", limit=1))
    assert ending(ask("--json")) == (6, "repeating")
    assert [b"three times" in raw for raw in model.raw] == [False, False, False, True]


def test_a_cut_off_call_never_runs(ask, model):
    model.respond(fake.cut_off(call("index_list", names=["logs-*"], exclude=["logs-prod"])))
    result = ask("--json")
    assert ending(result) == (6, "cut off")
    assert "> index_list" not in result.err
    assert [request["max_tokens"] for request in model.requests] == [16_000, 32_000]


@pytest.mark.parametrize(
    ("turn", "reason", "words"),
    [
        (say("Half", stop_reason="max_tokens"), "cut off", "one reply"),
        (say("Half", stop_reason="model_context_window_exceeded"), "cut off", "context"),
        (say("Half", stop_reason="server_timeout"), "cut off", "time"),
        (say("Half", stop_reason="something_new"), "cut off", "something_new"),
        (call("index_list").but(stop_reason="end_turn"), "cut off", "None of its calls ran"),
        (fake.Turn((), "refusal", {"type": "refusal", "category": "cyber"}), "refused", "cyber"),
        (fake.Turn(), "error", "without an answer"),
        (call("ask_user", question="Which one?"), "needs a person", "Which one?"),
        (fake.http_error(413), "token limit", "context"),
        (fake.http_error(400, "Bad schema"), "error", "Bad schema"),
    ],
)
def test_stops_without_an_answer(ask, model, turn, reason, words):
    model.script(turn)
    result = ask("--json")
    assert ending(result) == (6, reason)
    assert words in result.json["message"]


@pytest.mark.parametrize(
    "fault",
    [
        fake.http_error(429),
        fake.http_error(529),
        say("Half") + fake.stream_error(),
        call("index_list") + fake.ends_early(),
        say("Half") + fake.breaks(),
        say("Half", stop_reason="schema_enforcement_failed"),
    ],
)
@pytest.mark.slow
def test_passing_faults_are_retried_three_times(ask, model, fault):
    model.script(fault, fault, fault, say("Done."))
    assert ask().out == "Done.\n"
    model.script(fault, fault, fault, fault)
    result = ask("--json")
    assert ending(result) == (4, "error")
    assert "> index_list" not in result.err


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (fake.http_error(401, f"Bad key {fake.API_KEY}"), 4),
        (fake.http_error(402), 4),
        (fake.http_error(403), 4),
        (fake.http_error(404), 2),
        (fake.http_error(429, retry_after=86_400), 4),
        (fake.login_page(), 4),
    ],
)
def test_lasting_faults_are_not_retried(ask, model, fault, code):
    model.script(fault)
    result = ask("--json")
    assert ending(result) == (code, "error")
    assert fake.API_KEY not in result.out + result.err


def test_a_paused_turn_is_sent_back_unchanged():
    paused = [{"type": "text", "text": "Half"}]

    class Pausing:
        def reply(self, system, tools, messages, max_tokens, watch):
            if messages[-1] == {"role": "assistant", "content": paused}:
                return Reply([{"type": "text", "text": "Done."}], "end_turn")
            return Reply(paused, "pause_turn")

    conversation = Conversation("", [])
    conversation.apply(Said("Go."))
    outcome = loop.run(conversation, Pausing(), Toolbox(Config(), Person(None), "demo"), Limits(3, 9), id)
    assert (outcome.answer, outcome.steps) == ("Done.", 2)


def test_wrong_calls_go_back_as_errors(ask, model):
    model.script(call("shell", line="ls") + call("index_list", force=True), say("Sorry."))
    assert ask().code == 0
    assert [block["is_error"] for block in model.results()] == [True, True]


def test_with_no_key_it_says_how_to_go_on(cli):
    result = cli("ai", "hello", "--host", "demo")
    assert result.code == 2
    assert all(word in result.err for word in ("ANTHROPIC_API_KEY", "base_url", "eskit health report"))


def test_the_variables_key_goes_to_a_base_url_only_when_the_config_says(ask, model, configure, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-the-variable")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: key-of-the-gateway")
    model.respond(say("Done."))
    for line in ("", 'api_key = { env = "ANTHROPIC_API_KEY" }'):
        configure(f'[ai]\nbase_url = "{model.url}"\n{line}')
        assert ask().code == 0
    assert "key-of" not in str(model.headers[0])
    assert model.headers[1]["Authorization"] == "Bearer key-of-the-variable"


def test_the_default_model_is_one_that_the_sdk_lists():
    from anthropic.types import Model

    assert f"'{Ai().model}'" in str(Model)
