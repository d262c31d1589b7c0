"""Other people's text stays text: in a terminal, a URL, a shell line, Markdown and a spreadsheet."""

import csv
import io
import os
import re
import subprocess
import sys

import pytest

from eskit.changes.plan import Call
from eskit.cli.framework.commands import all_commands
from eskit.registry.command_lines import command_line
from tests.support.fake_model import call, say
from tests.support.invocations import all_invocations, changing_commands, each
from tests.support.stage import staged

INVOCATIONS = all_invocations()
CHANGES = changing_commands()
pytestmark = pytest.mark.usefixtures("hurried")

# The server accepts all of this in the name of an index, an alias, a repository and a snapshot.
HOSTILE = "[red]p+qé%41\x1b[31m\x07\u202e\nforged"
AWKWARD = ["[red]x", "p+q", "é", "a%b", "it's$(id)", "=1+1", HOSTILE]
OBEYED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]|^[ \t]*forged", re.MULTILINE)
PROSE = ("cluster_name", "reason", "explanation", "description")


def spoil(value, node):
    """The same text in what a test cannot set: the names of the cluster and its node, and reasons."""
    if isinstance(value, dict):
        return {
            key: item + HOSTILE if key in PROSE and isinstance(item, str) else spoil(item, node)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [spoil(item, node) for item in value]
    return value + HOSTILE if value == node else value


def obeyed(result, lines=True):
    text = f"{result.out}\n{result.err}"
    found = (match for match in OBEYED.finditer(text) if lines or "forged" not in match[0])
    return [text[max(match.start() - 150, 0) : match.end() + 20] for match in found]


class TestEveryCommand:
    @pytest.fixture
    def stage(self, server):
        with staged(server, "hostile", HOSTILE) as stage:
            stage.rewrite = lambda path, reply: spoil(reply, server.node)
            stage.names["node"] += HOSTILE
            stage.send("PUT /_cluster/settings", {"persistent": {"cluster.metadata.owner": HOSTILE}})
            yield stage

    @each(INVOCATIONS)
    def test_it_works_on_such_names_and_shows_them_harmless(self, stage, name, cli, model, configure):
        error = {"error": {"type": f"x{HOSTILE}", "reason": HOSTILE}}
        with stage.playing(name, cli, model, configure) as run:
            refusal = {"kind": (400, error), "path": "^/[^?]", "writes": name in CHANGES}
            assert not obeyed(run(faults=[refusal]))
            if name in CHANGES:
                assert not obeyed(run("--dry-run"))
            result = run("--debug")
            assert result.code == INVOCATIONS[name].code, result.err
            assert not obeyed(result)
            if "csv" in all_commands()[name].shared:
                result = run("--csv")
                rows = list(csv.reader(io.StringIO(result.out)))
                assert not obeyed(result, lines=False) and len(set(map(len, rows))) == 1

    def test_a_report_with_findings(self, stage, cli, model, configure):
        stage.send("PUT /{orders}/_settings", {"number_of_replicas": 1, "blocks.write": True})
        with stage.playing("health report", cli, model, configure) as run:
            for result in (run(), run("--markdown"), cli("health", "fix", "--dry-run")):
                assert "p+qé%41" in result.out and not obeyed(result)
            assert "\\[red\\]" in run("--markdown").out


def through_a_shell(line):
    printed = subprocess.run(["bash", "-c", f"printf '%s\\0' {line}"], capture_output=True, check=True)
    return printed.stdout.decode().split("\0")[1:-1]


@pytest.mark.parametrize("name", AWKWARD)
def test_a_printed_command_pasted_into_a_shell_acts_on_that_name(cli, live, hosts, name):
    live.create_index("a")
    live.create_index("b")
    actions = [{"add": {"index": i, "alias": name, "is_write_index": i == "a"}} for i in "ab"]
    live.request("POST", "/_aliases", {"actions": actions})
    line = command_line(Call("alias remove", {"alias": name, "names": ["a"]}), "test")

    refused = cli(*through_a_shell(line))
    hinted = through_a_shell(re.search("`(.*)`", refused.err)[1].replace("INDEX", "b"))
    unconfirmed, confirmed = cli(*hinted), cli(*hinted[:2], "--yes", *hinted[2:])

    assert line.isprintable() and (refused.code, unconfirmed.code, confirmed.code) == (3, 3, 0)
    assert live.get("/b/_alias")["b"]["aliases"] == {name: {"is_write_index": True}}


def test_a_repository_named_like_a_flag_confirms_nothing(cli, live, hosts):
    live.create_repo("--yes")
    words = through_a_shell(command_line(Call("repo delete", {"name": "--yes"}), "test"))

    assert cli(*words).code == 3 and "--yes" in live.get("/_snapshot")
    assert cli(*words[:2], "--yes", *words[2:]).code == 0 and not live.get("/_snapshot")


def test_names_stay_as_they_are_in_tables_and_are_no_formulas_in_csv(cli, live, hosts):
    live.create_index("a")
    names = [*AWKWARD[:-1], "@sum(1)"]
    live.request("POST", "/_aliases", {"actions": [{"add": {"index": "a", "aliases": names}}]})

    table = {line.split()[0] for line in cli("alias", "list").out.splitlines()[1:]}
    cells = {row[0] for row in list(csv.reader(io.StringIO(cli("alias", "list", "--csv").out)))[1:]}

    assert table == set(names)
    assert cells == {f"'{name}" if name[0] in "=-@" else name for name in names}


@pytest.mark.parametrize("setting", ["NO_COLOR=1", "TERM=dumb"])
def test_a_plain_terminal_gets_no_escape_code(live, hosts, model, proxy, setting):
    import pexpect

    hosts(model.config)
    live.create_index("a", docs=3)
    answer = say("# Title\n\n**bold** `code` \x1b]0;title\x07 &#27;[31m\n\n|a|b|\n|-|-|\n|1|2|")
    model.respond(lambda request: answer if model.results(request) else call("index_list", host="test"))
    environment = {**os.environ, "TERM": "xterm-256color"} | dict([setting.split("=")])
    for line, typed in [
        ("health report", ""),
        ("health wait --nodes 2 --timeout 0.3s", ""),
        ("ai", "what is there?\nexit\n"),
    ]:
        child = pexpect.spawn(sys.executable, ["-m", "eskit", *line.split()], env=environment, timeout=60)
        child.send(typed)
        shown = child.read()
        child.close()
        assert len(shown) > 80 and b"\x1b" not in shown and b"\x07" not in shown, shown
    assert b"Title" in shown


def test_the_model_cannot_steer_the_terminal_or_forge_a_line(cli, live, hosts, model):
    hosts(model.config)
    model.script(say(HOSTILE) + call("index_show", host="test", name=HOSTILE), say("\x1b[2J\x9b31m done"))

    result = cli("ai", "look")

    assert result.code == 0 and "\\x1b[2J" in result.out and not obeyed(result)
    assert not obeyed(cli("transcript", "show", "--markdown"), lines=False)


@pytest.mark.parametrize("line", ["index list", "index list --json", "index list --csv", "health report"])
def test_a_reader_that_leaves_early_is_no_error(line):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "eskit", *line.split(), "--host", "demo"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)

    assert done.returncode == 0 and not re.search("Error|Exception|Traceback", done.stderr)
