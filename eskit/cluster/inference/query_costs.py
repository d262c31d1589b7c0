"""What makes a search costly, told from its body. Only kinds and field names come out, and no literal."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

MOST_TERMS, MOST_CLAUSES, MOST_BUCKETS = 1000, 200, 5000
DEEPEST_FROM, MOST_HITS = 5000, 5000
DEEPEST_BODY = 40
DEEP_PAGE, HUGE_PAGE = "deep paging with a large from", "a huge page size"
PAGING = (DEEP_PAGE, HUGE_PAGE)
_LEADING = re.compile(r"(?:^|[\s:(])[*?]+[^\s:)*?.\\]|(?:^|[\s:(])[*?]+\.[^\s:]*(?:\s|$)")
_QUOTED = re.compile(r'"[^"]*"')
_REGEXP = re.compile(r"(?:^|[\s:(])/[^/]+/(?:$|[\s)])")
_OCCURRENCES = ("must", "filter", "should", "must_not")
_JOINS = ("has_child", "has_parent")
_BUCKETS = ("terms", "multi_terms", "significant_terms")


@dataclass(frozen=True, order=True)
class Cost:
    kind: str
    field: str = ""

    def __str__(self) -> str:
        return f"{self.kind} on {self.field}" if self.field else self.kind


def costs_of(body: dict[str, Any]) -> set[Cost]:
    costs = set()
    if body.get("from", 0) >= DEEPEST_FROM:
        costs.add(Cost(DEEP_PAGE))
    if body.get("size", 0) > MOST_HITS:
        costs.add(Cost(HUGE_PAGE))
    if "script_fields" in body or any("script" in one for one in body.get("runtime_mappings", {}).values()):
        costs.add(Cost("a script"))
    for key, clause in _clauses([body.get(part) for part in ("query", "post_filter", "sort", "rescore")]):
        costs.update(_query_costs(key, clause))
    costs.update(_aggregation_costs(body))
    return costs


def _clauses(value: Any, depth: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    if depth > DEEPEST_BODY:
        return
    if isinstance(value, list):
        for item in value:
            yield from _clauses(item, depth + 1)
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, dict):
                yield key, item
            yield from _clauses(item, depth + 1)


def _query_costs(key: str, clause: dict[str, Any]) -> Iterator[Cost]:
    """The server writes each clause in its long form, such as {"wildcard": {FIELD: {"wildcard": TEXT}}}."""
    fields = {name: value for name, value in clause.items() if isinstance(value, dict)}
    if key == "wildcard":
        for field, options in fields.items():
            pattern = str(options.get("wildcard", options.get("value", "")))
            if pattern.startswith(("*", "?")) and pattern != "*":
                yield Cost("a leading wildcard", field)
    elif key == "regexp":
        yield from (Cost("a regexp", field) for field in fields)
    elif key == "fuzzy":
        yield from (Cost("a fuzzy query", field) for field in fields)
    elif key == "query_string":
        text = _QUOTED.sub("", str(clause.get("query", "")))
        if _LEADING.search(text):
            yield Cost("a leading wildcard", "a query_string")
        if _REGEXP.search(text):
            yield Cost("a regexp", "a query_string")
    elif key in ("script", "script_score", "_script") and "script" in fields:
        yield Cost("a script")
    elif key in _JOINS:
        yield Cost("a parent-child join")
    elif key == "terms":
        for field, terms in clause.items():
            if isinstance(terms, list) and len(terms) >= MOST_TERMS:
                yield Cost("a huge terms list", field)
    elif key == "ids" and len(clause.get("values", ())) >= MOST_TERMS:
        yield Cost("a huge terms list", "_id")
    elif key == "bool" and sum(len(clause.get(part, ())) for part in _OCCURRENCES) >= MOST_CLAUSES:
        yield Cost("hundreds of bool clauses")


def _aggregation_costs(parent: dict[str, Any], buckets: int = 1) -> Iterator[Cost]:
    """Nested aggregations multiply their buckets."""
    for aggregation in parent.get("aggregations", {}).values():
        kind = next((kind for kind in _BUCKETS if kind in aggregation), None)
        options = aggregation[kind] if kind else {}
        inner = buckets * options.get("size", 1)
        if inner >= MOST_BUCKETS > buckets:
            yield Cost("a huge terms aggregation", options.get("field", ""))
        if any(isinstance(part, dict) and "script" in part for part in aggregation.values()):
            yield Cost("a script")
        yield from _aggregation_costs(aggregation, inner)
