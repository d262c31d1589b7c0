"""The templates, aliases and mappings that a report keeps, and what differs between two reports."""

from dataclasses import dataclass
from typing import Any

from eskit.base.data import to_json
from eskit.base.diff import Difference, compare
from eskit.base.text import some
from eskit.cluster.inference.mapping_sample import read_mapping_sample
from eskit.cluster.model.fields import Mapping
from eskit.cluster.model.indices import read_aliases
from eskit.cluster.model.templates import Template, read_templates
from eskit.cluster.readers.reader import Reader, optional, parser

Parts = dict[str, Any]  # one definition, as flat as it is compared
MOST_ADDED = 10  # fields that are listed one by one for an index


@dataclass(frozen=True)
class StoredDefinitions:
    """What could not be read is None, and is never compared."""

    templates: dict[str, Parts] | None = None
    aliases: dict[str, Parts] | None = None
    mappings: list[tuple[Parts, list[str]]] | None = None  # each one that was sampled, with who has it


def summarize_definitions(reader: Reader) -> StoredDefinitions:
    return StoredDefinitions(
        optional(_templates, reader), optional(_aliases, reader), optional(_mappings, reader)
    )


def _mapping_parts(mapping: Mapping) -> Parts:
    parts = {
        key: value for key, value in mapping.raw.items() if key not in ("properties", "runtime", "_meta")
    }
    for path, field in mapping.fields.items():
        options = {key: value for key, value in field.options.items() if key not in ("type", "fields")}
        parts[f"field {path}"] = (
            f"{field.type} {to_json(dict(sorted(options.items())))}" if options else field.type
        )
    return parts


def _template_parts(template: Template) -> Parts:
    return {
        "index_patterns": template.patterns,
        "priority": template.priority,
        "composed_of": template.components,
        "data_stream": template.makes_stream,
        **template.settings,
        **{f"alias {name}": options for name, options in template.aliases.items()},
        **_mapping_parts(Mapping(template.mappings)),
    }


@parser
def _templates(reader: Reader) -> dict[str, Parts]:
    return {f"{one.name} ({one.kind})": _template_parts(one) for one in read_templates(reader)}


@parser
def _aliases(reader: Reader) -> dict[str, Parts]:
    return {name: alias.members for name, alias in read_aliases(reader).items()}


@parser
def _mappings(reader: Reader) -> list[tuple[Parts, list[str]]]:
    holders: dict[Mapping, list[str]] = {}
    for name, mapping in read_mapping_sample(reader).by_index.items():
        holders.setdefault(mapping, []).append(name)
    return [(_mapping_parts(mapping), names) for mapping, names in holders.items()]


def definitions_changed(then: StoredDefinitions, now: StoredDefinitions) -> list[Difference]:
    changes = []
    if then.templates is not None and now.templates is not None:
        changes += _named("template", then.templates, now.templates)
    if then.aliases is not None and now.aliases is not None:
        changes += _named("alias", then.aliases, now.aliases)
    before = {name: parts for parts, names in then.mappings or () for name in names}
    for parts, names in now.mappings or ():
        alike: dict[int, list[str]] = {}
        for name in filter(before.__contains__, names):
            alike.setdefault(id(before[name]), []).append(name)
        for same in alike.values():
            changes += _folded(some(same), _parts("mapping", some(same), before[same[0]], parts))
    return changes


def _named(kind: str, then: dict[str, Parts], now: dict[str, Parts]) -> list[Difference]:
    changes = []
    for name in sorted(then.keys() | now.keys()):
        if name not in now:
            changes.append(Difference(kind, name, "removed", _outline(then[name]), None))
        elif name not in then:
            changes.append(Difference(kind, name, "added", None, _outline(now[name])))
        elif then[name] != now[name]:
            changes += _parts(kind, name, then[name], now[name])
    return changes


def _outline(parts: Parts) -> str:
    """A template's patterns, or an alias's indices."""
    return some(parts["index_patterns"] if "composed_of" in parts else parts)


def _parts(kind: str, name: str, then: Parts, now: Parts) -> list[Difference]:
    before = {(kind, f"{name}: {key}"): value for key, value in then.items()}
    after = {(kind, f"{name}: {key}"): value for key, value in now.items()}
    return compare(before, after)


def _folded(name: str, changes: list[Difference]) -> list[Difference]:
    added = [change for change in changes if change.change == "added"]
    if len(added) <= MOST_ADDED:
        return changes
    rest = Difference("mapping", f"{name}: {len(added) - MOST_ADDED:,} more fields", "added", None, None)
    return [*(change for change in changes if change.change != "added"), *added[:MOST_ADDED], rest]
