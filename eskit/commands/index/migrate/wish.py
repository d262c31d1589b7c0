"""What a migration is asked to change, against what the index has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eskit.base.data import to_json
from eskit.base.errors import UsageError, did_you_mean
from eskit.cluster.model.contents import read_definition
from eskit.cluster.model.indices import Index
from eskit.cluster.model.settings import Settings
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.copies.definition import SHARDS, as_text, carried, settings_of
from eskit.commands.shared.copies.mapping_diff import Mapping, mapping_entries
from eskit.commands.shared.copies.mapping_file import read_mapping_file
from eskit.commands.shared.copies.overlay import laid_over

_TYPE = re.compile(r"[a-z][a-z0-9_]*")


@dataclass(frozen=True)
class Wish:
    source: Index
    old_mapping: Mapping
    old_settings: Settings
    overlays: list[Mapping]
    mapping: Mapping  # the old one, with those laid over it
    settings: Settings  # only those that differ; None resets one
    notes: list[str]

    @property
    def changes_mapping(self) -> bool:
        return dict(mapping_entries(self.mapping)) != dict(mapping_entries(self.old_mapping))

    @property
    def old_shards(self) -> int:
        return int(self.old_settings[SHARDS])

    @property
    def shards(self) -> int:
        return int(self.settings.get(SHARDS, self.old_shards))


def read_wish(
    cluster: Reader, source: Index, fields: Sequence[str], file: str | None, given: Settings
) -> Wish:
    old_settings, old_mapping = read_definition(cluster, source.name)
    overlays: list[Mapping] = []
    notes: list[str] = []
    if file is not None:
        found = read_mapping_file(Path(file), source.name)
        _check_types(file, found.mapping)
        overlays.append(found.mapping)
        from_file, notes = carried(settings_of(found))
        given = from_file | given
        if found.not_taken:
            notes.append(f"Not taken from the file: {'; '.join(found.not_taken)}.")
    types = _types(fields)
    if types:
        overlays.append({"properties": {name: {"type": kind} for name, kind in types.items()}})
    known = [name for (kind, name), _ in mapping_entries(old_mapping) if kind in ("field", "sub-field")]
    for name in types:
        if not any(one == name or one.startswith(f"{name}.") for one in known):
            notes.append(f"{source.name} has no field {name} yet. {did_you_mean(name, known)}".strip())
    settings = {
        key: as_text(value) for key, value in given.items() if as_text(value) != old_settings.get(key)
    }
    if SHARDS in settings and not re.fullmatch(r"[1-9]\d{0,3}", str(settings[SHARDS])):
        raise UsageError(f"'{settings[SHARDS]}' is not a number of shards.", "Give 1 to 1024.")
    return Wish(
        source, old_mapping, old_settings, overlays, laid_over(old_mapping, *overlays), settings, notes
    )


def _check_types(file: str, mapping: Mapping) -> None:
    for (kind, name), field in mapping_entries(mapping):
        if kind in ("field", "sub-field") and not _TYPE.fullmatch(str(field.get("type", "object"))):
            message = f"In {file}, the type of {name} is {to_json(field['type'])}, which is no type's name."
            raise UsageError(message, 'Write it in lower case, as in "keyword".')


def _types(fields: Sequence[str]) -> dict[str, str]:
    types: dict[str, str] = {}
    for field in fields:
        name, _, kind = (part.strip() for part in field.rpartition("="))
        if not (all(name.split(".")) and _TYPE.fullmatch(kind)) or "=" in name:
            hint = "Write it as price=double, one field to a --field. For options, use --mapping."
            raise UsageError(f"'{field}' is not of the form FIELD=TYPE, with the type in lower case.", hint)
        if types.setdefault(name, kind) != kind:
            raise UsageError(f"{name} is given twice, with different types.", "Keep one.")
    return types
