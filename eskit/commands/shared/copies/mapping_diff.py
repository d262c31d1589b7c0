"""What a new mapping changes, and which definitions it loses without saying so."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from eskit.base.diff import Difference, compare

Mapping = dict[str, Any]
Entry = tuple[tuple[str, str], Any]
# The sections that hold definitions by name, with what each of those is called.
SECTIONS = {"runtime": "runtime field", "derived": "derived field", "_meta": "_meta"}


def compare_mappings(
    old: Mapping, new: Mapping, templates: Sequence[Mapping]
) -> tuple[list[Difference], list[Difference]]:
    """All differences, and the losses among them. The templates, weakest first, lie under the new mapping."""
    named = dict(mapping_entries(new))
    diff = compare(dict(mapping_entries(old)), _merged(new, templates))
    return diff, [one for one in diff if one.change != "added" and (one.kind, one.name) not in named]


def mapping_digest(mapping: Mapping, templates: Sequence[Mapping] = ()) -> str:
    """The same for two mappings that define the same. A plan can carry it, whatever secrets they hold."""
    entries = sorted(_merged(mapping, templates).items(), key=lambda entry: entry[0])
    return hashlib.sha256(json.dumps(entries, sort_keys=True).encode()).hexdigest()[:16]


def _merged(new: Mapping, templates: Sequence[Mapping]) -> dict[tuple[str, str], Any]:
    inherited = {key: value for template in templates for key, value in mapping_entries(template)}
    if "_meta" in new:  # the server merges the other sections, and takes this one whole
        inherited = {key: value for key, value in inherited.items() if key[0] != "_meta"}
    return inherited | dict(mapping_entries(new))


def mapping_entries(mapping: Mapping) -> Iterator[Entry]:
    for key, value in _as_the_server_writes(mapping).items():
        if key == "properties" and isinstance(value, dict):
            yield from _fields(value, "", "field")
        elif key in SECTIONS and isinstance(value, dict):
            yield from (((SECTIONS[key], name), one) for name, one in value.items())
        elif key == "dynamic_templates" and isinstance(value, list):
            for template in value:
                yield from ((("dynamic template", name), one) for name, one in _members(template).items())
        else:
            yield ("mapping option", key), value


def _fields(fields: Any, prefix: str, kind: str) -> Iterator[Entry]:
    """By full name, so that `a.b` and `b` inside `a` are the same. A plain object defines nothing itself."""
    for name, field in _members(fields).items():
        own = {key: value for key, value in _members(field).items() if key not in ("properties", "fields")}
        if own.get("type") == "object":
            del own["type"]
        if own:
            yield (kind, prefix + name), own
        yield from _fields(_members(field).get("properties"), f"{prefix}{name}.", "field")
        yield from _fields(_members(field).get("fields"), f"{prefix}{name}.", "sub-field")


def _members(value: Any) -> dict[str, Any]:
    """A file may hold anything here. The server says what is wrong with it."""
    return value if isinstance(value, dict) else {}


def _as_the_server_writes(value: Any) -> Any:
    """It gives `"dynamic": false` back as text, and one `copy_to` as a list."""
    if not isinstance(value, dict):
        return value
    written = {key: _as_the_server_writes(item) for key, item in value.items()}
    if isinstance(written.get("dynamic"), bool):
        written["dynamic"] = str(written["dynamic"]).lower()
    if isinstance(written.get("copy_to"), str):
        written["copy_to"] = [written["copy_to"]]
    return written
