"""Finding the mapping in a file, in whichever form it was saved."""

from pathlib import Path
from typing import Any

from eskit.base.errors import UsageError
from eskit.base.json_files import read_json
from eskit.base.text import some

_SHAPES = 'Give {"properties": …}, {"mappings": …}, a template, or the output of GET INDEX/_mapping.'
_MAPPING_KEYS = {
    *("properties", "runtime", "derived", "dynamic", "dynamic_templates", "dynamic_date_formats"),
    *("date_detection", "numeric_detection", "enabled", "subobjects"),
    *("_meta", "_source", "_routing", "_field_names", "_size"),
}


def read_mapping_file(file: Path, source: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The mapping, and any settings that stand beside it."""
    if file.is_fifo():
        raise UsageError(f"{file} is a pipe, and the mapping is read again before sending.", "Save it first.")
    found = read_json(file).body
    if not isinstance(found, dict) or not found:
        raise UsageError(f"{file} holds no mapping.", _SHAPES)
    found = _unwrap(file, found, source)
    if "mappings" not in found:
        if "settings" in found:
            raise UsageError(f"{file} has settings, but no 'mappings'.", "For settings alone, use --setting.")
        if not found.keys() & _MAPPING_KEYS:
            raise UsageError(f"{file} holds no mapping, but {some(found) or 'an empty template'}.", _SHAPES)
        return found, {}
    if extra := [key for key in found if key not in ("mappings", "settings") and found[key]]:
        hint = "Keep only mappings and settings. For an alias, use --swap-alias."
        raise UsageError(f"{file} has {some(extra)} beside 'mappings'.", hint)
    mapping, settings = found["mappings"], found.get("settings", {})
    if not (isinstance(mapping, dict) and isinstance(settings, dict)):
        raise UsageError(f"In {file}, 'mappings' or 'settings' is not an object.", _SHAPES)
    return mapping, settings


def _unwrap(file: Path, found: dict[str, Any], source: str) -> dict[str, Any]:
    """What stands under an index's name, or under a template's `template`."""
    if found.keys() & {"properties", "mappings"}:
        return found
    if all(isinstance(entry, dict) and "mappings" in entry for entry in found.values()):
        if len(found) > 1 and source not in found:
            raise UsageError(f"{file} has the mappings of several indices: {some(found)}.", "Keep one.")
        return dict(found.get(source) or next(iter(found.values())))
    if found.get("composed_of"):
        hint = "Give the output of POST _index_template/_simulate/NAME, which has them merged."
        raise UsageError(f"{file} is a template made of components, which are not in the file.", hint)
    return found["template"] if isinstance(found.get("template"), dict) else found
