"""The digest of some logs, as scripts get it."""

from dataclasses import dataclass
from datetime import datetime

from eskit.logs.events import Message, SlowEntry
from eskit.logs.files import Problem
from eskit.logs.groups import Group, Groups
from eskit.logs.messages import MessageTally, Pattern
from eskit.logs.pauses import NodePauses, PauseTally
from eskit.logs.reading import Logs
from eskit.logs.shapes import Shape
from eskit.logs.slow import SlowTally, clients_of
from eskit.logs.wording import pattern_of, shown


@dataclass(frozen=True)
class SlowQuery:
    shape: str
    indices: list[str]
    count: int  # of log entries: one for each shard and phase
    total_ms: int
    max_ms: int
    costs: list[str]
    clients: list[str]
    first: datetime
    last: datetime


@dataclass(frozen=True)
class SlowIndexing:
    index: str
    count: int
    total_ms: int
    max_ms: int
    first: datetime
    last: datetime


@dataclass(frozen=True)
class MessageGroup:
    level: str | None
    message: str  # the pattern, or the text itself if it never varies
    count: int
    first: datetime
    last: datetime
    example: str | None
    cause: str | None  # the root of the example's stack trace
    nodes: list[str]
    clients: list[str]


@dataclass(frozen=True)
class Gc:
    pauses: int
    total_ms: float
    max_ms: float
    nodes: list[NodePauses]


@dataclass(frozen=True)
class Digest:
    files: int
    lines: int
    unread_lines: int
    duplicates: int  # events that are in both a plain and a JSON log
    first: datetime | None
    last: datetime | None
    slow_queries: list[SlowQuery]
    slow_indexing: list[SlowIndexing]
    messages: list[MessageGroup]
    deprecations: list[MessageGroup]
    gc: Gc | None
    problems: list[Problem]

    @property
    def exit_code(self) -> int:
        return 1 if any(problem.is_loss for problem in self.problems) else 0


def digest(logs: Logs) -> Digest:
    slow, messages, pauses = SlowTally(), MessageTally(), PauseTally()
    for event in logs.events():
        if isinstance(event, SlowEntry):
            slow.add(event)
        elif isinstance(event, Message):
            messages.add(event)
        else:
            pauses.add(event)
    searches = [*slow.searches.ranked(), (Shape("(other shapes)"), slow.searches.rest)]
    indexing = [*slow.indexing.ranked(), ("(other indices)", slow.indexing.rest)]
    return Digest(
        files=logs.files,
        lines=logs.lines,
        unread_lines=logs.unread_lines,
        duplicates=logs.duplicates,
        first=logs.first,
        last=logs.last,
        slow_queries=[_slow_query(shape, group) for shape, group in searches if group.count],
        slow_indexing=[_slow_indexing(index, group) for index, group in indexing if group.count],
        messages=_message_groups(messages.messages),
        deprecations=_message_groups(messages.deprecations),
        gc=_gc(list(pauses.values())),
        problems=logs.problems,
    )


def _slow_query(shape: Shape, group: Group) -> SlowQuery:
    return SlowQuery(
        shape=shape.text,
        indices=group.indices.ranked(),
        count=group.count,
        total_ms=group.total_ms,
        max_ms=group.max_ms,
        costs=list(shape.costs),
        clients=clients_of(group),
        first=group.first,
        last=group.last,
    )


def _slow_indexing(index: str, group: Group) -> SlowIndexing:
    return SlowIndexing(index, group.count, group.total_ms, group.max_ms, group.first, group.last)


def _message_groups(groups: Groups[Pattern]) -> list[MessageGroup]:
    rows = [_message_group(pattern.level, group) for pattern, group in groups.ranked()]
    if groups.rest.count:
        groups.rest.example = "(other messages)"
        rows.append(_message_group(None, groups.rest))
    return rows


def _message_group(level: str | None, group: Group) -> MessageGroup:
    example = shown(group.example)
    return MessageGroup(
        level=level,
        message=pattern_of(example) if group.varies else example,
        count=group.count,
        first=group.first,
        last=group.last,
        example=example if group.varies else None,
        cause=shown(group.cause) or None,
        nodes=group.nodes.ranked(),
        clients=clients_of(group),
    )


def _gc(nodes: list[NodePauses]) -> Gc | None:
    if not nodes:
        return None
    return Gc(
        pauses=sum(node.pauses for node in nodes),
        total_ms=round(sum(node.total_ms for node in nodes), 3),
        max_ms=max(node.max_ms for node in nodes),
        nodes=sorted(nodes, key=lambda node: -node.total_ms),
    )
