"""Thinking, effort and the cache marks."""

import json

import pytest

from eskit.agent.providers.request import request_body
from eskit.config import Ai
from tests.support.fake_model import call, http_error, say, think


@pytest.fixture
def ask(cli, configure, model):
    def run(keys, *options):
        configure(f"{model.config}{keys}")
        return cli("ai", "look", "--host", "demo", *options)

    return run


def test_nothing_is_sent_that_is_not_set_and_the_marks_fit_the_prompts_size(ask, model):
    model.script(say("Done."))

    assert ask("").code == 0
    [request] = model.requests
    assert not request.keys() & {"thinking", "output_config"}
    assert request["system"][-1]["cache_control"] and request["tools"][-1]["cache_control"]
    sent = json.dumps([request["system"], request["tools"]], separators=(",", ":"), ensure_ascii=False)
    assert len(sent.encode()) <= 14_000


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ('"adaptive"', {"type": "adaptive"}),
        ("true", {"type": "adaptive"}),
        ("false", {"type": "disabled"}),
        ("20_000", {"type": "enabled", "budget_tokens": 20_000}),
    ],
)
def test_thinking_is_asked_for_and_goes_back_whole(ask, model, written, sent):
    model.script(
        think("A long thought " * 5) + think() + think(redacted=True) + call("index_list"), say("Done.")
    )

    result = ask(f'model = "claude-haiku-4-5"\nthinking = {written}')

    assert result.code == 0 and [request["thinking"] for request in model.requests] == [sent, sent]
    returned = model.requests[1]["messages"][1]["content"]
    assert [block["type"] for block in returned] == ["thinking", "thinking", "redacted_thinking", "tool_use"]
    assert "thought" not in result.out + result.err


def test_the_flag_for_effort_wins_and_a_refusal_names_the_setting(ask, model):
    model.script(say("Done."), http_error(400, "Not for this model"))

    assert ask('effort = "low"').code == 0
    assert "thinking and effort" in ask('effort = "low"', "--effort", "max").err
    assert [request["output_config"]["effort"] for request in model.requests] == ["low", "max"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("thinking = 100", "1024"),
        ('thinking = "yes"', "adaptive"),
        ('effort = "huge"', "xhigh"),
        ("price = { input = 1 }", "price.output"),
        ("price = { input = -1, output = 1 }", "price.input"),
        ("price = { input = nan, output = 1 }", "price.input"),
        ("price = { input = 1, output = 1, cache_reads = 1 }", "mean cache_read?"),
        ("price = 3", "input"),
    ],
)
def test_a_wrong_setting_is_named(ask, keys, words):
    result = ask(keys)

    assert result.code == 2 and words in result.err


def test_marks_leave_the_conversation_as_it_was():
    tools, messages = [{"name": "a"}], [{"role": "user", "content": [{"type": "text", "text": "Go."}]}]

    body = request_body(Ai(provider="vertex", region="global", project="shop"), "Be.", tools, messages, 9)

    assert json.dumps(body).count("cache_control") == 3
    assert "cache_control" not in json.dumps([tools, messages])
