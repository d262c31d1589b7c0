"""A shard's documents by sequence number. Every write takes the next one, and its document gives up the old."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from eskit.base.errors import EskitError
from eskit.cluster.model.settings import read_states
from eskit.cluster.readers.reader import Reader, parser

Span = tuple[int, int]  # from this sequence number up to, but without, that one


class Checkpoint(NamedTuple):
    """Each is the number after the last."""

    written: int
    replicated: int  # every copy of the shard has the writes below this, and none is ever taken back
    term: int  # rises when another copy takes over, which may reuse the numbers from `replicated` on


class Version(NamedTuple):
    id: str
    routing: str | None
    version: int
    seq_no: int


@parser
def read_checkpoints(reader: Reader, index: str) -> list[Checkpoint]:
    """In order of shard."""
    state = read_states(reader, [index]).get(index)
    shards = reader.get("sequence_numbers", index).get("indices", {}).get(index, {}).get("shards", {})
    found = []
    for shard in map(str, range(int(state.settings["index.number_of_shards"]) if state else 1)):
        primary: dict[str, Any] = next(
            (copy for copy in shards.get(shard, ()) if copy["routing"]["primary"]), {}
        )
        if not state or "seq_no" not in primary:
            raise EskitError(f"Shard {shard} of {index} did not answer.", "`eskit health report` shows why.")
        numbers, term = primary["seq_no"], (state.primary_terms or {})[shard]
        found.append(Checkpoint(numbers["max_seq_no"] + 1, numbers["global_checkpoint"] + 1, term))
    return found


@parser
def read_span_counts(
    reader: Reader, index: str, shard: int, within: tuple[Span, ...], spans: tuple[Span, ...]
) -> list[int]:
    """How many documents lie in each of the spans, which are in order and make up those of `within`."""
    reply = _search(reader, "range_counts", index, shard, json.dumps(within), json.dumps(spans))
    return [bucket["doc_count"] for bucket in reply["aggregations"]["ranges"]["buckets"]]


@parser
def read_versions(reader: Reader, index: str, shard: int, spans: Sequence[Span], most: int) -> list[Version]:
    """Of all documents in the spans, which must be fewer than `most`."""
    reply = _search(reader, "range_versions", index, shard, json.dumps(spans), str(most))
    hits = reply.get("hits", {}).get("hits", [])
    if len(hits) >= most:
        raise EskitError(f"Shard {shard} of {index} gave more documents than it had counted.")
    return [Version(hit["_id"], hit.get("_routing"), hit["_version"], hit["_seq_no"]) for hit in hits]


def _search(reader: Reader, source: str, index: str, shard: int, *arguments: str) -> Any:
    reply = reader.get(source, index, str(shard), *arguments)
    if reply["timed_out"] or reply["_shards"]["successful"] != 1:
        raise EskitError(f"Shard {shard} of {index} gave only part of its documents.")
    return reply
