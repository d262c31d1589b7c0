"""The report's one search: counts and newest times by field. No document or value comes back."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eskit.base.errors import EskitError, NotAvailable
from eskit.base.units import from_millis
from eskit.cluster.inference.families import Family, read_successions
from eskit.cluster.inference.field_meanings import WHOLE
from eskit.cluster.inference.mapping_sample import read_mapping_sample
from eskit.cluster.inference.twins import read_twins
from eskit.cluster.model.fields import CONTAINERS, Field, Mapping
from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.model.mappings import names_in_use
from eskit.cluster.model.settings import Settings, read_index_settings
from eskit.cluster.readers.reader import Reader, parser
from eskit.cluster.readers.sources import MOST_COUNTED
from eskit.cluster.requests import batches

LEAST_DOCS = 20  # a share of fewer says nothing
MOST_SHARDS, MOST_FIELDS, MOST_PAIRS, MOST_COMPARED = 100, 30, 5, 8
_PROSE = re.compile(
    r"(?:^|[._])(?:message|msg|body|text|content|description|summary|comment|notes?|log|line|original|raw"
    r"|stack_?trace|stack|trace|exception|payload)$",
    re.IGNORECASE,
)
_MAY_BE_MALFORMED = (*WHOLE, "float", "double", "half_float", "scaled_float", "date", "ip", "geo_point")


@dataclass(frozen=True)
class FieldCounts:
    docs: int  # how many were looked at
    any_ignored: int
    ignored: dict[str, int]  # documents whose value was not indexed, by field
    filled: dict[str, int]  # documents that have the field, where the mapping takes no new ones
    newest_at: datetime | None  # known only if every document was looked at


@dataclass(frozen=True)
class Overlap:
    """How many distinct values a field has in two indices."""

    older: int
    newer: int
    together: int

    @property
    def shared(self) -> int:
        return max(0, self.older + self.newer - self.together)


@dataclass(frozen=True)
class Counts:
    by_index: dict[str, FieldCounts]
    overlaps: dict[str, dict[str, Overlap]]  # by `Twins.pair` and field


def _may_ignore(field: Field, settings: Settings) -> bool:
    if field.type == "keyword":
        limited = "ignore_above" in field.options or "index.mapping.ignore_above" in settings
        return limited and not _PROSE.search(field.parent)  # nobody groups by a message
    lenient = field.options.get("ignore_malformed", settings.get("index.mapping.ignore_malformed"))
    return field.type in _MAY_BE_MALFORMED and str(lenient).lower() == "true"


def _plain_fields(mapping: Mapping) -> dict[str, Field]:
    """Those that a query can count cheaply: indexed, and in no nested document."""
    nested = tuple(f"{path}." for path, field in mapping.fields.items() if field.type == "nested")
    return {
        path: field
        for path, field in mapping.fields.items()
        if field.type not in CONTAINERS and not path.startswith(nested)
        if not (field.is_off("index") or field.is_off("doc_values") or "runtime" in field.options)
        if "script" not in field.options
    }


def _about_index(name: str, mapping: Mapping, settings: Settings) -> dict[str, Any]:
    fields = mapping.fields
    lenient = [path for path in fields if _may_ignore(fields[path], settings)]
    lenient.sort(key=lambda path: int(fields[path].options.get("ignore_above", 0)))
    filters: dict[str, Any] = {"any:": {"exists": {"field": "_ignored"}}}
    filters |= {f"ignored:{path}": {"term": {"_ignored": path}} for path in lenient[:MOST_FIELDS]}
    fixed = [
        path for path, one in _plain_fields(mapping).items() if one.dynamic == "false" and not one.parent
    ]
    if len(fixed) <= MOST_FIELDS:  # in a large schema, most fields are empty by design
        filters |= {f"filled:{path}": {"exists": {"field": path}} for path in fixed}
    inner: dict[str, Any] = {"fields": {"filters": {"filters": filters}}}
    if mapping.time_field:
        inner["newest"] = {"max": {"field": mapping.time_field}}
    return {"filter": {"term": {"_index": name}}, "aggs": inner}


def _comparable(older: Mapping, newer: Mapping) -> list[str]:
    theirs = _plain_fields(older)
    paths = [
        path
        for path, field in _plain_fields(newer).items()
        if field.type in ("keyword", "date", *WHOLE) and path in theirs and theirs[path].type == field.type
    ]
    paths.sort(key=lambda path: (path != newer.time_field, not re.search("id|sku|key$|code", path.lower())))
    return paths[:MOST_COMPARED]


def _about_pair(names: list[str], paths: list[str]) -> dict[str, Any]:
    distinct = {str(place): {"cardinality": {"field": path}} for place, path in enumerate(paths)}
    members = {"older": names[:1], "newer": names[1:], "together": names}
    sides = {side: {"terms": {"_index": own}} for side, own in members.items()}
    return {"filters": {"filters": sides}, "aggs": distinct}


def _within_bounds(indices: list[Index]) -> list[str]:
    names = []
    shards = 0
    for index in indices:
        if index.is_counted and not index.frozen and shards + (index.primaries or 1) <= MOST_SHARDS:
            names.append(index.name)
            shards += index.primaries or 1
    return next(batches(names), [])


def _pairs(reader: Reader) -> dict[str, list[str]]:
    """The fields to compare, for twins that are small enough to be counted whole."""
    mappings = read_mapping_sample(reader).by_index
    pairs: dict[str, list[str]] = {}
    for twins in read_twins(reader):
        both = (twins.older[-1], twins.newer)
        if all(one.name in mappings and (one.docs or 0) <= MOST_COUNTED for one in both):
            paths = _comparable(mappings[both[0].name], mappings[both[1].name])
            if paths and len(pairs) < MOST_PAIRS:
                pairs[twins.pair] = paths
    return pairs


def _docs_before(family: Family) -> int:
    return sum(index.docs or 0 for index in family.members[-4:-1])


@parser
def read_counts(reader: Reader) -> Counts:
    """Not available where the search fails, as it does for an account that may only monitor."""
    indices, settings = read_indices(reader), read_index_settings(reader)
    mappings = read_mapping_sample(reader).by_index
    heads = {family.newest.name for family in read_successions(reader) if _docs_before(family) >= LEAST_DOCS}
    in_use = [
        name
        for name in names_in_use(reader)
        if name in mappings and (name in heads or (indices[name].docs or 0) >= LEAST_DOCS)
        if settings.get(name, {}).get("index.blocks.read") != "true"
    ]
    pairs = _pairs(reader)
    wanted = dict.fromkeys([*(name for pair in pairs for name in pair.split(",")), *in_use])
    names = _within_bounds([indices[name] for name in wanted])
    if not names:
        return Counts({}, {})
    in_use = [name for name in in_use if name in names]
    pairs = {pair: paths for pair, paths in pairs.items() if set(pair.split(",")) <= set(names)}
    asked = {f"i{n}": _about_index(one, mappings[one], settings.get(one, {})) for n, one in enumerate(in_use)}
    asked |= {f"p{n}": _about_pair(pair.split(","), pairs[pair]) for n, pair in enumerate(pairs)}
    try:
        reply = reader.get("field_counts", ",".join(names), json.dumps(asked))
    except EskitError as error:
        raise NotAvailable(error.message) from error
    if "aggregations" not in reply:
        raise NotAvailable("The account may search none of the indices.")
    answers = reply["aggregations"]
    whole = not reply.get("timed_out") and not reply.get("_shards", {}).get("failed")
    return Counts(
        {name: _field_counts(answers[f"i{n}"], indices[name], whole) for n, name in enumerate(in_use)},
        {pair: _overlaps(answers[f"p{n}"], pairs[pair]) for n, pair in enumerate(pairs) if whole},
    )


def _field_counts(answer: dict[str, Any], index: Index, whole: bool) -> FieldCounts:
    counts: dict[str, dict[str, int]] = {"any": {}, "ignored": {}, "filled": {}}
    for key, bucket in answer["fields"]["buckets"].items():
        what, _, path = key.partition(":")
        counts[what][path] = bucket["doc_count"]
    newest = answer.get("newest", {}).get("value")
    is_known = whole and newest and max(index.docs or 0, answer["doc_count"]) < MOST_COUNTED
    newest_at = from_millis(int(newest)) if is_known and 0 < newest < 2**42 else None
    return FieldCounts(answer["doc_count"], counts["any"][""], counts["ignored"], counts["filled"], newest_at)


def _overlaps(answer: dict[str, Any], paths: list[str]) -> dict[str, Overlap]:
    sides = [answer["buckets"][side] for side in ("older", "newer", "together")]
    return {path: Overlap(*(side[str(place)]["value"] for side in sides)) for place, path in enumerate(paths)}
