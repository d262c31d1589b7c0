"""The mapping and settings that the copy of an index is made with."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eskit.cluster.contents import read_definition
from eskit.cluster.pipelines import INGEST_KEYS
from eskit.cluster.reader import Reader
from eskit.cluster.settings import Settings, flatten
from eskit.cluster.templates import read_templates, shaping
from eskit.errors import Refused, UsageError
from eskit.files import read_user_file
from eskit.secrets import mask
from eskit.text import some

SHARDS = "index.number_of_shards"
# What says which index this is, or where it came from. The server sets these itself.
_IDENTITY = (
    *("uuid", "creation_date", "provided_name", "version.", "history.uuid"),
    *("verified_", "resize.", "shrink."),
    *("routing.allocation.initial_recovery.", "routing.allocation.include._tier_preference", "remote_store."),
    *("store.snapshot.", "searchable_snapshot.", "recovery.type", "xpack.ccr.", "plugins.replication."),
    *("downsample.", "rollup.", "frozen", "search.throttled"),
)
# What would stop the copy, or age it out as if it were the original.
_STATE = ("blocks.", "lifecycle.", "plugins.index_state_management.", "opendistro.index_state_management.")
_SHAPES = 'Give {"properties": …}, {"mappings": …}, or the output of GET INDEX/_mapping.'


@dataclass(frozen=True)
class Definition:
    body: dict[str, Any]  # of the request that creates the index
    pipelines: Settings  # to be set once the documents are in
    template_aliases: list[str]
    notes: list[str]


def define(cluster: Reader, source: str, dest: str, file: str | None, given: Settings) -> Definition:
    old_settings, mapping = read_definition(cluster, source)
    if why := _incomplete_source(mapping, old_settings):
        message = f"{source} {why}, so a copy would lose data."
        raise Refused(message, "Index the documents again from where they came from.")
    from_file: Settings = {}
    if file is not None:
        mapping, from_file = read_mapping_file(Path(file), source)
    settings, notes = _carried(old_settings | from_file)
    if SHARDS in given | from_file and "index.number_of_routing_shards" not in from_file:
        settings.pop("index.number_of_routing_shards", None)
    if source.startswith(".ds-"):
        settings.pop("index.hidden", None)
    settings = {key: value for key, value in (settings | given).items() if value is not None}
    mapping = {key: value for key, value in mapping.items() if key != "_data_stream_timestamp"}

    templates = shaping(read_templates(cluster), dest)
    if streaming := next((template for template in templates if template.makes_stream), None):
        message = f"Template {streaming.name} keeps the name {dest} for a data stream."
        raise Refused(message, "Choose another name.")
    inherited = {_full(key): value for template in templates for key, value in template.settings.items()}
    aliases = sorted({name.replace("{index}", dest) for template in templates for name in template.aliases})
    if templates:
        added = [f"{key}={value}" for key, value in inherited.items() if key not in settings]
        added += ["mappings"] if any(template.mappings for template in templates) else []
        names = some((template.name for template in templates), 10)
        notes.append(f"Templates that match {dest} ({names}) add: {some(added, 20) or 'no setting'}.")
    for found in (mapping, *(template.mappings for template in templates)):
        if why := _incomplete_source(found, inherited | settings):
            notes.append(f"The new mapping {why}: keep {source}, or those values cannot be read back.")
            break
    pipelines = {
        key: name for key in INGEST_KEYS if (name := (inherited | settings).get(key, "_none")) != "_none"
    }
    body = {"settings": settings | dict.fromkeys(pipelines, "_none"), "mappings": mapping}
    if aliases:
        body["aliases"] = {name: {"is_write_index": False} for name in aliases}
    return Definition(body, pipelines, aliases, notes)


def _incomplete_source(mapping: dict[str, Any], settings: Settings) -> str:
    kept = mapping.get("_source")
    kept = kept if isinstance(kept, dict) else {}
    mode = str(kept.get("mode") or settings.get("index.mapping.source.mode")).lower()
    if kept.get("enabled") in (False, "false") or mode == "disabled":
        return "keeps no _source"
    return "leaves fields out of _source" if kept.get("excludes") or kept.get("includes") else ""


def _full(key: str) -> str:
    return key if key.startswith("index.") else f"index.{key}"


def _carried(settings: Settings) -> tuple[Settings, list[str]]:
    carried, left = {}, []
    for key, value in settings.items():
        name = key.removeprefix("index.")
        secret = not name.startswith("analysis.") and mask({key: value}) != {key: value}
        if name.startswith(_STATE) or secret:
            left.append(key)
        elif not name.startswith(_IDENTITY) and not (name == "store.type" and "snapshot" in str(value)):
            carried[key] = value
    return carried, [f"Not carried over: {some(left, 10)}."] if left else []


def read_mapping_file(file: Path, source: str) -> tuple[dict[str, Any], Settings]:
    """The mapping, and any settings that stand beside it."""

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) != value:
                raise UsageError(f"{file} gives '{key}' twice, with different values.", "Keep one.")
        return found

    def no_number(word: str) -> None:
        raise UsageError(f"{file} is not valid JSON: it has {word} for a number.", "Give a finite number.")

    if file.is_fifo():
        raise UsageError(f"{file} is a pipe, and the mapping is read again before sending.", "Save it first.")
    try:
        found = json.loads(read_user_file(file), object_pairs_hook=once_each, parse_constant=no_number)
    except json.JSONDecodeError as error:
        message = f"{file} is not valid JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
        raise UsageError(message, _SHAPES) from None
    if not isinstance(found, dict) or not found:
        raise UsageError(f"{file} holds no mapping.", _SHAPES)
    if not found.keys() & {"properties", "mappings"} and all(
        isinstance(entry, dict) and "mappings" in entry for entry in found.values()
    ):
        if len(found) > 1 and source not in found:
            raise UsageError(f"{file} has the mappings of several indices: {some(found)}.", "Keep one.")
        found = found.get(source) or next(iter(found.values()))
    if "mappings" not in found:
        if "settings" in found:
            raise UsageError(f"{file} has settings, but no 'mappings'.", "For settings alone, use --setting.")
        return found, {}
    if extra := [key for key in found if key not in ("mappings", "settings") and found[key]]:
        hint = "Keep only mappings and settings. For an alias, use --swap-alias."
        raise UsageError(f"{file} has {some(extra)} beside 'mappings'.", hint)
    mapping, settings = found["mappings"], found.get("settings", {})
    if not (isinstance(mapping, dict) and isinstance(settings, dict)):
        raise UsageError(f"In {file}, 'mappings' or 'settings' is not an object.", _SHAPES)
    return mapping, {_full(key): value for key, value in flatten(settings).items()}
