"""A mapping as a flat list of fields."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

CONTAINERS = ("object", "nested")
TIME_FIELDS = ("@timestamp", "timestamp", "time", "ts", "event_time")
GUESSED_FORMAT = "yyyy/MM/dd HH:mm:ss||yyyy/MM/dd||epoch_millis"
_GUESSED_TEXT = {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}}
_GUESSED_TYPES = ("long", "float", "boolean", "date", "object")


@dataclass(frozen=True, slots=True)
class Field:
    type: str
    options: dict[str, Any]  # as in the mapping, without `properties`
    dynamic: str  # what happens to new keys: inside it for an object, otherwise beside it
    parent: str = ""  # for a multi-field, the field whose value it indexes

    def is_off(self, option: str) -> bool:
        return str(self.options.get(option)).lower() == "false"

    @property
    def looks_guessed(self) -> bool:
        """Whether dynamic mapping would have made it just so."""
        if self.options == _GUESSED_TEXT or self.options.get("format") == GUESSED_FORMAT:
            return True
        return self.type in _GUESSED_TYPES and self.options.keys() <= {"type"}


@dataclass(frozen=True, eq=False)
class Mapping:
    raw: dict[str, Any]

    @property
    def dynamic(self) -> str:
        if str(self.raw.get("enabled")).lower() == "false":
            return "false"
        return str(self.raw.get("dynamic", True)).lower()

    @cached_property
    def fields(self) -> dict[str, Field]:
        """By path, as a search sees them: an alias is its target, and a runtime field hides a mapped one."""
        fields = dict(_walk(self.raw, "", self.dynamic))
        for path, field in fields.items():
            if field.type == "alias" and field.options.get("path") in fields:
                target = field.options["path"]
                fields[path] = replace(fields[target], parent=target)
        for path, options in self.raw.get("runtime", {}).items():
            fields[path] = Field(options.get("type", "keyword"), {"runtime": True}, self.dynamic)
        return fields

    @property
    def time_field(self) -> str | None:
        """The field that marks its documents as events."""
        for path in TIME_FIELDS:
            if path in self.fields and self.fields[path].type in ("date", "date_nanos"):
                return path
        return None

    def closed_at(self, path: str) -> tuple[str, str] | None:
        """The object that keeps an unmapped field out, and the option by which it does. The root is ""."""
        while "." in path:
            path = path.rpartition(".")[0]
            holder = self.fields.get(path)
            if holder and holder.is_off("enabled"):
                return path, "enabled: false"
            if holder:
                return (path, f"dynamic: {holder.dynamic}") if holder.dynamic in ("false", "strict") else None
        if str(self.raw.get("enabled")).lower() == "false":
            return "", "enabled: false"
        return ("", f"dynamic: {self.dynamic}") if self.dynamic in ("false", "strict") else None


def _walk(holder: dict[str, Any], prefix: str, dynamic: str) -> Iterator[tuple[str, Field]]:
    for name, definition in holder.get("properties", {}).items():
        path = prefix + name
        options = {key: value for key, value in definition.items() if key != "properties"}
        own = str(options.get("dynamic", dynamic)).lower()
        yield path, Field(options.get("type", "object"), options, own)
        for suffix, inner in options.get("fields", {}).items():
            yield f"{path}.{suffix}", Field(inner.get("type", "object"), inner, own, parent=path)
        yield from _walk(definition, f"{path}.", own)


def parse_mappings(reply: dict[str, Any]) -> dict[str, Mapping]:
    """Neighbours with the same mapping share one object, so a series is walked once."""
    mappings = {}
    last = Mapping({})
    for name in sorted(reply):
        if reply[name]["mappings"] != last.raw:
            last = Mapping(reply[name]["mappings"])
        mappings[name] = last
    return mappings
