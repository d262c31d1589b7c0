"""What one index holds: its definition, its documents, the writes it has taken, and its segments."""

import json
from typing import Any

from eskit.base.errors import EskitError
from eskit.cluster.model.settings import IndexState, Settings, flatten
from eskit.cluster.readers.reader import Reader, parser


@parser
def read_definition(reader: Reader, index: str) -> tuple[Settings, dict[str, Any]]:
    """Settings and mapping, unmasked: a copy with `max_token_length` masked would be no copy."""
    entry = reader.get("definition", index)[index]
    return flatten(entry["settings"]), entry["mappings"]


def data_identity(state: IndexState) -> str:
    """Changes when the index is made anew or restored. Restoring over a closed index keeps its UUID."""
    return f"{state.uuid}/{state.settings.get('index.history.uuid', '')}"


def _whole(index: str, answered: int, asked: int) -> None:
    if answered < asked:
        message = f"Only {answered} of the {asked} shards of {index} answered."
        raise EskitError(message, "`eskit health report` shows why.")


@parser
def read_document_count(reader: Reader, index: str) -> int:
    """As of the last refresh. Unlike the count in a listing, it leaves out nested objects."""
    reply = reader.get("count", index)
    _whole(index, reply["_shards"]["successful"], reply["_shards"]["total"])
    return int(reply["count"])


@parser
def read_writes(reader: Reader, index: str) -> int:
    """How many writes the index has ever taken. An update or a delete counts, refreshed or not."""
    shards = reader.get("sequence_numbers", index).get("indices", {}).get(index, {}).get("shards", {})
    numbers = [
        copy["seq_no"]["max_seq_no"] + 1
        for copies in shards.values()
        for copy in copies
        if copy["routing"]["primary"] and "seq_no" in copy
    ]
    health = reader.get("index_health", index)["indices"][index]
    _whole(index, len(numbers), health["number_of_shards"])
    return int(sum(numbers))


@parser
def read_created_by(reader: Reader, task: str) -> int:
    """How many documents a reindex task has created. Those that it found in its way do not count."""
    reply = reader.get("task", task)
    status = reply.get("response") or reply["task"].get("status") or {}
    return int(status.get("created", 0))


@parser
def sample_matches(reader: Reader, copy: str, source: str) -> bool:
    """Whether the copy's first documents are all in the source, with the same ids and contents."""
    sample = _hits(reader.get("sample", copy))
    if not sample:
        return True
    ids = json.dumps([id for id, _ in sample])
    originals = _hits(reader.get("documents", source, ids))
    return all(document in originals for document in sample)


def _hits(reply: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(hit["_id"], hit.get("_source")) for hit in reply["hits"]["hits"]]


@parser
def read_segments(reader: Reader, names: str) -> dict[str, list[list[dict[str, Any]]]]:
    """By index, the segments of each copy of each shard."""
    reply = reader.get("segments", names)
    if failed := reply["_shards"]["failed"]:
        raise EskitError(f"{failed} shards did not report their segments.", "See `eskit health report`.")
    return {
        name: [list(copy["segments"].values()) for copies in entry["shards"].values() for copy in copies]
        for name, entry in reply["indices"].items()
    }


@parser
def read_search_segments(reader: Reader, names: str) -> dict[str, int]:
    """By index, how many segments searches use, over all copies of its shards."""
    return {
        name: sum(segment["search"] for copy in copies for segment in copy)
        for name, copies in read_segments(reader, names).items()
    }


@parser
def read_field_range(reader: Reader, index: str, field: str) -> tuple[float, float] | None:
    """The least and the greatest value of a number or a date. None if no document has the field."""
    reply = reader.get("field_range", index, field)
    _whole(index, reply["_shards"]["successful"], reply["_shards"]["total"])
    least, greatest = (reply["aggregations"][end]["value"] for end in ("min", "max"))
    return None if least is None else (least, greatest)
