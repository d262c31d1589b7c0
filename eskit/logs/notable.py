"""The events that tell a cluster's story, recognised by the servers' words for them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from eskit.base.errors import UsageError
from eskit.base.units import parse_duration
from eskit.logs.events import Event, Message, Pause
from eskit.logs.limits import LONGEST_NAME
from eskit.logs.pauses import LONG_PAUSE_MS

LONGEST_SUMMARY = 700


class Kind(StrEnum):
    NODE_STARTED = "node-started"
    NODE_STOPPED = "node-stopped"
    NODE_JOINED = "node-joined"
    NODE_LEFT = "node-left"
    ELECTION = "election"
    NO_MASTER = "no-master"
    GC_PAUSE = "gc-pause"
    GC_OVERHEAD = "gc-overhead"
    STALL = "stall"
    OUT_OF_MEMORY = "out-of-memory"
    SETTING = "setting"
    WATERMARK = "watermark"
    HEALTH = "health"
    SHARD_FAILED = "shard-failed"
    INDEX_DELETED = "index-deleted"
    REJECTION = "rejection"
    BREAKER = "breaker"
    MAPPING_REJECTION = "mapping-rejection"


@dataclass(slots=True)
class Notable:
    at: datetime
    node: str  # the one that logged it
    kind: Kind
    subject: str  # the node, index, setting, thread pool or breaker that it is about
    summary: str  # not yet masked
    detail: str = ""  # why a node left, or the field that was rejected
    took_ms: float = 0


_SHARD = r"(?:\[(?P<index>[^\]/]+)[^\]]*\](?:\[\d+\])? )?"
# These are matched at the start of a message, where no client's text can be. The message is the summary.
_PLAIN = {
    Kind.NO_MASTER: r"(?:master|cluster-manager) (?:not discovered|node \[.*\] (?:failed|disconnected)"
    r"|node changed \{previous \[\{.*\], current \[\]\})",
    Kind.STALL: r"timer thread slept for|absolute clock went backwards",
    Kind.SETTING: rf"{_SHARD}updating (?P<subject>\[[^\]]+\] from .*|number_of_replicas to .*)",
    Kind.WATERMARK: r"(?P<subject>(?:low|high|flood.stage) disk watermark \[[^\]]*\] (?:no longer )?exceeded on "
    r"(?:\[[^\]]*\]){0,2}|releasing read-only)",
    Kind.HEALTH: r"Cluster health status changed (?P<subject>from \[\w+\] to \[\w+\])",
    Kind.SHARD_FAILED: rf"{_SHARD}(?:failing shard|marking and sending shard failed|failed engine)",
    Kind.INDEX_DELETED: rf"{_SHARD}deleting index",
}
_STARTS = {kind: re.compile(pattern) for kind, pattern in _PLAIN.items()}
_NODE = re.compile(r"(?<![}\w])\{([^{}]+)\}\{[\w-]+\}(?:\{[^{}]*\})*(?: reason: ([^,\]]+))?")
_MEMBERSHIP = re.compile(r"(?:Tasks batched with key: .{0,200}?)?(?:node-(left|join)|(removed|added) \{)")
_REASON = re.compile(r"\] with reason \[([^\]]+)")
_DELTA = re.compile(r"(removed|added) \{(\{.*?\}),?\}(?:, (?=[a-z])|$)")
_ELECTION = re.compile(
    r"(?:Tasks batched with key: .{0,200}?)?elected-as-"
    r"|(?:master|cluster-manager) node changed \{previous \[.*?\], current \[\{(?P<master>[^{}]+)\}"
)
_OVERHEAD = re.compile(r"\[gc\]\[\d+\] overhead, spent")
_AT_SHUTDOWN = re.compile("Terminated|Shutting down|shutdown")
_GC = re.compile(r"\[gc\]\[(\w+)\]\[\d+\]\[\d+\] duration \[([^\]]+)\]")
_POOL = re.compile(r"name = (?:[^,]*/)?([\w-]+),|of (coordinating|primary|replica) operation")
_BREAKER = re.compile(r"\[(\w+)\] (?:Data too large|New used memory)")
_MAPPING_ERROR = re.compile(
    r"(?:DocumentParsing|MapperParsing|StrictDynamicMapping)Exception|Limit of total f"
)
_FIELD = re.compile(r"(?:object mapping for|parse field|introduction of|mapper|field) \[([^\]]+)\]")
_PARSE_FAILURE = re.compile(r"Error while parsing document for index \[([^\]]+)\]")
_BULK_INDEX = re.compile(r"(?:\[([^\]]+)\]\[\d+\] ?)+(?:failed to execute bulk item|mapping update rejected)")


def notables_in(event: Event) -> Iterator[Notable]:
    if isinstance(event, Pause) and event.at and event.took_ms >= LONG_PAUSE_MS:
        yield _pause(event.at, event.node, "full" if event.is_full else "", event.took_ms, "GC log")
    elif isinstance(event, Message) and not event.is_deprecation:
        yield from _membership(event)
        for recognise in (_node_life, _election, _by_start, _collection, _mapping_rejection, _failure):
            if found := recognise(event):
                yield found
                break


def _notable(message: Message, kind: Kind, subject: str, summary: str, detail: str = "") -> Notable:
    return Notable(
        message.at,
        message.node,
        kind,
        subject[:LONGEST_NAME],
        summary[:LONGEST_SUMMARY],
        detail[:LONGEST_NAME],
    )


def _node_life(message: Message) -> Notable | None:
    node = message.node
    if message.logger == "Node" and message.text.startswith("started"):
        return _notable(message, Kind.NODE_STARTED, node, f"{node} started")
    if message.logger == "Node" and message.text.startswith("stopping"):
        return _notable(message, Kind.NODE_STOPPED, node, f"{node} is shutting down")
    return None


def _election(message: Message) -> Notable | None:
    found = _ELECTION.match(message.text)
    if not found:
        return None
    master = found["master"] or message.node
    return _notable(message, Kind.ELECTION, master, f"{master} was elected master")


def _by_start(message: Message) -> Notable | None:
    for kind, pattern in _STARTS.items():
        if found := pattern.match(message.text):
            subject = " ".join(filter(None, found.groupdict().values()))
            return _notable(message, kind, subject, _NODE.sub(r"\1", message.text))
    return None


def _membership(message: Message) -> Iterator[Notable]:
    text = message.text
    change = _MEMBERSHIP.match(text)
    if not change and not _ELECTION.match(text):  # nodes also join and leave with an election
        return
    changed = [(verb, _NODE.findall(nodes)) for verb, nodes in _DELTA.findall(text)]
    if change and not changed:
        changed = [(change[1] or change[2], _NODE.findall(text))]
    reasons = {name: reason for name, reason in _NODE.findall(text) if reason}
    stated = _REASON.search(text)
    for verb, nodes in changed:
        for name, _ in nodes:
            if verb in ("left", "removed"):
                reason = stated[1] if stated else reasons.get(name, "")
                summary = f"{name} left the cluster ({reason})" if reason else f"{name} left the cluster"
                yield _notable(message, Kind.NODE_LEFT, name, summary, reason)
            else:
                yield _notable(message, Kind.NODE_JOINED, name, f"{name} joined the cluster")


def _collection(message: Message) -> Notable | None:
    if message.level == "WARN" and _OVERHEAD.match(message.text):  # at INFO, it is under half of the time
        return _notable(message, Kind.GC_OVERHEAD, message.node, message.text)
    found = _GC.match(message.text)
    if not found:
        return None
    try:
        took_ms = parse_duration(found[2]).total_seconds() * 1000
    except UsageError:
        return None
    if took_ms < LONG_PAUSE_MS:
        return None
    return _pause(message.at, message.node, found[1], took_ms, "server log")


def _pause(at: datetime, node: str, generation: str, took_ms: float, log: str) -> Notable:
    summary = f"Garbage collection paused {node} for {took_ms / 1000:.1f} s"
    if generation:
        summary += f" ({generation[:LONGEST_NAME]})"
    return Notable(at, node, Kind.GC_PAUSE, node, summary, log, took_ms)


def _mapping_rejection(message: Message) -> Notable | None:
    errors = f"{message.error} {message.root_cause}"
    index = _PARSE_FAILURE.match(message.text)
    if not index and _MAPPING_ERROR.search(errors):
        index = _BULK_INDEX.match(message.text)
    if not index:
        return None
    reason = message.error or message.text[index.end() + 2 :]
    field = _FIELD.search(f"{reason} {errors}")
    summary = f"The mapping of {index[1]} rejected a document: {reason}"
    return _notable(message, Kind.MAPPING_REJECTION, index[1], summary, field[1] if field else "")


def _failure(message: Message) -> Notable | None:
    if message.level == "INFO" and not message.error:
        return None
    words = message.text.partition("source[")[0]  # a document can say anything
    errors = f"{message.error} {message.root_cause}"
    everything = f"{words} {errors}"
    if "java.lang.OutOfMemoryError" in words or errors.startswith("OutOfMemoryError"):
        return _notable(message, Kind.OUT_OF_MEMORY, message.node, f"Out of memory: {message.error or words}")
    if breaker := _BREAKER.search(everything):
        summary = f"The {breaker[1]} circuit breaker tripped: {everything[breaker.end(1) + 2 :]}"
        return _notable(message, Kind.BREAKER, breaker[1], summary)
    if "rejected execution of" in everything and not _AT_SHUTDOWN.search(everything):
        found = _POOL.search(everything)
        pool = (found[1] or "indexing pressure") if found else "unknown"
        return _notable(message, Kind.REJECTION, pool, f"Work was rejected: the {pool} queue is full")
    return None
