"""A line of a JSON log: ECS from Elasticsearch 8 on, and the older layout of 7 and OpenSearch."""

from datetime import datetime
from typing import Any, NamedTuple

from pydantic_core import from_json

from eskit.logs.events import Message, SlowEntry
from eskit.logs.limits import LONGEST_NAME, LONGEST_TEXT
from eskit.logs.plain_format import is_deprecation, parse_slow_text
from eskit.logs.traces import add_trace_line


class _Keys(NamedTuple):
    time: str
    level: str
    logger: str
    node: str
    cluster_uuid: str
    client: str
    took: str
    shard: str
    source: str
    slow_id: str


_ECS = _Keys(
    time="@timestamp",
    level="log.level",
    logger="log.logger",
    node="elasticsearch.node.name",
    cluster_uuid="elasticsearch.cluster.uuid",
    client="elasticsearch.http.request.x_opaque_id",
    took="elasticsearch.slowlog.took_millis",
    shard="elasticsearch.slowlog.message",
    source="elasticsearch.slowlog.source",
    slow_id="elasticsearch.slowlog.id",
)
_OLDER = _Keys(
    time="timestamp",
    level="level",
    logger="component",
    node="node.name",
    cluster_uuid="cluster.uuid",
    client="x-opaque-id",
    took="took_millis",
    shard="message",
    source="source",
    slow_id="id",
)


def parse_json(line: str) -> Message | SlowEntry | None:
    if line[-1] == ",":  # in the older layout, a stack trace follows on lines of its own
        line = line[:-1] + "}"
    try:
        record = from_json(line, cache_strings="keys")
        keys = _ECS if _ECS.time in record else _OLDER
        if keys.took in record:
            return _slow_entry(record, keys)
        return _message(record, keys)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        return None


def _name(value: Any) -> str:
    return str(value)[:LONGEST_NAME] if value else ""


def _slow_entry(record: dict[str, Any], keys: _Keys) -> SlowEntry:
    get = record.get
    shard = get(keys.shard) or ""  # [index][0] for a search, and [index/uuid] for a document
    index, slash, _ = shard[1:].partition("]")[0].partition("/")
    is_search = not slash and not get(keys.logger, "").endswith(".index")
    return SlowEntry(
        datetime.fromisoformat(record[keys.time]),
        _name(get(keys.node)),
        is_search,
        index[:LONGEST_NAME],
        min(int(record[keys.took]), 10**12),
        str(get(keys.source) or "") if is_search else "",
        _name(get(keys.slow_id)) if is_search else "",  # a document's is its _id
        _name(get("user.effective.name") or get("user.name")),
        _name(get(keys.cluster_uuid)),
        True,
    )


def _message(record: dict[str, Any], keys: _Keys) -> Message | SlowEntry:
    at = datetime.fromisoformat(record[keys.time])
    node = _name(record.get(keys.node))
    logger = record.get(keys.logger, "")
    text = record["message"].strip()
    if slow := parse_slow_text(at, node, logger, text):
        slow.is_json = True
        return slow
    level = _name(record[keys.level]).strip()
    dataset = str(record.get("event.dataset") or record.get("type"))
    marker = "".join(record.get("tags", ())).strip()  # the index or shard, which other layouts put first
    message = Message(
        at,
        node,
        level,
        logger.rpartition(".")[2][:LONGEST_NAME],
        f"{marker} {text}".lstrip()[:LONGEST_TEXT],
        is_deprecation="deprecation" in dataset or is_deprecation(level, logger),
        client=_name(record.get(keys.client)),
        cluster_uuid=_name(record.get(keys.cluster_uuid)),
        is_json=True,
    )
    for line in _trace(record):
        add_trace_line(message, line)
    return message


def _trace(record: dict[str, Any]) -> list[str]:
    lines: list[str] = record.get("stacktrace") or record.get("error.stack_trace", "").splitlines()
    if not lines and "error.type" in record:
        return [f"{record['error.type']}: {record.get('error.message', '')}"]
    return lines
