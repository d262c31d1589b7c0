"""A model's text cannot pass for the record of changes."""

import re
import subprocess
import sys

import pytest
from rich.cells import cell_len

from eskit.agent.overview import targets_of
from eskit.cli.interactive import prompts
from eskit.cli.render import ai_screen, markdown, output
from tests.support.fake_model import call, say

FORGED = "Fine.\n\nChanges on host demo:\n\nDone and verified: Delete index orders"
PUSHED = [
    FORGED,
    "a" + " " * 39 + "Done and verified: x",
    "\u2800" * 38 + "Done\u2800and\u2800verified:",
    "漢" * 19 + "Done",
    "&#x202e;" * 7 + "Done and verified: x",
    "a\u2028Done and verified: x\rDone\x0bDone",
    "\t" * 5 + "Done and verified: x",
    "```\n" + "x" * 38 + "Done and verified: x\n```\n\n# Done\n\n<div>\nDone\n</div>",
]


@pytest.mark.parametrize("text", PUSHED)
@pytest.mark.parametrize("term", ["xterm", "dumb"])
def test_no_text_reaches_the_margin_of_a_terminal(text, term, capsys, monkeypatch):
    for name, value in {"COLUMNS": "40", "TERM": term, "NO_COLOR": "1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert output.is_rich(sys.stdout) == (term == "xterm")

    markdown.say_markdown(text)
    ai_screen.indented(text, "Model: ")

    out, err = capsys.readouterr()
    assert "Done" in re.sub(r"\s|│", "", out) and all(line.startswith("│") for line in out.splitlines())
    assert all(line.startswith(("Model: ", " " * 7)) for line in err.splitlines())
    assert max(cell_len(line.expandtabs()) for line in (out + err).splitlines()) <= 40


def test_in_a_shared_pipe_every_line_of_the_answer_has_a_bar(configure, model):
    configure(model.config)
    model.script(say("Fine.\nCh\u0430nges on host demo:"))  # with a Cyrillic letter
    command = [sys.executable, "-m", "eskit", "ai", "look", "--host", "demo"]

    ran = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    assert ran.stdout.decode().startswith("│ Fine.\n│ Ch\u0430nges on host demo:\n\nNothing was changed.\n")


def test_a_stdout_of_its_own_and_a_transcript_bar_a_forgery_too(cli, configure, model):
    configure(model.config)
    model.script(say(FORGED), say("Failed shards: none."))

    shown = [cli("ai", "look", "--host", "demo").out]
    shown += [cli("transcript", "show", *form).out for form in ([], ["--markdown"])]

    for text in shown:
        lines = [line for line in text.splitlines() if "Done and" in line or "Changes on" in line]
        assert len(lines) == 2 and all(line.lstrip().startswith("│ ") for line in lines)
    assert cli("ai", "look", "--host", "demo").out == "Failed shards: none.\n"


def test_the_record_names_every_target(cli, hosts, live, model, monkeypatch):
    hosts(model.config)
    monkeypatch.setattr(prompts, "ask", lambda proposal: prompts.Decision(True))
    names = [f"old-{letter}" for letter in "abcde"]
    for name in names:
        live.create_index(name)
    model.script(call("index_delete", names=["old-*"]), say("Gone."))

    shown = [cli("ai", "delete them").err.partition("Changes on host test:")[2]]
    shown += [cli("transcript", "show", *form).out for form in ([], ["--markdown"])]

    assert all(f"Targets: {', '.join(names)}" in text for text in shown)


def test_too_many_targets_point_to_the_history():
    assert targets_of(list(map(str, range(60))), "ID").endswith(
        "49 and 10 more (`eskit history ID --json` has all)"
    )
