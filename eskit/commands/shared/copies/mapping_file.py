"""Finding the mapping in a file, in whichever form it was saved."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eskit.base.errors import UsageError
from eskit.base.json_files import read_json
from eskit.base.text import some

_SHAPES = 'Give {"properties": …}, {"mappings": …}, a template, or the output of GET INDEX.'
_MAPPING_KEYS = {
    *("properties", "runtime", "derived", "dynamic", "dynamic_templates", "dynamic_date_formats"),
    *("date_detection", "numeric_detection", "enabled", "subobjects"),
    *("_meta", "_source", "_routing", "_field_names", "_size"),
}
# What an index or a template has beside its mapping and settings. None of it bears on the mapping.
_PASSED_OVER = (
    *("aliases", "index_patterns", "order", "priority", "version"),
    *("data_stream", "data_stream_options", "lifecycle"),
)
# The lists in the replies to GET _index_template and GET _component_template, with the key of each entry's body.
_TEMPLATE_LISTS = {"index_templates": "index_template", "component_templates": "component_template"}


@dataclass(frozen=True)
class MappingFile:
    mapping: dict[str, Any]
    settings: dict[str, Any]
    not_taken: list[str]  # what else the file has, in words


def read_mapping_file(file: Path, source: str) -> MappingFile:
    if file.is_fifo():
        raise UsageError(f"{file} is a pipe, and the mapping is read again before sending.", "Save it first.")
    found = read_json(file).body
    if not isinstance(found, dict) or not found:
        raise UsageError(f"{file} holds no mapping.", _SHAPES)
    found = _unwrap(file, _only_template(file, found), source)
    if "mappings" not in found:
        if "settings" in found:
            raise UsageError(f"{file} has settings, but no 'mappings'.", "For settings alone, use --setting.")
        if not found.keys() & _MAPPING_KEYS:
            raise UsageError(f"{file} holds no mapping, but {some(found) or 'an empty template'}.", _SHAPES)
        return MappingFile(found, {}, [])
    beside = [key for key in found if key not in ("mappings", "settings") and found[key]]
    if unknown := [key for key in beside if key not in _PASSED_OVER]:
        raise UsageError(f"{file} has {some(unknown)} beside 'mappings'.", "Keep only mappings and settings.")
    mapping = found["mappings"]
    settings = found.get("settings", {})
    if not (isinstance(mapping, dict) and isinstance(settings, dict)):
        raise UsageError(f"In {file}, 'mappings' or 'settings' is not an object.", _SHAPES)
    if mapping.keys() == {"_doc"} and isinstance(mapping["_doc"], dict):  # as saved before version 7
        mapping = mapping["_doc"]
    return MappingFile(mapping, settings, [_in_words(key, found[key]) for key in beside])


def _in_words(key: str, value: Any) -> str:
    return f"aliases {some(value, 10)}" if key == "aliases" and isinstance(value, dict) else key


def _only_template(file: Path, found: dict[str, Any]) -> dict[str, Any]:
    """The template in the server's listing of templates. Anything else is returned as it is."""
    for list_key, body_key in _TEMPLATE_LISTS.items():
        entries = found.get(list_key)
        if not isinstance(entries, list):
            continue
        if len(entries) != 1:
            raise UsageError(f"{file} lists {len(entries):,} templates.", "Give exactly one.")
        body = entries[0].get(body_key) if isinstance(entries[0], dict) else None
        if not isinstance(body, dict) or not body:
            raise UsageError(f"{file} holds no mapping.", _SHAPES)
        return body
    return found


def _unwrap(file: Path, found: dict[str, Any], source: str) -> dict[str, Any]:
    """What stands under an index's name, or under a template's `template`."""
    if found.keys() & {"properties", "mappings"}:
        return found
    if found.get("composed_of"):
        hint = "Give the output of POST _index_template/_simulate/NAME, which has them merged."
        raise UsageError(f"{file} is a template made of components, which are not in the file.", hint)
    if all(isinstance(entry, dict) and "mappings" in entry for entry in found.values()):
        if len(found) > 1 and source not in found:
            raise UsageError(f"{file} has the mappings of several indices: {some(found)}.", "Keep one.")
        return dict(found.get(source) or next(iter(found.values())))
    if not isinstance(found.get("template"), dict):
        return found
    template: dict[str, Any] = found["template"]
    if "mappings" not in template:
        return template
    return template | {key: found[key] for key in _PASSED_OVER if key in found}
