"""The mapping and settings that the copy of an index is made with."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from eskit.base.diff import Difference, compare
from eskit.base.errors import Refused
from eskit.base.sealing import seal
from eskit.base.secrets import mask
from eskit.base.text import count, some
from eskit.cluster.model.contents import read_definition
from eskit.cluster.model.indices import Alias, read_aliases
from eskit.cluster.model.pipelines import INGEST_KEYS
from eskit.cluster.model.privileges import sees_only_part
from eskit.cluster.model.settings import Settings, flatten
from eskit.cluster.model.templates import Template, read_templates, templates_for
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.copies.mapping_diff import (
    Mapping,
    compare_mappings,
    mapping_digest,
    mapping_entries,
)
from eskit.commands.shared.copies.mapping_file import MappingFile

SHARDS = "index.number_of_shards"
TIER = "index.routing.allocation.include._tier_preference"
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


@dataclass(frozen=True)
class Definition:
    body: dict[str, Any]  # of the request that creates the index
    afterwards: Settings  # to be set once the documents are in
    template_aliases: list[Alias]  # with the members that they have now
    notes: list[str]
    diff: list[Difference]  # from the source
    loses: str
    mapping_digest: str  # of the mapping that the index will have, with what templates add

    @property
    def planned(self) -> dict[str, Any]:
        """By which to know the new index if the reply to its creation is lost."""
        return {"mapping": self.mapping_digest, "settings": self.body["settings"]}


def define(
    cluster: Reader,
    source: str,
    dest: str,
    file: MappingFile | None,
    given: Settings,
    kept: Collection[str] = (),
    meanwhile: Settings | None = None,
) -> Definition:
    """`kept` has the keys of settings that a copy leaves behind, but which the caller takes along.

    `meanwhile` has settings that hold only until the documents are in, as the pipelines are off until then.
    """
    old_settings, old_mapping = read_definition(cluster, source)
    old_mapping = _without_stream_mark(old_mapping)
    mapping = old_mapping
    refuse_incomplete_source(cluster, source)
    from_file: Settings = {}
    if file is not None:
        mapping = _without_stream_mark(file.mapping)
        from_file = settings_of(file)
    old_settings = {key: value for key, value in old_settings.items() if key not in kept}
    settings, notes = carried(old_settings | from_file)
    if SHARDS in given | from_file and "index.number_of_routing_shards" not in from_file:
        settings.pop("index.number_of_routing_shards", None)
    if source.startswith(".ds-"):
        settings.pop("index.hidden", None)
    settings = {key: value for key, value in (settings | given).items() if value is not None}

    templates = templates_for(read_templates(cluster), dest)
    for template in templates:
        if template.makes_stream:
            message = f"Template {template.name} keeps the name {dest} for a data stream."
            raise Refused(message, "Choose another name.")
    inherited = {_full(key): value for template in templates for key, value in template.settings.items()}
    joined = {name.replace("{index}", dest) for template in templates for name in template.aliases}
    aliases = [read_aliases(cluster).get(name) or Alias(name, {}) for name in sorted(joined)]
    if templates:
        added = [f"{key}={value}" for key, value in inherited.items() if key not in settings]
        added += ["mappings"] if any(template.mappings for template in templates) else []
        names = some((template.name for template in templates), 10)
        notes.append(f"Templates that match {dest} ({names}) add: {some(added, 20) or 'no setting'}.")
    for found in (mapping, *(template.mappings for template in templates)):
        if why := _incomplete_source(found, inherited | settings):
            notes.append(f"The new mapping {why}: keep {source}, or those values cannot be read back.")
            break
    effective = inherited | settings
    pipelines = {key: effective[key] for key in INGEST_KEYS if effective.get(key, "_none") != "_none"}
    meanwhile = dict.fromkeys(pipelines, "_none") | (meanwhile or {})
    afterwards = {key: as_text(effective.get(key)) for key in meanwhile}
    body = {"settings": settings | meanwhile, "mappings": seal(mapping)}
    if aliases:
        body["aliases"] = {alias.name: _as_bystander(alias) for alias in aliases}
    notes += [note for template in templates if (note := _disagreement(template, mapping))]
    template_mappings = [template.mappings for template in templates]
    diff, lost = compare_mappings(old_mapping, mapping, template_mappings)
    diff += compare_settings(carried(old_settings)[0], inherited | settings)
    digest = mapping_digest(mapping, template_mappings)
    return Definition(body, afterwards, aliases, notes, diff, _loss(source, dest, lost), digest)


def _as_bystander(alias: Alias) -> dict[str, bool]:
    """The server wants an alias hidden on all of its indices, or on none."""
    is_hidden = any(member.get("is_hidden") for member in alias.members.values())
    return {"is_write_index": False} | ({"is_hidden": True} if is_hidden else {})


def _disagreement(template: Template, mapping: Mapping) -> str:
    ours = dict(mapping_entries(mapping))
    fields = [
        name
        for (kind, name), field in mapping_entries(template.mappings)
        if kind == "field" and (ours.get((kind, name)) or field).get("type") != field.get("type")
    ]
    if not fields:
        return ""
    said = f"Template {template.name} has another type for {some(fields, 10)}, which later indices will get."
    if template.kind == "legacy":
        said += " If the server refuses the mix of the two, change the template, or use a name that it does not match."
    return said


def refuse_incomplete_source(cluster: Reader, source: str) -> None:
    settings, mapping = read_definition(cluster, source)
    if why := _incomplete_source(mapping, settings):
        message = f"{source} {why}, so a copy would lose data."
        raise Refused(message, "Index the documents again from where they came from.")
    if sees_only_part(cluster, source):
        message = (
            f"A role hides documents or fields of {source} from this account, so a copy would lack them."
        )
        raise Refused(message, "Use an account with no document or field level security on it.")


def settings_of(file: MappingFile) -> Settings:
    return {_full(key): value for key, value in flatten(file.settings).items()}


def compare_settings(before: Settings, after: Settings) -> list[Difference]:
    return compare(_by_key(before), _by_key(after))


def _without_stream_mark(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key != "_data_stream_timestamp"}


def _by_key(settings: Settings) -> dict[tuple[str, str], Any]:
    return {("setting", key): as_text(value) for key, value in settings.items()}


def as_text(value: Any) -> Any:
    """A file may give as a number or a flag what the server gives as text."""
    return str(value).lower() if isinstance(value, int | float) else value


def _loss(source: str, dest: str, lost: list[Difference]) -> str:
    if not lost:
        return ""
    names = some((f"{one.kind} {one.name}" for one in lost), 20)
    return (
        f"{count(len(lost), 'definition')} of {source} that the file does not name: {names}. "
        f"Queries on {dest} may then find other documents, or none. "
        f"To keep them, start the file from the output of GET {source}/_mapping."
    )


def _incomplete_source(mapping: dict[str, Any], settings: Settings) -> str:
    kept = mapping.get("_source")
    kept = kept if isinstance(kept, dict) else {}
    mode = str(kept.get("mode") or settings.get("index.mapping.source.mode")).lower()
    if kept.get("enabled") in (False, "false") or mode == "disabled":
        return "keeps no _source"
    return "leaves fields out of _source" if kept.get("excludes") or kept.get("includes") else ""


def _full(key: str) -> str:
    return key if key.startswith("index.") else f"index.{key}"


def without_identity(settings: Settings) -> Settings:
    return {
        key: value
        for key, value in settings.items()
        if key == TIER or not key.removeprefix("index.").startswith(_IDENTITY)
    }


def carried(settings: Settings) -> tuple[Settings, list[str]]:
    taken, left = {}, []
    for key, value in settings.items():
        if value is None:
            continue
        name = key.removeprefix("index.")
        secret = not name.startswith("analysis.") and mask({key: value}) != {key: value}
        if name.startswith(_STATE) or secret:
            left.append(key)
        elif not name.startswith(_IDENTITY) and not (name == "store.type" and "snapshot" in str(value)):
            taken[key] = value
    return taken, [f"Not carried over: {some(left, 10)}."] if left else []
