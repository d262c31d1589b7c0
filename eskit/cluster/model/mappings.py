"""How much of each mapping limit an index uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eskit.cluster.inference.usage import read_usage
from eskit.cluster.model.indices import Index, read_indices
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.readers.reader import Reader, parser
from eskit.cluster.requests import batches

MOST_MAPPINGS = 100
FIELDS = "index.mapping.total_fields.limit"
DEPTH = "index.mapping.depth.limit"
NESTED = "index.mapping.nested_fields.limit"
NAME_LENGTH = "index.mapping.field_name_length.limit"


@dataclass(frozen=True)
class MappingSize:
    used: dict[str, int]  # by the setting that limits it
    grows: bool  # documents can add fields


@dataclass(frozen=True)
class MappingSizes:
    by_index: dict[str, MappingSize]
    unread: int  # indices in use that were left out


def _walk(parent: dict[str, Any], depth: int) -> Iterator[tuple[str, dict[str, Any], int]]:
    """Objects, multi-fields and aliases all count as fields. What is inside an object is one level down."""
    for name, field in (parent.get("properties", {}) | parent.get("fields", {})).items():
        is_object = field.get("type", "object") in ("object", "nested")
        level = depth + 1 if is_object else depth
        yield name, field, level
        yield from _walk(field, level)


def measure(mapping: dict[str, Any]) -> MappingSize:
    fields = list(_walk(mapping, 1))
    used = {
        FIELDS: len(fields) + len(mapping.get("runtime", {})),
        DEPTH: max((level for _, _, level in fields), default=1),
        NESTED: sum(field.get("type") == "nested" for _, field, _ in fields),
        NAME_LENGTH: max((len(name) for name, _, _ in fields), default=0),
    }
    modes = [mapping.get("dynamic", True), *(field.get("dynamic", False) for _, field, _ in fields)]
    return MappingSize(used, any(str(mode).lower() not in ("false", "strict") for mode in modes))


@parser
def _read_wanted(reader: Reader) -> list[Index]:
    """First those with a limit of their own, then write indices, then the newest."""
    usage, settings = read_usage(reader), read_index_settings(reader)

    def urgency(index: Index) -> tuple[bool, bool, float]:
        limited = not settings.get(index.name, {}).keys().isdisjoint((FIELDS, DEPTH, NESTED, NAME_LENGTH))
        return limited, index.name in usage.written, index.created_at.timestamp() if index.created_at else 0

    wanted = [
        index
        for index in read_indices(reader).values()
        if usage.in_use(index) and settings.get(index.name, {}).get("index.blocks.metadata") != "true"
    ]
    return sorted(wanted, key=urgency, reverse=True)


def names_in_use(reader: Reader) -> list[str]:
    return next(batches(index.name for index in _read_wanted(reader)[:MOST_MAPPINGS]), [])


@parser
def read_mappings_in_use(reader: Reader) -> dict[str, dict[str, Any]]:
    """One request's worth."""
    names = names_in_use(reader)
    reply = reader.get("mappings", ",".join(names)) if names else {}
    return {name: entry["mappings"] for name, entry in sorted(reply.items())}


@parser
def read_mapping_sizes(reader: Reader) -> MappingSizes:
    sizes = {name: measure(mapping) for name, mapping in read_mappings_in_use(reader).items()}
    return MappingSizes(sizes, len(_read_wanted(reader)) - len(names_in_use(reader)))
