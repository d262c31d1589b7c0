"""Keeping what users search for, and what their documents hold, out of what a model reads.

Servers quote both in task descriptions and in errors. These patterns cover the forms that they are known to use.
"""

import re
from typing import Any

HIDDEN = "[hidden]"

# A body may hold any bracket, and may be cut short, so everything after its start goes.
_BODY = re.compile(
    r"(\bsource ?\[|\bquery ?(?:[=\[]|:(?=\s*\{))|\bScript\{|\bsearch_?[aA]fter\[|\bdoc\[|\bupsert\[).*",
    re.DOTALL,
)
_QUOTED = re.compile(
    r"(Preview of field's value: |For input string: |immense term is: |[Ff]ailed to parse query "
    r"|[Ff]ailed to parse (?:date field|value) |[Ff]ailed to create query: |Cannot parse |Invalid format: "
    r"|Unrecognized token |unable to convert |unable to parse date |do not match field value: |Text (?=')"
    r"|\bValue (?=\[)|document with id |\bCharacter (?=. is neither)).*",
    re.DOTALL,
)
_NOT_AN_IP = re.compile(r"'.*'(?= is not an IP string literal)", re.DOTALL)
_DOCUMENT_ID = re.compile(r"\[[^\[]*\](?=: (?:version conflict|document missing))")
# The description of these tasks is the query itself.
_QUERY_TASK = re.compile(
    r"indices:data/read/(?:\w*ql|xpack/|async_search)|cluster:admin/opensearch/(?:ppl|sql)"
)


def hide_values(value: Any, in_alias: bool = False) -> Any:
    """A copy of a result without query bodies, alias filters, scripts and document values."""
    if isinstance(value, dict):
        if _QUERY_TASK.match(str(value.get("action"))) and value.get("description"):
            value = value | {"description": HIDDEN}
        if isinstance(value.get("filter"), dict) and (in_alias or value.keys() & {"alias", "takes_writes"}):
            value = value | {"filter": HIDDEN}
        return {
            key: hide_values(item, in_alias or key in ("aliases", "previous")) for key, item in value.items()
        }
    if isinstance(value, list):
        return [hide_values(item, in_alias) for item in value]
    if not isinstance(value, str) or (len(value) < 256 and " " not in value and "[" not in value):
        return value
    value = _QUOTED.sub(rf"\1{HIDDEN}", _BODY.sub(rf"\1{HIDDEN}", value))
    return _DOCUMENT_ID.sub(HIDDEN, _NOT_AN_IP.sub(HIDDEN, value))
