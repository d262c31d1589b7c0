"""A search's shape: its body without the literals, but with whatever makes it costly."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

from pydantic_core import from_json

from eskit.logs.limits import LONGEST_NAME, LONGEST_TEXT, MOST_NAMES

# `shape_cache` counts on these being powers of ten.
DEEP_FROM = 1_000
LARGE_SIZE = 10_000
MANY_TERMS = 1_000


class Cost(StrEnum):
    LEADING_WILDCARD = "leading wildcard"
    REGEXP = "regexp"
    SCRIPT = "script"
    DEEP_PAGING = "deep paging"
    HUGE_PAGE = "huge page"
    HUGE_TERMS_LIST = "huge terms list"
    HUGE_AGGREGATION = "huge aggregation"
    FUZZY = "fuzzy matching"
    JOIN = "parent-child join"


class Shape(NamedTuple):
    text: str
    costs: tuple[Cost, ...] = ()
    costly_fields: tuple[str, ...] = ()


Costs = set[tuple[Cost, str]]  # each with its field, where it has one
_ANY = '"?"'
_NAMES = {"field", "fields", "default_field", "path", "order"}  # their values are no literals
# Options that servers write out with their defaults, which differ by version.
_NOISE = {
    *("boost", "_name", "adjust_pure_negative", "ignore_unmapped", "timeout", "version", "explain"),
    *("seq_no_primary_term", "min_doc_count", "shard_min_doc_count", "show_term_doc_count_error"),
    *("operator", "prefix_length", "max_expansions", "zero_terms_query", "fuzzy_transpositions", "slop"),
    *("auto_generate_synonyms_phrase_query", "lenient", "keyed", "offset", "pit", "stats"),
}
_LEADING = re.compile(r"[*?]+[^*?]")
_QUOTED = re.compile(r'"[^"]*"')
_LEADING_IN_TEXT = re.compile(r"(?:^|[\s(+-]|(?<![\w.])([\w.]+):\(?)[*?]++[^\s):]")
_REGEXP_IN_TEXT = re.compile(r"(?:^|[\s(]|(?<![\w.])([\w.]+):)/[^/\s]+/(?:$|[\s)])")


def shape_of(source: str) -> Shape:
    costs: Costs = set()
    try:
        text = _shape_of_json(source, costs)
    except ValueError:
        return Shape("(unreadable)" if source else "(not logged)")
    if len(text) > LONGEST_TEXT:
        text = text[:LONGEST_TEXT] + "…"
    if not costs:
        return Shape(text)
    fields = sorted({field[:LONGEST_NAME] for _, field in costs if field})
    return Shape(text, tuple(sorted({cost for cost, _ in costs})), tuple(fields[:MOST_NAMES]))


def _shape_of_json(source: str, costs: Costs) -> str:
    if source.startswith('{\\"'):  # JSON logs escape it twice
        source = from_json(f'"{source}"', allow_partial="trailing-strings")
    try:
        body, ending = from_json(source, cache_strings="keys"), ""
    except ValueError:
        body, ending = from_json(source, allow_partial=True), " (cut short)"
    if not isinstance(body, dict):
        raise ValueError(source)
    return _object(body, costs, is_top=True) + ending


def _object(body: dict[str, Any], costs: Costs, is_top: bool = False) -> str:
    parts = []
    for key, value in body.items():
        if key in _NOISE:
            continue
        kind = type(value)
        if kind is dict:
            text = _CLAUSES.get(key, _object)(value, costs)
        elif kind is list:
            text = _list(key, value, costs)
        elif kind is str and key in _NAMES:
            text = f'"{value}"'
        elif key == "from" and is_top and kind is int:
            if value < DEEP_FROM:
                continue  # the first pages are one shape
            costs.add((Cost.DEEP_PAGING, ""))
            text = f'"{DEEP_FROM}+"'
        elif key == "size" and kind is int and value >= LARGE_SIZE:
            costs.add(
                (Cost.HUGE_AGGREGATION, str(body["field"])) if "field" in body else (Cost.HUGE_PAGE, "")
            )
            text = f'"{LARGE_SIZE}+"'
        else:
            text = _ANY
        parts.append(f'"{key}":{text}')
    parts.sort()
    return f"{{{','.join(parts)}}}"


def _list(key: str, items: list[Any], costs: Costs) -> str:
    if items and type(items[0]) is dict:
        shapes = {_object(item, costs) for item in items if type(item) is dict}
    elif key in _NAMES:
        shapes = {f'"{item}"' for item in items if type(item) is str}
    else:
        shapes = {_ANY}
    if len(items) >= MANY_TERMS:
        costs.add((Cost.HUGE_TERMS_LIST, ""))
        shapes.add(f'"{MANY_TERMS}+ items"')
    return f"[{','.join(sorted(shapes))}]"


def _on_field(body: dict[str, Any], costs: Costs) -> str:
    """`{field: literal}`, or `{field: {options}}`."""
    if len(body) != 1:
        return _object(body, costs)  # an aggregation of the same name
    [(field, value)] = body.items()
    if type(value) is dict and value.get("fuzziness", "0") not in ("0", 0):
        costs.add((Cost.FUZZY, field))
        return f'{{"{field}":"?~"}}'
    return f'{{"{field}":"?"}}'


def _terms(body: dict[str, Any], costs: Costs) -> str:
    if type(body.get("field")) is str or "script" in body:
        return _object(body, costs)  # the aggregation
    field = next((key for key in body if key not in _NOISE), "")
    if type(body.get(field)) is list and len(body[field]) >= MANY_TERMS:
        costs.add((Cost.HUGE_TERMS_LIST, field))
        return f'{{"{field}":["{MANY_TERMS}+ items"]}}'
    return f'{{"{field}":["?"]}}'


def _wildcard(body: dict[str, Any], costs: Costs) -> str:
    field, pattern = next(iter(body.items()), ("", ""))
    if type(pattern) is dict:
        pattern = pattern.get("wildcard") or pattern.get("value")
    if type(pattern) is str and _LEADING.match(pattern):
        costs.add((Cost.LEADING_WILDCARD, field))
        return f'{{"{field}":"*?"}}'
    return f'{{"{field}":"?*"}}'


def _query_string(body: dict[str, Any], costs: Costs) -> str:
    query = _QUOTED.sub("", str(body.get("query")))
    shown = "?"
    if found := _LEADING_IN_TEXT.search(query):
        costs.add((Cost.LEADING_WILDCARD, found[1] or ""))
        shown = f"{found[1]}:*?" if found[1] else "*?"
    elif found := _REGEXP_IN_TEXT.search(query):
        costs.add((Cost.REGEXP, found[1] or ""))
        shown = f"{found[1]}:/?/" if found[1] else "/?/"
    fields = {key: body[key] for key in ("fields", "default_field") if body.get(key)}
    rest = _object(fields, costs)[1:] if fields else "}"
    return f'{{"query":"{shown}"{"," if fields else ""}{rest}'


def _costly_on_field(cost: Cost) -> Callable[[dict[str, Any], Costs], str]:
    def shape(body: dict[str, Any], costs: Costs) -> str:
        field = next(iter(body), "")
        costs.add((cost, field))
        return f'{{"{field}":"?"}}'

    return shape


def _script(body: dict[str, Any], costs: Costs) -> str:
    costs.add((Cost.SCRIPT, ""))
    return _ANY


def _join(body: dict[str, Any], costs: Costs) -> str:
    costs.add((Cost.JOIN, ""))
    return _object(body, costs)


def _literal(body: dict[str, Any], costs: Costs) -> str:
    return _ANY


_CLAUSES: dict[str, Callable[[dict[str, Any], Costs], str]] = {
    **dict.fromkeys(("term", "range", "prefix", "match", "match_phrase", "span_term"), _on_field),
    **dict.fromkeys(("match_phrase_prefix", "match_bool_prefix"), _on_field),
    **dict.fromkeys(("after", "params", "meta", "document", "doc"), _literal),
    "terms": _terms,
    "wildcard": _wildcard,
    "query_string": _query_string,
    "regexp": _costly_on_field(Cost.REGEXP),
    "fuzzy": _costly_on_field(Cost.FUZZY),
    "script": _script,
    "map_script": _script,
    "has_child": _join,
    "has_parent": _join,
}
