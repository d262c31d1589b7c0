"""What a log can hold. These are not frozen, since that would triple the cost of making millions."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(slots=True)
class Message:
    """An event of the server log or the deprecation log."""

    at: datetime  # a plain log's has no zone, until `reading` gives it one
    node: str
    level: str
    logger: str  # the last part of its name, which is the same in every format
    text: str
    is_deprecation: bool = False
    error: str = ""  # the first line of its stack trace
    root_cause: str = ""  # the last "Caused by"
    client: str = ""
    cluster_uuid: str = ""
    is_json: bool = False


@dataclass(slots=True)
class SlowEntry:
    """One phase of a search on one shard, or the indexing of one document."""

    at: datetime
    node: str
    is_search: bool
    index: str
    took_ms: int
    source: str  # a search's body; a document's is never kept
    client: str = ""
    user: str = ""
    cluster_uuid: str = ""
    is_json: bool = False


@dataclass(slots=True)
class Pause:
    """The garbage collector stopped the JVM."""

    at: datetime | None  # a GC log may give only the uptime
    node: str
    took_ms: float
    is_full: bool
    heap_after_percent: float | None = None


Event = Message | SlowEntry | Pause
