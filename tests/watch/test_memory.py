import json
import shutil
from datetime import timedelta

import pytest

from eskit.base import files
from eskit.base.errors import EskitError
from eskit.watch import memory, record, state
from eskit.watch.memory import Memory
from tests.support.alerts import alert, event, seeing, watched
from tests.support.engine import PROJECT

CYCLE = timedelta(seconds=30)


def waiting():
    return [one.event for one in state.load("test").outbox]


def test_a_restart_repeats_nothing_and_keeps_its_messages():
    assert watched(seeing(alert()), posts=True).told == ["raised"]
    assert watched(seeing(alert()), seeing(), posts=True).told == []
    assert watched(seeing(), posts=True).told == ["cleared"]
    assert waiting() == ["raised", "cleared"]


def test_a_watch_with_no_webhook_keeps_no_message_from_one_that_has():
    watched(seeing(alert()))
    assert waiting() == []

    watched(seeing(alert()), posts=True)
    watched(seeing(), seeing())

    assert waiting() == ["raised", "cleared"]


def test_a_second_watch_writes_nothing_until_the_first_ends():
    notices = []
    first, second = (Memory("test", True, posts, notices.append) for posts in (True, False))

    for one in (first, second):
        assert len(one.take_in(seeing(alert()), True, CYCLE)) == 1
    first.close()
    for _ in range(2):
        second.take_in(seeing(), False, CYCLE)
    second.close()

    assert len(notices) == 1 and "Another watch" in notices[0]
    raised, cleared = record.read("test").events
    assert (raised.event, cleared.event, raised.key) == ("raised", "cleared", cleared.key)
    assert waiting() == ["raised", "cleared"]


def test_the_outbox_and_the_record_are_bounded(monkeypatch):
    monkeypatch.setattr(memory, "MOST_UNDELIVERED", 5)
    monkeypatch.setattr(record, "MOST_BYTES", 2_000)
    notices = []

    watched(*[seeing(alert()), seeing(), seeing()] * 20, posts=True, warn=notices.append)

    assert len(waiting()) == 5 and waiting()[-1] == "cleared" and "dropped" in notices[0]
    assert 5 < len(record.read("test").events) < 20


def test_another_cluster_neither_has_nor_cures_the_findings():
    one = Memory("test", False, False, lambda text: None)
    one.note_cluster("first")
    one.take_in(seeing(alert()), True, CYCLE)

    one.note_cluster("second")

    assert one.tracked == []


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1, "tracked": 5}'])
def test_damaged_state_is_said_and_replaced(text):
    watched(seeing(alert()))
    (state.folder_of("test") / "state.json").write_text(text)
    notices = []

    assert watched(seeing(alert()), warn=notices.append).told == ["raised"] and "damaged" in notices[0]


def test_the_state_of_a_later_eskit_is_left_alone():
    watched(seeing())
    path = state.folder_of("test") / "state.json"
    path.write_text('{"version": 2}')

    with pytest.raises(EskitError, match="format version 2"):
        watched(seeing())
    assert json.loads(path.read_text()) == {"version": 2}


def test_a_watch_goes_on_where_it_cannot_write():
    files.state_dir().mkdir(parents=True)
    (files.state_dir() / "watch").write_text("")
    notices = []

    assert watched(seeing(alert()), warn=notices.append).told == ["raised"] and "Cannot write" in notices[0]


def test_a_line_cut_short_costs_only_itself():
    record.append([event()], None)
    with (state.folder_of("test") / "events.jsonl").open("a") as file:
        file.write('{"version":1,"at"')
    record.append([event()], None)

    assert len(record.read("test").events) == 2


def test_the_files_of_version_1_open():
    shutil.copytree(PROJECT / "tests/stored/watch-1", state.folder_of("test"))

    assert watched(seeing(alert()), seeing(), seeing(), posts=True).told == ["cleared"]
    assert waiting() == [one.event for one in record.read("test").events] == ["raised", "cleared"]
