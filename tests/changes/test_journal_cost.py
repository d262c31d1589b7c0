"""A long history costs no more than a short one: the tests count the entries that are parsed."""

import pytest

from eskit.base import files
from eskit.base.data import to_json
from eskit.base.errors import NotFound
from eskit.changes import journal
from eskit.changes.journal import Intent, Origin
from eskit.changes.plan import Call, Check, Plan, Receipt, Risk, Step
from eskit.cluster.requests import Request
from eskit.commands import resume, undo

STEP = Step("Set it", Request("PUT", "/logs/_settings", {"a": 1}), Check("settings.hold"))
SET = Call("index set")


def id_of(number):
    return f"20260101-000000-{number:07d}"


def write(number, call=SET, host="test", status="done", notes=()):
    id, plan = id_of(number), Plan("Change logs", steps=[STEP], notes=notes)
    intent = Intent(
        id, "2026-01-01T00:00:00Z", "ann", host, f"{host}-uuid", Origin("cli"), call, Risk.MODIFY, plan
    )
    records = [{"version": 1, "intent": intent}, {"event": "sending", "step": "0", "value": None}]
    if status:
        receipt = Receipt(id, host, call.operation, plan.summary, status)
        records.append({"event": "receipt", "step": None, "value": receipt})
    folder = files.state_dir() / "history"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{id}.jsonl").write_text("".join(to_json(record) + "\n" for record in records))


def undoing(number):
    return Call("undo", {"id": id_of(number)})


@pytest.fixture
def parsed(monkeypatch):
    ids, read = [], journal._read
    monkeypatch.setattr(journal, "_read", lambda id: ids.append(id) or read(id))
    return ids


@pytest.mark.parametrize("count", [15, 1500])
def test_the_entries_parsed_do_not_grow_with_the_history(cli, parsed, count):
    write(0, status=None)
    for number in range(1, count):
        write(number, host="other" if number > 10 else "test")
    write(count, undoing(10))

    def cost(action):
        parsed.clear()
        return action(), len(parsed)

    assert cost(lambda: undo._last_change("test").intent.id) == (id_of(9), 3)
    assert cost(lambda: resume._last_unfinished("test").intent.id) == (id_of(0), 1)
    assert cost(lambda: cli("history", id_of(10), "--json").json[0]["undone_by"]) == (id_of(count), 2)
    assert cost(lambda: cli("history", id_of(1), "--json").json[0]["undone_by"]) == (None, 1)
    assert cost(lambda: len(cli("history", "--limit", "5", "--json").json)) == (5, 5)
    assert cost(lambda: journal.of_tool_call("none")) == (None, 0)
    assert cost(lambda: len(cli("history", "--json").json)) == (count + 1, count + 1)
    walk, read = cost(lambda: [entry.undone_by for entry in journal.entries(cluster_uuid="test-uuid")])
    assert (walk, read) == ([None, id_of(count), *[None] * 10], 12)


def test_a_terminal_gets_the_newest_and_a_pipe_gets_all(cli, terminal):
    for number in range(30):
        write(number)
    child = terminal("history")
    child.finish()
    assert child.text.count("Change logs") == 20 and "newest 20" in child.text
    assert id_of(29) in child.text and id_of(9) not in child.text
    assert cli("history").out.count("Change logs") == 30


def test_only_a_finished_undoing_counts_however_long_its_plan():
    write(1, status="running", notes=["x" * 100_000])
    write(2, undoing(1), status="failed", notes=["x" * 100_000])
    assert resume._last_unfinished("test").intent.id == id_of(1)
    write(3, undoing(1), notes=["x" * 100_000])
    assert journal.load(id_of(1)).undone_by == id_of(3)
    with pytest.raises(NotFound):
        resume._last_unfinished("test")


def test_an_undoing_is_found_though_the_clock_was_set_back(monkeypatch):
    write(5)
    monkeypatch.setattr(files, "new_id", lambda: id_of(1))
    entry = journal.begin("test", "test-uuid", Origin("cli"), undoing(5), Risk.MODIFY, Plan("Undo"))
    entry.note("receipt", None, Receipt(entry.intent.id, "test", "undo", "Undo", "done"))
    assert journal.load(id_of(5)).undone_by == entry.intent.id
