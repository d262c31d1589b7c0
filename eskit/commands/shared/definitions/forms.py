"""One form for all the ways in which a person or a server writes the same definition."""

import json
from contextlib import suppress
from copy import deepcopy
from datetime import timedelta
from typing import Any

from eskit.base.errors import UsageError
from eskit.base.units import parse_duration, parse_size
from eskit.cluster.model.definitions import (
    COMPONENT,
    ILM_POLICY,
    INDEX_TEMPLATE,
    LEGACY_TEMPLATE,
    SETTING,
    SLM_POLICY,
)
from eskit.cluster.model.settings import flatten
from eskit.cluster.model.template_bodies import without_dates

MAPPING = "mapping"  # that of an index, which is compared but never written
TEMPLATES = (COMPONENT, INDEX_TEMPLATE, LEGACY_TEMPLATE)

# What a server fills in, by path. Each is removed in turn, so an object comes after what it holds.
_TEMPLATE_DEFAULTS: dict[str, Any] = {
    "template.lifecycle.enabled": True,
    "template": {},
    "composed_of": [],
    "ignore_missing_component_templates": [],
    "order": 0,
    "priority": 0,
    "deprecated": False,
    "_meta": {},
    "data_stream.hidden": False,
    "data_stream.allow_custom_routing": False,
    "data_stream.failure_store": False,
    "data_stream.timestamp_field": {"name": "@timestamp"},
}
_ILM_DEFAULTS: dict[str, Any] = {
    "policy.phases.*.min_age": "0ms",
    "policy.phases.*.actions.allocate.include": {},
    "policy.phases.*.actions.allocate.exclude": {},
    "policy.phases.*.actions.allocate.require": {},
    "policy.phases.*.actions.delete.delete_searchable_snapshot": True,
    "policy.phases.*.actions.downsample.wait_timeout": "1d",
    "policy.phases.*.actions.migrate.enabled": True,
    "policy.phases.*.actions.searchable_snapshot.force_merge_index": True,
    "policy.phases.*.actions.shrink.allow_write_after_shrink": False,
    "policy.phases.*.actions": {},
    "policy.deprecated": False,
    "policy._meta": {},
}
_MAPPING_DEFAULTS: dict[str, Any] = {
    "_source.includes": [],
    "_source.excludes": [],
    "_source": {},
    "dynamic_templates": [],
    "properties": {},
}
_DURATIONS = ("_age", "expire_after", "data_retention", "wait_timeout")
_TIME_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_SIZE_UNITS = {"tb": 1024**4, "gb": 1024**3, "mb": 1024**2, "kb": 1024, "b": 1}


def setting_text(value: Any) -> Any:
    """A server keeps each setting as text, or as a list of text."""
    if isinstance(value, list):
        return [setting_text(item) for item in value]
    return value if value is None or isinstance(value, str) else json.dumps(value)


def inner_of(kind: str, body: dict[str, Any]) -> dict[str, Any]:
    """The part of a template that holds its settings, mappings and aliases."""
    return body if kind == LEGACY_TEMPLATE else body.get("template") or {}


def writable(kind: str, body: Any) -> Any:
    """A body from a file, in the form in which a cluster's is read. It means the same to a server."""
    if kind == SETTING:
        return setting_text(body)
    body = without_dates(deepcopy(body))
    if kind not in TEMPLATES:
        return body
    if isinstance(body.get("index_patterns"), str):
        body["index_patterns"] = [body["index_patterns"]]
    inner = inner_of(kind, body)
    if inner.get("settings"):
        inner["settings"] = {
            key if key.startswith("index.") else f"index.{key}": setting_text(value)
            for key, value in flatten(inner["settings"]).items()
        }
    for alias in (inner.get("aliases") or {}).values():
        both = alias.pop("routing", None)
        for key in ("index_routing", "search_routing"):
            if alias.get(key, both) is not None:  # a server drops a routing that is a number
                alias[key] = setting_text(alias.get(key, both))
    return body


def comparable(kind: str, body: Any) -> Any:
    """Equal for two bodies that define the same. A pipeline is kept as it was sent, so it is left alone."""
    if kind == MAPPING:
        return _mapping(deepcopy(body))
    body = writable(kind, body)
    if kind == SETTING:
        return ",".join(body) if isinstance(body, list) else body
    if kind in TEMPLATES:
        return _template(kind, body)
    if kind == ILM_POLICY:
        body["policy"]["phases"] = _amounts(body["policy"]["phases"])
        return _without(body, _ILM_DEFAULTS)
    if kind == SLM_POLICY:
        body["retention"] = _amounts(body.get("retention") or {})
        return _without(body, {"retention": {}, "config": {}})
    return body


def _template(kind: str, body: dict[str, Any]) -> dict[str, Any]:
    inner = inner_of(kind, body)
    settings = inner.get("settings") or {}
    for key, value in settings.items():
        if isinstance(value, list) and len(value) == 1:
            settings[key] = value[0]
    inner["mappings"] = _mapping(inner.get("mappings") or {})
    for alias in (inner.get("aliases") or {}).values():
        alias |= {key: _typed(alias[key]) for key in ("is_write_index", "is_hidden") if key in alias}
        _without(alias, {"filter": {}, "is_write_index": None, "is_hidden": None})
    if inner.get("lifecycle"):
        inner["lifecycle"] = _amounts(inner["lifecycle"])
    _without(inner, {"settings": {}, "mappings": {}, "aliases": {}})
    for key in body.keys() & {
        "version",
        "priority",
        "order",
        "deprecated",
        "allow_auto_create",
        "data_stream",
    }:
        body[key] = _amounts(body[key])
    return _without({key: value for key, value in body.items() if value is not None}, _TEMPLATE_DEFAULTS)


def _mapping(mapping: dict[str, Any]) -> dict[str, Any]:
    if list(mapping) == ["_doc"]:
        mapping = mapping["_doc"]
    return _without(_field(mapping), _MAPPING_DEFAULTS)


def _field(field: dict[str, Any]) -> dict[str, Any]:
    same = {key: _typed(value) for key, value in field.items()}
    if "null_value" in field:
        same["null_value"] = field["null_value"]
    for key in field.keys() & {"properties", "fields"}:
        same[key] = {name: _field(inner) for name, inner in field[key].items()}
    if same.get("type") == "object":
        del same["type"]
    if isinstance(field.get("copy_to"), str):
        same["copy_to"] = [field["copy_to"]]
    return same


def _typed(value: Any) -> Any:
    """A server reads "true" as true, and "5" as 5."""
    if value in ("true", "false"):
        return value == "true"
    is_number = isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 19
    return int(value) if is_number and str(int(value)) == value else value


def _amounts(value: Any, key: str = "") -> Any:
    """With each size and duration in the largest unit that is exact."""
    if isinstance(value, dict):
        return {name: _amounts(item, name) for name, item in value.items() if item is not None}
    with suppress(UsageError):  # the server says what is wrong with it
        if key.endswith(_DURATIONS):
            return _in_units(parse_duration(str(value)) // timedelta(milliseconds=1), _TIME_UNITS)
        if key.endswith("_size"):
            return _in_units(parse_size(str(value)), _SIZE_UNITS)
    return _typed(value)


def _in_units(amount: int, units: dict[str, int]) -> str:
    unit = next(unit for unit, size in units.items() if size == 1 or (amount and amount % size == 0))
    return f"{amount // units[unit]}{unit}"


def _without(body: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    for path, default in defaults.items():
        _remove(body, path.split("."), default)
    return body


def _remove(value: Any, path: list[str], default: Any) -> None:
    if not isinstance(value, dict):
        return
    first, *rest = path
    for key in list(value) if first == "*" else value.keys() & {first}:
        if rest:
            _remove(value[key], rest, default)
        elif value[key] in (default, None):
            del value[key]
