"""Constructed findings and rounds of a watch."""

from datetime import UTC, datetime, timedelta

from eskit.watch.events import Alert, Event
from eskit.watch.memory import Memory
from eskit.watch.rounds import Round

ID = "blocks.index"
NIGHT = datetime(2026, 3, 31, 3, tzinfo=UTC)


def alert(id=ID, severity="warning", summary="Writes fail", cause="A block.", resources=("a",), fix=()):
    return Alert(id, severity, summary, cause, list(resources), len(resources), list(fix), None)


def event(finding=None, kind="raised"):
    return Event(NIGHT, "test", kind, finding or alert(), "key", NIGHT)


def seeing(*findings, at=NIGHT, checked=(ID,), **fields):
    return Round("test", at, list(findings), set(checked), **fields)


def watched(*rounds, posts=False, warn=lambda text: None):
    """A whole watch of host `test`, from its start to its end. Gives its memory."""
    memory = Memory("test", True, posts, warn)
    memory.told = [
        one.event for round in rounds for one in memory.take_in(round, True, timedelta(minutes=30))
    ]
    memory.close()
    return memory
