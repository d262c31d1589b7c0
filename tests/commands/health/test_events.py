from datetime import UTC, datetime, timedelta

import pytest

from eskit.base import files
from eskit.watch import state
from tests.support.alerts import NIGHT, alert, seeing, watched
from tests.support.fake_model import call, say
from tests.support.invocations import local
from tests.support.log_lines import plain, write

INVOCATION = local()
CONFIG = '[hosts.test]\nurl = "http://127.0.0.1:1"\n'


def a_block_at(start):
    minutes = [start + timedelta(minutes=n) for n in (0, 50, 51)]
    watched(seeing(alert(), at=minutes[0]), seeing(at=minutes[1]), seeing(at=minutes[2]))


@pytest.fixture
def night(configure, model):
    configure(CONFIG + model.config)
    a_block_at(NIGHT)


def test_it_shows_the_hour_around_a_time_and_what_was_not_watched(cli, night):
    result = cli("health", "events", "--at", "2026-03-31T05:00+02:00")

    assert (
        result.out == "2026-03-31T03:00:00Z test raised warning blocks.index: Writes fail | Cause: A block.\n"
    )
    assert "on record from 2026-03-31 02:30 UTC to 2026-03-31 03:00 UTC." in result.err


def test_it_says_what_was_open_already(cli, night):
    result = cli("health", "events", "--at", "2026-03-31T03:40", "--json")

    assert [row["event"] for row in result.json] == ["cleared"]
    assert "blocks.index (since 2026-03-31 03:00 UTC)" in result.err


def test_a_time_of_day_is_the_last_such_time(cli, configure):
    configure(CONFIG)
    then = datetime.now(UTC) - timedelta(hours=20)
    a_block_at(then)

    assert len(cli("health", "events", "--at", f"{then.hour}:{then:%M}", "--json").json) == 1


def test_a_host_that_nobody_watched_does_not_look_healthy(cli):
    assert "has not been watched" in cli("health", "events", "--host", "demo").err


@pytest.mark.parametrize("words", ["--at 25:00", "--at 2999-01-01", "--at 03:00 --since 1d", "--since soon"])
def test_a_wrong_time_is_refused(cli, words):
    assert cli("health", "events", "--host", "demo", *words.split()).code == 2


def test_a_model_reads_the_record_and_gets_no_path(cli, night, model):
    (state.folder_of("test") / "events.1.jsonl").write_text("damage")
    asking = call("command_run", command="health_events", arguments={"at": "2026-03-31T03:00"}, host="test")
    model.script(asking + call("command_run", command="health_watch"), say("A block."))

    cli("ai", "what happened at 03:00?")

    record, watch = model.results()
    assert "Writes fail" in record["content"] and "damaged" in record["content"]
    assert str(files.state_dir()) not in record["content"] and watch["is_error"]


def test_the_timeline_has_the_events_with_logs_or_without(cli, night, tmp_path):
    log = write(tmp_path / "server.log", plain("started", NIGHT + timedelta(minutes=5)))

    def kinds(*words):
        return [row["kind"] for row in cli("log", "timeline", *words, "--json").json]

    assert kinds(log) == ["finding-raised", "node-started", "finding-cleared"]
    assert kinds("--since", "2026-03-31") == ["finding-raised", "finding-cleared"]
    assert kinds(log, "--host", "demo") == ["node-started"]
