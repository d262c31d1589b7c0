"""The events of many files, each once, with times in UTC."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import islice

from eskit.base.errors import EskitError
from eskit.base.text import some
from eskit.logs.events import Event, Message, Pause, SlowEntry
from eskit.logs.files import LogFile, Problem, find_files
from eskit.logs.limits import MOST_NODES, MOST_TWINS
from eskit.logs.parsing import FileParser
from eskit.logs.twins import Twins

_SAMPLE = 200  # events, from which a file's format or zone is judged
_UNKNOWN_FORMAT = "It is not a server, slow, deprecation or GC log of Elasticsearch or OpenSearch."


class Logs:
    """The counts and notes are complete once `events` has run to its end."""

    def __init__(
        self, paths: Sequence[str], zone: tzinfo | None = None, since: datetime | None = None
    ) -> None:
        self.problems: list[Problem] = []
        self.files = 0
        self.lines = 0
        self.unread_lines = 0
        self.duplicates = 0
        self.first: datetime | None = None
        self.last: datetime | None = None
        self.nodes: set[str] = set()
        self.cluster_uuids: set[str] = set()
        self._found = find_files(paths, self.problems)
        self._zone = zone
        self.since = since
        self._twins = Twins()
        self._has_plain = False
        self._node_zones: dict[str, tzinfo] = {}
        self._taken_for_utc: set[str] = set()
        self._folder_nodes: dict[str, set[str]] = defaultdict(set)

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._taken_for_utc:
            nodes = some(sorted(self._taken_for_utc))
            notes.append(f"The plain logs of {nodes} name no time zone, so they are read as UTC.")
        if self._twins.overflowed:
            notes.append(f"Past {MOST_TWINS:,} JSON events, one that is in a plain log too counts twice.")
        return notes

    @property
    def is_incomplete(self) -> bool:
        return any(problem.is_loss for problem in self.problems)

    def events(self) -> Iterator[Event]:
        """JSON logs come first, since they say more. GC logs come last, and take their neighbours' node."""
        json_files, plain_files, other_files = self._by_format()
        for file in json_files:
            yield from self._read(file, {})
        zones = [self._zones_by_twins(file) for file in plain_files]
        for file, known in zip(plain_files, zones, strict=True):
            yield from self._read(file, known)
        for file in other_files:
            yield from self._read(file, {})
        if not self.files:
            reasons = some((f"{one.file}: {one.problem}" for one in self.problems), 5)
            hint = (
                "Give log files, a folder of them (a node's path.logs), or a bundle that was made with logs."
            )
            raise EskitError(f"No log could be read. {reasons}", hint)

    def _by_format(self) -> tuple[list[LogFile], list[LogFile], list[LogFile]]:
        json_files, plain_files, other_files = [], [], []
        for file in self._found:
            sample = islice(FileParser(file).events(), _SAMPLE)
            are_json = {event.is_json for event in sample if not isinstance(event, Pause)}
            self._has_plain |= False in are_json
            if True in are_json:
                json_files.append(file)
            elif are_json:
                plain_files.append(file)
            else:
                other_files.append(file)
        return json_files, plain_files, other_files

    def _zones_by_twins(self, file: LogFile) -> dict[str, tzinfo]:
        """For each node, the zone in which most of the file's events have a twin."""
        if not self._twins.count:
            return {}
        votes: dict[str, Counter[timedelta]] = defaultdict(Counter)
        plain = (event for event in FileParser(file).events() if not isinstance(event, Pause))
        ballots = ((event.node, self._twins.zones_of(event)) for event in plain if not event.at.tzinfo)
        for node, offsets in islice((ballot for ballot in ballots if ballot[1]), _SAMPLE):
            votes[node].update(offsets)
        zones: dict[str, tzinfo] = {}
        for node, counts in votes.items():
            [(offset, _)] = Counter({one: counts[one] for one in sorted(counts, key=abs)}).most_common(1)
            zones[node] = timezone(offset)
        self._node_zones = zones | self._node_zones
        return zones

    def _read(self, file: LogFile, zones: dict[str, tzinfo]) -> Iterator[Event]:
        parser = FileParser(file)
        folder = file.folder
        neighbours = self._folder_nodes[folder]
        for event in parser.events():
            if isinstance(event, Pause):
                event.node = event.node or (min(neighbours) if len(neighbours) == 1 else folder)
            else:
                self._note_origin(event, neighbours)
                if self._is_duplicate(event, zones):
                    self.duplicates += 1
                    continue
            if event.at:
                event.at = event.at.astimezone(UTC)
                if self.since and event.at < self.since:
                    continue
                self._extend_span(event.at)
            yield event
        self._count(parser)

    def _note_origin(self, event: Message | SlowEntry, neighbours: set[str]) -> None:
        if event.node and len(self.nodes) < MOST_NODES:
            self.nodes.add(event.node)
            if len(neighbours) < 2:
                neighbours.add(event.node)
        if event.cluster_uuid and len(self.cluster_uuids) < MOST_NODES:
            self.cluster_uuids.add(event.cluster_uuid)

    def _is_duplicate(self, event: Message | SlowEntry, zones: dict[str, tzinfo]) -> bool:
        """This also gives the event its zone, without which it cannot be compared."""
        if not event.at.tzinfo:
            event.at = event.at.replace(tzinfo=zones.get(event.node) or self._zone_of(event.node))
        elif event.at.tzinfo is not UTC and event.node in self.nodes:  # ECS is in UTC on any machine
            self._node_zones[event.node] = event.at.tzinfo
        if not event.is_json:
            return self._twins.count > 0 and self._twins.take(event)
        if self._has_plain:
            self._twins.remember(event)
        return False

    def _zone_of(self, node: str) -> tzinfo:
        zone = self._node_zones.get(node) or self._zone
        if not zone and len(self._taken_for_utc) < MOST_NODES:
            self._taken_for_utc.add(node or "a node")
        return zone or UTC

    def _extend_span(self, at: datetime) -> None:
        if not self.first or at < self.first:
            self.first = at
        if not self.last or at > self.last:
            self.last = at

    def _count(self, parser: FileParser) -> None:
        file = parser.file
        self.lines += parser.lines
        self.unread_lines += parser.unread_lines
        is_empty = not parser.unread_lines and not parser.damage
        if parser.is_log or is_empty:
            self.files += 1
        if parser.damage:
            self.problems.append(Problem(file.name, parser.damage))
        elif not parser.is_log and not is_empty:
            self.problems.append(Problem(file.name, _UNKNOWN_FORMAT, is_loss=file.was_named))
