"""Retries and the time limit, with the real SDK."""

import time
from email.utils import formatdate

import httpx2
import pytest

from eskit.agent import events, loop, transcript
from eskit.agent.providers import messages_api
from tests.support import fake_model as fake
from tests.support.fake_model import http_error, say


@pytest.fixture
def ask(cli, configure, model, monkeypatch):
    monkeypatch.setattr(loop, "RETRY_PAUSES", (0.001,) * 3)
    configure(model.config)
    return lambda *options: cli("ai", "look", "--host", "demo", "--json", *options)


@pytest.fixture
def slept(monkeypatch):
    """The waits of the SDK and the loop, which take no time."""
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    return waits


def told():
    return [event for _, event in transcript.latest().read().events if isinstance(event, events.Retrying)]


def test_the_server_says_whether_to_try_again(ask, model):
    model.script(http_error(400, x_should_retry="true"), say("Done."))
    assert ask().json["answer"] == "Done." and "HTTP 400" in told()[0].why

    model.script(http_error(529, x_should_retry="false"))
    assert (ask().code, len(model.requests), told()) == (4, 3, [])


def test_a_wait_is_given_in_milliseconds_or_as_a_date(ask, model, slept):
    def until(request):
        return http_error(429, retry_after=formatdate(time.time() + 50, usegmt=True))

    model.script(http_error(429, retry_after=9000, retry_after_ms=2500), until, say("Done."))

    result = ask()

    assert result.code == 0 and slept == [2.5, pytest.approx(45, abs=5)]
    assert [event.seconds for event in told()] == pytest.approx(slept, abs=2)


@pytest.mark.parametrize(
    "headers", [{"retry_after_ms": 61_000}, {"retry_after": "Fri, 01 Jan 2100 00:00:00 GMT"}]
)
def test_a_wait_of_over_a_minute_is_not_begun(ask, model, slept, headers):
    model.script(http_error(429, "Slow down", **headers))

    result = ask()

    assert (result.code, slept) == (4, [])
    assert "Slow down" in result.json["message"] and "asks for a wait of" in result.json["message"]


def test_all_kinds_of_fault_share_three_retries_with_jitter(ask, model, slept, monkeypatch):
    monkeypatch.setattr(loop, "RETRY_PAUSES", (0.5, 1.0, 2.0))
    unsaid = http_error(529, retry_after="soon")
    model.script(unsaid, say("Half") + fake.breaks(), unsaid, unsaid)

    assert (ask().code, len(model.requests), len(told())) == (4, 4, 3)
    assert all(0.75 * most <= wait < most for wait, most in zip(slept, (0.5, 1.0, 0.5), strict=True))


def test_a_timeout_is_retried_before_and_within_the_reply(ask, model, slept, monkeypatch):
    opened = messages_api.open_client
    impatient = httpx2.Timeout(30, read=1)
    monkeypatch.setattr(messages_api, "open_client", lambda *a: opened(*a).with_options(timeout=impatient))
    model.script(lambda request: model.closing.wait() and say("Late."), fake.stalls())
    model.respond(say("Done."))

    assert ask().json["answer"] == "Done."
    assert ["in time" in event.why for event in told()[:2]] == [True, True]


@pytest.mark.parametrize("fault", ["silent", "stall", "trickle"])
def test_the_time_limit_holds_during_a_request(ask, model, fault):
    if fault == "silent":
        model.respond(lambda request: model.closing.wait() and say("Late."))
    else:
        model.respond(say("Half").but(ending=fault))

    result = ask("--max-time", "1s")

    assert (result.code, result.json["stop_reason"], result.json["answer"]) == (6, "time limit", None)


def test_a_reply_that_is_left_is_hung_up_on_and_still_counted(ask, model):
    model.script(say("Half") + fake.trickles().but(usage={"input_tokens": 700}))

    result = ask("--max-time", "3s")

    assert result.json["usage"]["input_tokens"] == 700 and model.hung_up.wait(30)


def test_the_time_limit_holds_for_several_hosts(cli, configure, model):
    configure(f'[hosts.a]\nurl = "http://127.0.0.1:9"\n[hosts.demo]\n{model.config}')
    model.respond(fake.stalls())

    result = cli("ai", "look", "--all-hosts", "--json", "--max-time", "1s")

    assert [host["stop_reason"] for host in result.json["hosts"]] == ["time limit"] * 2


def test_a_wait_beyond_the_time_limit_ends_the_run_at_once(ask, model):
    model.script(http_error(429, retry_after=59))

    result = ask("--max-time", "50s")

    assert result.json["stop_reason"] == "time limit" and "59.0 s" in result.json["message"]
