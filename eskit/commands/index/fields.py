"""`eskit index fields`."""

from dataclasses import dataclass
from typing import Annotated

from eskit.base.data import Listing
from eskit.base.text import count, matcher, some
from eskit.changes.plan import Risk
from eskit.cluster.inference.families import by_age, series_of
from eskit.cluster.inference.field_meanings import Meaning, clash, first_clash, meanings_by_field
from eskit.cluster.inference.mapping_sample import read_mapping_sample
from eskit.cluster.inference.usage import in_order
from eskit.cluster.model.fields import Mapping, parse_mappings
from eskit.cluster.model.indices import Index, read_groups, read_indices
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.readers.capture import CaptureReader
from eskit.cluster.readers.reader import Reader, optional, parser
from eskit.cluster.requests import batches
from eskit.commands.shared.filters import ALL, Filters
from eskit.commands.shared.listing import Limit, first
from eskit.commands.shared.selection import select, split_names
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class FieldRow:
    field: str
    types: dict[str, list[str]]  # the indices that have each
    conflict: bool
    indices: int
    definition: str  # in words, with who has which if they differ
    effect: str | None  # of the conflict


@operation(
    "index fields",
    Risk.READ,
    example="eskit index fields 'filebeat-*' --conflicts",
    agent=True,
    columns="field indices conflict definition",
)
def index_fields(
    cluster: Reader,
    names: Annotated[list[str], "Indices, aliases, data streams, or patterns with *."],
    *,
    conflicts: Annotated[bool, "Only the fields whose definitions conflict."] = False,
    filters: Filters = ALL,
    limit: Limit = None,
) -> Listing[FieldRow]:
    """List the fields of indices, with their types and where they conflict.

    A conflict is a difference in type, analysis, date format, subfields or being indexed. A widening, such as
    integer to long, is none.
    """
    chosen = select(cluster, _with_members(cluster, names), filters)
    ordered = [index.name for index in _oldest_first(chosen)]
    read = _mappings(cluster, ordered)
    mappings = {name: read[name] for name in ordered if name in read}
    by_field = meanings_by_field(mappings, optional(read_index_settings, cluster) or {})
    places = {name: place for place, name in enumerate(mappings)}
    rows = [_row(path, by_field[path], places) for path in sorted(by_field)]
    listing = Listing([row for row in rows if row.conflict or not conflicts], chosen.notes)
    if unread := [name for name in ordered if name not in read]:
        listing.notes.append(f"The mappings of {some(unread)} could not be read.")
        listing.exit_code = 1
    elif not ordered:
        listing.notes.append("No index matches.")
    elif not listing:
        listing.notes.append(
            f"No field {'conflicts' if conflicts else 'is mapped'} in {count(len(ordered), 'index')}."
        )
    return first(listing, limit)


def _with_members(cluster: Reader, names: list[str]) -> list[str]:
    """As in a search, an alias or a data stream stands for its indices."""
    groups = optional(read_groups, cluster) or {}
    indices = read_indices(cluster)
    expanded = []
    for name in split_names(names):
        if name not in groups:
            expanded.append(name)
        for group in filter(matcher([name]).match, groups):
            if group == name or not group.startswith("."):
                members = [one for member in groups[group] for one in groups.get(member, [member])]
                expanded += [member for member in members if member in indices]
    return list(dict.fromkeys(expanded))


def _oldest_first(indices: list[Index]) -> list[Index]:
    if len({series_of(index.name) or index.name for index in indices}) == 1:
        return sorted(indices, key=lambda index: in_order(index.name))
    return sorted(indices, key=by_age)


def _mappings(cluster: Reader, names: list[str]) -> dict[str, Mapping]:
    if isinstance(cluster, CaptureReader):
        return read_mapping_sample(cluster).by_index  # all that it holds
    found: dict[str, Mapping] = {}
    for batch in batches(names):
        found |= _read_mappings(cluster, ",".join(batch))
    return found


@parser
def _read_mappings(cluster: Reader, names: str) -> dict[str, Mapping]:
    return parse_mappings(cluster.get("mappings", names))


def _row(path: str, meanings: dict[Meaning, list[str]], places: dict[str, int]) -> FieldRow:
    types: dict[str, list[str]] = {}
    for meaning, names in meanings.items():
        types.setdefault(meaning.type, []).extend(names)
    pair = first_clash(meanings, places)
    definition = " and ".join(types)
    if pair:
        sides = ((pair[0], pair[1]), (pair[1], pair[0]))
        definition = "; ".join(f"{one.describe(other)} in {some(meanings[one], 2)}" for one, other in sides)
    return FieldRow(
        field=path,
        types={type: sorted(names) for type, names in types.items()},
        conflict=pair is not None,
        indices=sum(map(len, types.values())),
        definition=definition,
        effect=clash(*pair) if pair else None,
    )
