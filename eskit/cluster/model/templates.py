"""Index templates, and which of them shape an index."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eskit.base.errors import NotAvailable
from eskit.base.text import matcher
from eskit.cluster.model.settings import Settings, flatten
from eskit.cluster.readers.reader import Reader, parser

_BACKING_INDEX = re.compile(r"\.(?:migrated-)*(?:ds|fs)-(.+?)(-\d{4}\.\d\d\.\d\d)?-\d{6}")


@dataclass(frozen=True)
class Template:
    name: str
    kind: str  # index, component or legacy
    patterns: list[str]
    priority: int
    components: list[str]
    makes_stream: bool
    settings: Settings  # its own
    aliases: dict[str, Any]
    mappings: dict[str, Any]
    managed: bool  # installed by the server or by Kibana

    @cached_property
    def _matcher(self) -> re.Pattern[str]:
        return matcher(self.patterns)

    def matches(self, name: str) -> bool:
        return bool(self._matcher.match(name))


def _parse(name: str, kind: str, outer: dict[str, Any], inner: dict[str, Any]) -> Template:
    return Template(
        name=name,
        kind=kind,
        patterns=outer.get("index_patterns", []),
        priority=outer.get("priority") or outer.get("order") or 0,
        components=outer.get("composed_of", []),
        makes_stream="data_stream" in outer,
        settings=flatten(inner.get("settings") or {}),
        aliases=inner.get("aliases") or {},
        mappings=inner.get("mappings") or {},
        managed=bool((outer.get("_meta") or {}).get("managed")),
    )


@parser
def read_templates(reader: Reader) -> list[Template]:
    templates = [
        _parse(entry["name"], kind, entry[f"{kind}_template"], entry[f"{kind}_template"].get("template", {}))
        for kind in ("index", "component")
        for entry in reader.get(f"{kind}_templates")[f"{kind}_templates"]
    ]
    with suppress(NotAvailable):  # Serverless has none
        templates += [_parse(name, "legacy", t, t) for name, t in reader.get("legacy_templates").items()]
    return sorted(templates, key=lambda template: template.name)


def stream_or_own_name(index: str) -> str:
    backing = _BACKING_INDEX.fullmatch(index)
    return backing[1] if backing else index


def templates_for(templates: list[Template], index: str) -> list[Template]:
    """The templates that a new index of this name would get, weakest first."""
    name = stream_or_own_name(index)
    matching = [template for template in templates if template.matches(name)]
    matching.sort(key=lambda template: template.priority)
    winner = next((template for template in reversed(matching) if template.kind == "index"), None)
    if winner is None:
        return matching  # legacy templates all apply, but only where no index template does
    components = {template.name: template for template in templates if template.kind == "component"}
    return [*(components[name] for name in winner.components if name in components), winner]


def merged_mappings(layers: list[Template]) -> dict[str, Any]:
    """The mapping that these templates give together, weakest first."""
    merged: dict[str, Any] = {}
    for layer in layers:
        merged = _merge(merged, layer.mappings)
    return merged


def _merge(weak: dict[str, Any], strong: dict[str, Any]) -> dict[str, Any]:
    """Objects are joined, while a field or a dynamic template replaces the one of its name."""
    merged = weak | strong
    for key in weak.keys() & strong.keys():
        if key == "properties":
            merged[key] = weak[key] | strong[key]
            for name in weak[key].keys() & strong[key].keys():
                if _is_object(weak[key][name]) and _is_object(strong[key][name]):
                    merged[key][name] = _merge(weak[key][name], strong[key][name])
        elif key == "dynamic_templates":
            by_name = {name: entry for entry in (*weak[key], *strong[key]) for name in entry}
            merged[key] = list(by_name.values())
        elif isinstance(weak[key], dict) and isinstance(strong[key], dict):
            merged[key] = weak[key] | strong[key]
    return merged


def _is_object(field: dict[str, Any]) -> bool:
    return field.get("type", "object") in ("object", "nested")


def source_of(templates: list[Template], index: str, key: str) -> Template | None:
    """The template whose value for a setting a new index of this name would get."""
    return next(
        (template for template in reversed(templates_for(templates, index)) if key in template.settings), None
    )
