"""What the agent can reach: the history, waits, logs, large results and child loops. And its checked answer."""

import json
import threading
from datetime import UTC, datetime
from pathlib import Path

import pytest

from eskit.agent.tools import results
from eskit.agent.tools.fitting import LIMIT, fit
from eskit.agent.tools.shaping import Shape
from eskit.agent.tools.toolbox import Person, Toolbox, ToolCall
from eskit.base.data import Listing
from eskit.changes.gate import Decision
from eskit.config.loading import load_config
from eskit.registry.finding import find
from tests.support.fake_model import call, say

LINE = "[2026-01-01T03:00:00,000][WARN ][o.e.c.r.a.DiskThresholdMonitor] [n1] something is wrong\n"


@pytest.fixture
def ask(cli, configure, model):
    configure(model.config)
    return lambda prompt, *options, **more: cli("ai", prompt, "--host", "demo", "--json", *options, **more)


def got(model, request=None):
    return [json.loads(block["content"]) for block in model.results(request)]


def run(command, **arguments):
    return call("command_run", command=command, arguments=arguments)


def use(box, tool, **arguments):
    return json.loads(box.call(ToolCall("1", tool, arguments)).content)


def test_a_wrong_answer_is_sent_back_once_and_then_marked(ask, model, cli):
    wrong = "I deleted ghost-2019, which took 812 TB."
    model.script(call("index_list"), say(wrong), say(wrong))

    result = ask("clean up").json

    assert "ghost-2019" in str(model.requests[-1]["messages"][-1])
    assert result["unverified"] == ["ghost-2019", "I deleted ghost-2019", "812 TB"]
    assert result["answer"].count("UNVERIFIED") == 3 and result["stop_reason"] == "answered"
    assert "812 TB" in cli("transcript", "show").out.partition("Unverified")[2]


def test_a_corrected_answer_is_not_marked(ask, model):
    model.script(call("index_list"), say("There are 9,999 indices."), say("There are 67 indices."))

    result = ask("how many?").json

    assert (result["answer"], result["unverified"]) == ("There are 67 indices.", [])


def test_with_no_step_left_the_answer_is_marked_and_not_lost(ask, model):
    model.script(say("Index ghost-1 is red."))

    result = ask("health?", "--max-steps", 1)

    assert (result.code, result.json["unverified"]) == (0, ["ghost-1"])


def test_the_prompt_has_the_date_and_the_commands_for_people(ask, model):
    model.script(run("node restart"), call("command_help", command="index reindex"), say("Ask the person."))

    ask("restart the nodes")

    system = str(model.requests[0]["system"])
    assert f"{datetime.now(UTC):%Y-%m-%d}" in system and "person_says" in system and "node restart" in system
    assert "Only the person can run `eskit node restart`" in got(model, model.requests[1])[0]["hint"]
    assert "--swap-alias" in got(model)[-1]["arguments"]


def test_a_word_that_matches_nothing_gets_the_nearest_few(configure):
    configure("")
    box = Toolbox(load_config(), Person(None), "demo")

    commands = use(box, "command_help", command="snapshots_listing")["commands"]

    assert len(commands) == 5 and commands[0].startswith("snapshot_list:")


@pytest.mark.parametrize(
    "prompt, path, is_read",
    [
        ("What is in {root}/logs?", "{root}/logs", True),
        ("Look at `{root}/logs/`, please.", "{root}/logs/es.log", True),
        ('Read "{root}/my logs".', "{root}/my logs", True),
        ("Read {root}/my logs now", "{root}/my logs", True),
        ("What is in {root}/logs?", "{root}/logs/../my logs", False),
        ("What is in {root}/logs?", "{root}/logs/link", False),
        ("What is in {root}/log?", "{root}/logs", False),
        ("Is it read / write ? See . and ~", "{root}/logs", False),
    ],
)
def test_it_reads_only_the_logs_that_the_person_named(ask, model, tmp_path, prompt, path, is_read):
    for folder in ("logs", "my logs"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "es.log").write_text(LINE)
    if "link" in path:
        (tmp_path / "logs/link").symlink_to(tmp_path / "my logs")
    path = path.format(root=tmp_path)
    model.script(run("log digest", paths=[path]) + call("health_report", logs=[path]), say("Seen."))

    ask(prompt.format(root=tmp_path), stdin=f"Also read {path}")

    digest, report = got(model)
    assert ("result" in digest, "result" in report) == (is_read, is_read)
    assert digest["result"]["lines"] == 1 if is_read else "has not given" in digest["error"]


def test_a_bundle_that_the_person_named_is_a_host_also_after_a_resume(ask, model, cli, tmp_path):
    for name in ("given.zip", "other.zip"):
        assert cli("cache", "export", tmp_path / name, "--host", "demo").code == 0
    calls = [call("index_list", host=str(tmp_path / name), limit=1) for name in ("given.zip", "other.zip")]
    model.script(say("Ready."), calls[0] + calls[1], say("Seen."))

    ask(f"I have {tmp_path}/given.zip.")
    ask("And its indices?", "--continue")

    given, other = got(model)
    assert given["totals"]["indices"] == 67 and "no host" in other["error"]


def test_it_sees_what_was_changed_and_undoes_it_through_the_gate(cli, live, hosts):
    hosts('[hosts.secret]\nurl = "http://127.0.0.1:9"\nai = false')
    live.create_index("orders")
    live.request("PUT", "/orders/_alias/mine", {"filter": {"term": {"user": "a-private-value"}}})
    assert cli("alias", "remove", "mine", "orders", "--yes").code == 0
    answers = [Decision(False), Decision(True)]
    box = Toolbox(load_config(), Person(lambda proposal: answers.pop(0)))

    [change] = use(box, "history")["result"]
    assert change["operation"] == "alias remove" and "a-private-value" not in str(change)
    assert use(box, "undo", id=change["id"])["status"] == "declined" and live.status("GET", "/mine") == 404
    box.begin_turn()
    done = use(box, "undo", id=change["id"])
    assert (
        done["status"] == "done" and live.status("GET", "/mine") == 200 and "a-private-value" not in str(done)
    )


def test_a_wait_ends_with_the_time_that_is_left(live, hosts):
    live.create_index("orders", replicas=1)
    box = Toolbox(load_config(), Person(None))
    box.seconds_left = 0.2

    assert use(box, "health_wait")["result"]["status"] == "timeout"
    assert use(box, "health_wait", status="yellow")["result"]["status"] == "done"


def many(**shape):
    rows = Listing(
        {"name": f"service-number-{s}-2026.{1 + d // 25:02}.{1 + d % 25:02}", "health": "green", "docs": d}
        | {"size_bytes": 10**9 * s + d, "primary_size_bytes": 10**9, "primaries": 1, "uuid": "x" * 22}
        for s in range(12)
        for d in range(50)
    )
    draft = results.of_read(find("index list"), "h", rows, [], [], Shape(**shape))
    content = fit(draft.body, draft.narrow, str, draft.offset)
    assert len(content) <= LIMIT
    return json.loads(content)


def test_twelve_series_of_600_indices_fit_one_result():
    grouped, plain = many(group_by="series"), many()

    assert [(one["rows"], one["docs"]) for one in grouped["result"]] == [(50, sum(range(50)))] * 12
    assert grouped["result"][0]["series"] == "service-number-11-*" and "next_offset" not in grouped
    assert plain["by_series"] == grouped["result"]
    assert plain["left_out"] == [f"{600 - len(plain['result'])} items of result"]


@pytest.mark.parametrize("shape", [{"group_by": "colour"}, {"group_by": "docs", "columns": ["colour"]}])
def test_a_guessed_column_costs_only_the_shape(shape):
    result = many(**shape)

    assert "no column 'colour'" in result["not_grouped_or_cut"]
    assert result["result"][0] == many()["result"][0]


def test_pages_of_some_columns_cover_every_row_once():
    pages = [many(columns=["name"])]
    while "next_offset" in pages[-1]:
        pages.append(many(columns=["name"], offset=pages[-1]["next_offset"]))

    names = [row["name"] for page in pages for row in page["result"]]
    assert len(names) == len(set(names)) == 600 and len(pages) == 4
    assert all("the columns health, docs" in page["left_out"][0] for page in pages)


def by_question(model, turns):
    """Each conversation follows its own script, which its first words choose."""

    def respond(request):
        first = str(request["messages"][0])
        turn = next(script for words, script in turns.items() if words in first)[
            len(request["messages"]) // 2
        ]
        return turn(request) if callable(turn) else turn

    model.respond(respond)


def test_children_work_at_once_only_read_and_return_conclusions(ask, model, cli, tmp_path):
    together = threading.Barrier(2, timeout=20)
    offered = []

    def first_turn(request):
        together.wait()
        offered.extend(tool["name"] for tool in request["tools"])
        tries = call("index_delete", names=["x"]) + call("delegate", questions=["more"])
        return tries + run("log digest", paths=[str(tmp_path)]) + call("index_list")

    def conclusion(request):
        return say(f"{sum('error' in one for one in got(model, request))} refusals; 67 indices.")

    child = [first_turn, conclusion]
    hand_on = call("delegate", questions=[f"Child one: read {tmp_path}", "Child two"])
    by_question(model, {"Child": child, "Parent": [hand_on, say("There are 67 indices.")]})

    result = ask("Parent").json

    assert [one["answer"] for one in got(model)[0]["result"]] == ["3 refusals; 67 indices."] * 2
    assert not {"index_delete", "delegate", "ask_user"} & set(offered)
    assert (result["steps"], result["unverified"]) == (6, [])
    assert max(row["steps"] for row in cli("transcript", "list", "--json").json) == 6
    assert ask_again(cli) == Path(result["transcript"]).stem


def ask_again(cli):
    return Path(cli("ai", "--continue", "--json").json["transcript"]).stem


def test_children_share_the_budget_and_leave_a_step_for_the_answer(ask, model):
    busy = [call("index_list", limit=number) for number in range(1, 30)]
    by_question(
        model, {"Child": busy, "Parent": [call("delegate", questions=["Child"] * 3), say("Unknown.")]}
    )

    result = ask("Parent", "--max-steps", 7)

    assert (result.code, result.json["steps"], len(model.requests)) == (0, 7, 7)
    assert {one["no_answer"] for one in got(model)[0]["result"]} == {"step limit"}


def test_a_name_does_not_become_true_by_passing_through_a_child(ask, model):
    parent = [call("delegate", questions=["Child: is ghost-1 red?"]), *[say("ghost-1 is red.")] * 2]
    by_question(model, {"Child": [say("ghost-1 is red.")], "Parent": parent})

    assert ask("Parent").json["unverified"] == ["ghost-1"]
