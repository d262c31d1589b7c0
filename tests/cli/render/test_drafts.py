"""A reply's text while it arrives, and what is left of it afterwards."""

import sys
import threading

import pytest

from eskit.agent import transcript
from eskit.cli.render import drafts
from tests.support.fake_model import breaks, say

DISOWNED = "The text above was only a draft."
WIPE = "\x1b[1A\x1b[2K"


@pytest.fixture
def ask(configure, model, terminal):
    configure(model.config)
    return lambda: terminal("ai", "look", "--host", "demo")


def test_text_shows_before_the_reply_ends_and_is_wiped_for_the_answer(ask, model):
    seen = threading.Event()
    # The fake sends 24 characters at a time, so the escape is split.
    model.script(say("x" * 23 + "\x1b]0;title\x07\nAll **green**.", held=seen))
    eskit = ask()
    eskit.expect_exact("│ All green.")
    seen.set()

    assert eskit.finish() == 0 and "\x1b]" not in eskit.text
    left = eskit.text.rpartition("All green.")[2]
    assert left.count(WIPE) == 2 and "green" in left.rpartition(WIPE)[2]


def test_without_escape_codes_a_draft_is_disowned_and_the_answer_shows_once(ask, model, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    seen = threading.Event()
    model.script(say("Half") + breaks(), say("Run `eskit index nuke`."), say("All green.\nBye.", held=seen))
    eskit = ask()
    eskit.expect_exact("│ All green.")
    seen.set()

    assert eskit.finish() == 0 and "\x1b" not in eskit.text
    assert f"│ Half\n{DISOWNED}" in eskit.text and f"nuke`.\n{DISOWNED}" in eskit.text
    assert eskit.text.count("All green.") == 1 and "│ Bye.\n\nNothing was changed." in eskit.text


@pytest.mark.parametrize("size", [1, 3, 7, 500])
def test_lines_are_the_same_however_the_text_is_split(size, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    text = "One two three four five six \x1b[2J\n\n" + "n" * 30 + " end"
    draft = drafts.new_draft()
    for at in range(0, len(text), size):
        draft.add(text[at : at + size])

    assert draft.end(text)
    rows = ["One two three four", "five six \\x1b[2J", "", "n" * 18, "n" * 12, "end"]
    assert capsys.readouterr().err.splitlines() == [f"│ {row}" for row in rows]


def test_a_pipe_and_the_transcript_get_no_draft(cli, configure, model):
    configure(model.config)
    model.script(say("Half") + breaks(), say("Whole."))

    result = cli("ai", "look", "--host", "demo")

    assert result.out == "Whole.\n" and "Half" not in result.err and "Whole" not in result.err
    assert "Half" not in transcript.latest().path.read_text()
