"""Turning a file's lines into events, whichever formats they are in."""

from collections.abc import Iterator

from eskit.base.errors import EskitError
from eskit.cluster.readers.members import DAMAGE
from eskit.logs.events import Event, Message, Pause, SlowEntry
from eskit.logs.files import LogFile, describe_damage
from eskit.logs.gc_format import GcParser
from eskit.logs.json_format import parse_json
from eskit.logs.limits import MOST_LINES_WITHOUT_EVENT, MOST_NODES
from eskit.logs.lines import lines_of
from eskit.logs.plain_format import parse_plain
from eskit.logs.prefixes import DOCKER_JSON, split_prefix
from eskit.logs.traces import add_trace_line

_YEARS = range(1971, 9000)  # others are damage, and too near the ends of the calendar to calculate with


class FileParser:
    def __init__(self, file: LogFile) -> None:
        self.file = file
        self.lines = 0
        self.unread_lines = 0
        self.damage = ""  # why the file was not read to its end
        self._last_event_line = 0
        self._gc = GcParser()
        # For each container, the message whose stack trace may follow.
        self._open: dict[str, Message] = {}

    @property
    def is_log(self) -> bool:
        return self._last_event_line > 0

    def events(self) -> Iterator[Event]:
        try:
            yield from self._closed_events()
        except EskitError as error:
            self.damage = error.message
        except (*DAMAGE, UnicodeError) as error:
            self.damage = describe_damage(error)
        yield from self._open.values()

    def _closed_events(self) -> Iterator[Event]:
        for line in lines_of(self.file):
            self.lines += 1
            line = line.rstrip()
            writer = ""
            if not line.startswith(('{"', "[2")) or line.startswith(DOCKER_JSON):
                writer, line = split_prefix(line)
            event = self._parse(line, writer)
            if event is None:
                self._check_progress()
                continue
            self._last_event_line = self.lines
            if isinstance(event, Pause):
                yield event
                continue
            if writer in self._open:
                yield self._open.pop(writer)
            if isinstance(event, SlowEntry) or len(self._open) >= MOST_NODES:
                yield event
            else:
                self._open[writer] = event

    def _parse(self, line: str, writer: str) -> Event | None:
        if not line:
            return None
        event = parse_json(line) if line[0] == "{" else parse_plain(line)
        if event and event.at.year in _YEARS:
            return event
        gc = self._gc.parse(line, writer)
        if isinstance(gc, Pause) and (gc.at is None or gc.at.year in _YEARS):
            return gc
        if gc:
            self._last_event_line = self.lines
        elif writer not in self._open or not add_trace_line(self._open[writer], line):
            self.unread_lines += 1
        return None

    def _check_progress(self) -> None:
        if self.lines - self._last_event_line >= MOST_LINES_WITHOUT_EVENT:
            raise EskitError(f"Stopped after {MOST_LINES_WITHOUT_EVENT:,} lines in a row with no log event.")
