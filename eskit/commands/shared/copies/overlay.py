"""A mapping with a change laid over it. What the change does not name stays, and null removes."""

from copy import deepcopy
from typing import Any

from eskit.commands.shared.copies.mapping_diff import SECTIONS, Mapping

OBJECTS = {"object", "nested", "passthrough"}
_WHOLE = {"long", "integer", "short", "byte", "unsigned_long"}
_NUMBERS = _WHOLE | {"double", "float", "half_float", "scaled_float"}
_DATES = {"date", "date_nanos"}
_TEXTS = {"text", "search_as_you_type"}
_COLUMNS = _NUMBERS | _DATES | {"keyword", "ip", "boolean", "geo_point"}
_VALUES = _COLUMNS | _TEXTS | {"match_only_text", "wildcard", "version", "completion"}
# The types that take each option. When a field's type changes, it keeps the options that the new type takes.
_TAKEN_BY = {
    **dict.fromkeys(("fields", "copy_to", "meta"), _VALUES),
    **dict.fromkeys(("index", "store"), _COLUMNS | _TEXTS),
    **dict.fromkeys(("analyzer", "search_analyzer", "search_quote_analyzer", "term_vector"), _TEXTS),
    **dict.fromkeys(("norms", "similarity"), _TEXTS | {"keyword"}),
    **dict.fromkeys(("format", "locale"), _DATES | {"date_range"}),
    **dict.fromkeys(("properties", "dynamic", "enabled"), OBJECTS),
    "doc_values": _COLUMNS,
    "coerce": _NUMBERS - {"unsigned_long"},
    "ignore_malformed": _NUMBERS | _DATES | {"ip", "geo_point"},
    "ignore_above": {"keyword", "wildcard", "flattened"},
    "eager_global_ordinals": {"keyword", "text"},
}
_ALIKE = (_NUMBERS, _DATES, {"keyword", "wildcard"})  # a `null_value` of one type suits the others
# The server leaves these out of a mapping, so naming them is no change.
_DEFAULTS = {"index": True, "doc_values": True, "store": False, "enabled": True, "fielddata": False}


def laid_over(old: Mapping, *changes: Mapping) -> Mapping:
    new = deepcopy(old)
    for change in changes:
        for key, value in change.items():
            if key == "properties" and isinstance(value, dict):
                _lay_fields(new, key, value)
            elif key in SECTIONS and isinstance(value, dict):
                _put(new, key, _without_nulls(new.get(key, {}) | value) or None)
            elif key == "dynamic_templates" and isinstance(value, list):
                _put(new, key, _templates(new.get(key, []), value) or None)
            else:
                _put(new, key, value)
    return new


def _put(holder: Mapping, key: str, value: Any) -> None:
    if value is None:
        holder.pop(key, None)
    else:
        holder[key] = deepcopy(value)


def _without_nulls(named: Mapping) -> Mapping:
    return {name: value for name, value in named.items() if value is not None}


def _templates(old: list[Any], change: list[Any]) -> list[Any]:
    """The first that matches a field wins, so those that were there keep their places."""
    if not all(isinstance(template, dict) for template in change):
        return change  # the server says what is wrong with it
    by_name = {name: body for template in (*old, *change) for name, body in template.items()}
    return [{name: body} for name, body in _without_nulls(by_name).items()]


def _lay_fields(parent: Mapping, section: str, changes: Mapping) -> None:
    fields = parent.setdefault(section, {})
    for name, change in changes.items():
        head, dot, rest = name.partition(".")
        if dot and name not in fields and parent.get("subobjects") not in (False, "false"):
            holder = fields.get(head) if isinstance(fields.get(head), dict) else {}
            _lay_fields(holder, "properties" if type_of(holder) in OBJECTS else "fields", {rest: change})
            _put(fields, head, holder or None)
        elif isinstance(change, dict):
            fields[name] = _field(fields.get(name), change)
        else:
            _put(fields, name, change)
    if not fields:
        del parent[section]


def type_of(field: Mapping) -> str:
    return str(field.get("type", "object"))


def _field(old: Any, change: Mapping) -> Mapping:
    old = old if isinstance(old, dict) else {}
    kind = type_of(change if "type" in change or "properties" in change else old)
    if "type" not in change and {kind, type_of(old)} <= OBJECTS:
        kind = type_of(old)
    field = {key: value for key, value in old.items() if _is_kept(key, type_of(old), kind)}
    for key, value in change.items():
        if key in ("properties", "fields") and isinstance(value, dict):
            _lay_fields(field, key, value)
        else:
            _put(field, key, None if key in _DEFAULTS and value is _DEFAULTS[key] else value)
    return field


def _is_kept(option: str, before: str, after: str) -> bool:
    if option == "null_value":
        return before == after or any({before, after} <= family for family in _ALIKE)
    return before == after or after in _TAKEN_BY.get(option, ())
