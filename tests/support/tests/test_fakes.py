"""The harness itself: a lenient fake would let other tests pass for nothing."""

import anthropic
import pytest
import urllib3

from tests.support.engine import Server
from tests.support.fake_model import (
    API_KEY,
    breaks,
    call,
    cut_off,
    ends_early,
    http_error,
    say,
    stream_error,
    think,
)

QUESTION = {"role": "user", "content": "Which indices are there?"}
TOOL = {"name": "index_list", "input_schema": {"type": "object"}}


def send(model, **request):
    request = {"model": "fake", "max_tokens": 100, "messages": [QUESTION], "tools": [TOOL], **request}
    client = anthropic.Anthropic(base_url=model.url, api_key=API_KEY, max_retries=0)
    with client, client.messages.stream(**request) as stream:
        return stream.get_final_message()


@pytest.fixture
def follow_up(model):
    """A valid second request, which answers two calls."""
    model.script(think("Look.") + say("Looking.") + call("index_list") + call("index_list"), say("Done."))
    first = send(model)
    results = [{"type": "tool_result", "tool_use_id": use.id, "content": "[]"} for use in first.content[2:]]
    turn = {"role": "assistant", "content": [block.to_dict(exclude_none=True) for block in first.content]}
    return {"messages": [dict(QUESTION), turn, {"role": "user", "content": results}]}


def blocks(request, n):
    return request["messages"][n]["content"]


def test_the_model_accepts_a_valid_conversation(model, follow_up):
    assert send(model, **follow_up).content[0].text == "Done."
    assert len(model.results()) == 2


@pytest.mark.parametrize(
    ("complaint", "spoil"),
    [
        ("needs one tool_result", lambda r: blocks(r, 2).pop()),
        ("without a tool_use", lambda r: blocks(r, 2)[0].update(tool_use_id="other")),
        ("must come first", lambda r: blocks(r, 2).insert(0, {"type": "text", "text": "Here."})),
        ("empty text", lambda r: blocks(r, 2).append({"type": "text", "text": ""})),
        ("is_error needs content", lambda r: blocks(r, 2)[0].update(is_error=True, content="")),
        ("bad tool name", lambda r: r.update(tools=[{**TOOL, "name": "index list"}])),
        ("temperature", lambda r: r.update(extra_body={"temperature": 0})),
        ("forced", lambda r: r.update(tool_choice={"type": "any"})),
        ("prefill", lambda r: r["messages"].append({"role": "assistant", "content": "So"})),
        ("messages changed", lambda r: r["messages"][0].update(content="Something else")),
        ("system changed", lambda r: r.update(system="Be brief.")),
        ("tools changed", lambda r: r.update(tools=[{**TOOL, "description": "New."}])),
        ("turn was edited", lambda r: blocks(r, 1)[1].update(text="Other words.")),
        ("thinking blocks", lambda r: blocks(r, 1).pop(0)),
        ("thinking blocks", lambda r: blocks(r, 1)[0].update(thinking="Altered.")),
    ],
)
def test_the_model_rejects(model, follow_up, complaint, spoil):
    spoil(follow_up)
    with pytest.raises(anthropic.BadRequestError, match=complaint):
        send(model, **follow_up)
    assert model.problems.pop()


def test_the_model_fails_in_the_ways_of_the_hosted_one(model):
    model.script(
        http_error(529),
        say("So") + stream_error(),
        say("So") + breaks(),
        say("So") + ends_early(),
        cut_off(call("index_delete", names=["logs-*"], exclude="logs-prod")),
    )
    for error in (anthropic.OverloadedError, anthropic.APIStatusError, anthropic.APIConnectionError):
        with pytest.raises(error):
            send(model)
    assert send(model).stop_reason is None
    assert send(model).content[0].input == {"names": ["logs-*"]}


def test_the_proxy_loses_a_reply_after_the_write_took_effect(live, proxy):
    through = Server(proxy.url, live.repo_root)
    proxy.fault("drop", method="PUT", after=1, times=1, forward=True)
    proxy.fault(429, path="^/c$")
    through.create_index("a")
    with pytest.raises(urllib3.exceptions.ProtocolError):
        through.create_index("b")
    assert through.status("PUT", "/c") == 429
    assert through.request("POST", "/a/_count")["count"] == 0
    assert through.index_names() == ["a", "b"]
    assert [write.path for write in proxy.writes] == ["/a", "/b", "/c"]
