"""One field with several definitions, among indices that are searched together."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from typing import Annotated

from eskit.base.text import count, shell_line, some
from eskit.changes.plan import Call
from eskit.cluster.inference.blueprints import Blueprints, title
from eskit.cluster.inference.families import Family, read_families
from eskit.cluster.inference.field_meanings import Meaning, clash, first_clash, kind_of, meanings_by_field
from eskit.cluster.inference.mapping_sample import MOST_OF_EACH, MOST_SAMPLED, read_mapping_sample
from eskit.cluster.model.fields import CONTAINERS, Mapping
from eskit.cluster.model.indices import Alias, read_aliases
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.readers.reader import Reader, parser
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.definitions import inputs
from eskit.health.checks.definitions.inputs import MANY_DOCS, MANY_LOST, by_size, docs_in
from eskit.health.finding import Finding
from eskit.health.migrations import migrations

SETTLED = timedelta(days=30)
FEW = 0.25  # of the documents that an index used to get
MOST_TOLD = 3
TAKE_OBJECTS = {"flattened", "flat_object", "geo_point", "geo_shape"}


@dataclass(frozen=True)
class Conflict:
    path: str
    older: Meaning
    newer: Meaning
    older_in: list[str]
    newer_in: list[str]

    @property
    def refuses(self) -> bool:
        """Whether values that fitted the older definition do not fit the newer."""
        if (self.older.type in CONTAINERS) != (self.newer.type in CONTAINERS):
            return not TAKE_OBJECTS & {self.older.type, self.newer.type} and not self.newer.off
        if self.older.kind == self.newer.kind:
            return not self.older.formats <= self.newer.formats
        return self.newer.kind in ("number", "date", "boolean", "ip")


@dataclass(frozen=True)
class Disagreement:
    family: Family
    mappings: dict[str, Mapping]  # those that were read, oldest first
    conflicts: list[Conflict]

    @property
    def usual_docs(self) -> int:
        older = {name for conflict in self.conflicts for name in conflict.older_in}
        return int(median(index.docs or 0 for index in self.family.members if index.name in older))

    @property
    def refusing(self) -> list[Conflict]:
        """Those that explain why the newest index of a succession is nearly empty."""
        newest = self.family.newest
        if (
            self.family.kind == "alias"
            or not newest.is_counted
            or (newest.docs or 0) >= FEW * self.usual_docs
        ):
            return []
        return [one for one in self.conflicts if one.refuses and newest.name in one.newer_in]


def _are_builds(family: Family, mappings: dict[str, Mapping], fronts: list[Alias]) -> bool:
    """Dated or numbered builds hold no events, and their aliases show one at a time."""
    if family.kind != "series" or not fronts or any(mapping.time_field for mapping in mappings.values()):
        return False
    names = {index.name for index in family.members}
    return all(len(alias.members.keys() & names) == 1 for alias in fronts)


@parser
def read_disagreements(reader: Reader) -> list[Disagreement]:
    sample, settings = read_mapping_sample(reader), read_index_settings(reader)
    aliases = read_aliases(reader)
    fronts: dict[str, set[str]] = {}
    for alias in aliases.values():
        for name in alias.members:
            fronts.setdefault(name, set()).add(alias.name)
    found = []
    told: set[tuple[str, str]] = set()  # an alias does not repeat what was said of a series behind it
    for family in read_families(reader):
        mappings = sample.of(family)
        if len(mappings) < 2:
            continue
        own = {alias for index in family.members for alias in fronts.get(index.name, ())}
        if _are_builds(family, mappings, [aliases[name] for name in own]):
            continue
        places = {name: place for place, name in enumerate(mappings)}
        conflicts = []
        for path, meanings in meanings_by_field(mappings, settings).items():
            pair = first_clash(meanings, places) if len(meanings) > 1 else None
            if pair and (path, meanings[pair[1]][-1]) not in told:
                told.update((path, name) for names in meanings.values() for name in names)
                conflicts.append(Conflict(path, *pair, meanings[pair[0]], meanings[pair[1]]))
        if conflicts:
            conflicts.sort(key=lambda one: (not one.refuses, one.older.kind == one.newer.kind))
            found.append(Disagreement(family, mappings, conflicts))
    return found


Disagreements = Annotated[list[Disagreement], read_disagreements]


@check(
    "field definitions",
    {
        "mapping.conflict": "In a series, a data stream or an alias, a field differs in type, analysis, date format, "
        f"subfields or being indexed. Widenings do not count. Critical from {MANY_DOCS:,} documents on each side; "
        f"info once the indices that differ from the newest are over {SETTLED.days} days old "
        "and under a tenth of the data.",
        "mapping.rejects": "The newest index of a series defines a field so that the earlier values do not fit, and "
        f"has under {FEW:.0%} of the usual documents. Critical if {MANY_LOST:,} are usual.",
        "mapping.sampled": f"Besides those in use, at most {MOST_SAMPLED} mappings are compared, and {MOST_OF_EACH} of "
        "one series, spread over its age. This says how many were not.",
    },
)
def field_definitions(
    disagreements: Disagreements,
    families: inputs.Families,
    sample: inputs.Mappings,
    now: facts.Now,
    blueprints: inputs.Blueprints | None = None,
) -> Iterator[Finding]:
    for found in disagreements:
        yield _rejecting(found, blueprints) if found.refusing else _conflicting(found, blueprints, now)
    members = {index.name for family in families if len(family.members) > 1 for index in family.members}
    if unread := members - sample.by_index.keys():
        yield Finding(
            "mapping.sampled",
            "info",
            f"Mappings were compared on a sample: {len(members) - len(unread):,} of {count(len(members), 'index')}",
            "A report reads the newest two, the oldest and some between, of the most recent series and aliases.",
            advice="To compare every index of a series: `eskit index fields NAME --conflicts`.",
        )


def _origin(conflict: Conflict, found: Disagreement, blueprints: Blueprints | None) -> str:
    """Where the newer definition came from, as far as today's templates tell."""
    index = conflict.newer_in[-1]
    field = found.mappings[index].fields[conflict.path]
    if blueprints is None:
        return ""
    blueprint = blueprints.for_index(index)
    source = blueprint.source_of(conflict.path)
    if source:
        given = blueprint.mapping.fields[conflict.path].type
        if kind_of(given) == conflict.newer.kind:
            return f", from the {title(source)}"
        return f", though the {title(source)} now says {given}"
    if field.looks_guessed and field.dynamic == "true":
        return ", as dynamic mapping makes it from the first value, since no template defines it"
    if blueprint.mapping.raw.get("dynamic_templates"):
        return f", and only the dynamic_templates of the {title(blueprint.layers[-1])} can define it"
    return ", which no present template defines"


def _tell(conflict: Conflict, found: Disagreement, blueprints: Blueprints | None) -> str:
    older, newer = conflict.older, conflict.newer
    order = list(found.mappings)
    in_turn = order.index(conflict.older_in[-1]) < order.index(conflict.newer_in[0])
    where = f"in {some(conflict.newer_in, 2)}"
    if in_turn and found.family.kind != "alias":
        where = f"since {conflict.newer_in[0]}"
    return (
        f"{conflict.path} is mapped as {older.describe(newer)} in {some(conflict.older_in[::-1], 2)}, and as "
        f"{newer.describe(older)} {where}{_origin(conflict, found, blueprints)}."
    )


def _cause(conflicts: list[Conflict], found: Disagreement, blueprints: Blueprints | None) -> str:
    sentences = [_tell(conflict, found, blueprints) for conflict in conflicts[:MOST_TOLD]]
    if len(found.mappings) < len(found.family.members):
        sentences.append(
            f"That is from a sample: {len(found.mappings)} of {len(found.family.members):,} indices."
        )
    return " ".join(sentences)


def _evidence(conflicts: list[Conflict]) -> dict[str, dict[str, list[str]]]:
    return {
        one.path: {
            one.older.describe(one.newer): one.older_in[-5:],
            one.newer.describe(one.older): one.newer_in[-5:],
        }
        for one in conflicts[:10]
    }


def _conflicting(found: Disagreement, blueprints: Blueprints | None, now: datetime) -> Finding:
    family, conflicts = found.family, found.conflicts
    older_names = {name for conflict in conflicts for name in conflict.older_in}
    newer_names = {name for conflict in conflicts for name in conflict.newer_in}
    older = [index for index in family.members if index.name in older_names]
    newer = [index for index in family.members if index.name in newer_names]
    is_past = all(index.created_at and now - index.created_at > SETTLED for index in older)
    is_settled = is_past and docs_in(older) < docs_in(newer) / 10
    effect = clash(conflicts[0].older, conflicts[0].newer)
    if conflicts[0].refuses:
        effect = f"{effect} Documents with the other kind of value are rejected."
    return Finding(
        "mapping.conflict",
        "info" if is_settled else by_size(min(docs_in(older), docs_in(newer))),
        f"Conflicting definitions in {family}: {some(conflict.path for conflict in conflicts)}",
        f"{_cause(conflicts, found, blueprints)} {effect}",
        [family.name, *sorted(newer_names)],
        _evidence(conflicts),
        _to_the_usual_types(conflicts, docs_in(older) >= docs_in(newer)),
        "Settle on one definition in the template, and migrate the indices that differ or let them age out. "
        f"`{shell_line('eskit index fields --conflicts', family.name)}` lists them.",
        automatic=False,
    )


def _to_the_usual_types(conflicts: list[Conflict], older_is_usual: bool) -> list[Call]:
    """For the fields that differ in type, the type that most documents have."""
    arguments: dict[str, dict[str, list[str]]] = {}
    for one in conflicts:
        types = {one.older.type, one.newer.type}
        if len(types) > 1 and not types & set(CONTAINERS):
            usual, odd_ones = (one.older, one.newer_in) if older_is_usual else (one.newer, one.older_in)
            for name in odd_ones:
                arguments.setdefault(name, {"field": []})["field"].append(f"{one.path}={usual.type}")
    return migrations(arguments)


def _rejecting(found: Disagreement, blueprints: Blueprints | None) -> Finding:
    newest, conflicts = found.family.newest, found.refusing
    paths = some(conflict.path for conflict in conflicts)
    others = [conflict for conflict in found.conflicts if conflict not in conflicts]
    return Finding(
        "mapping.rejects",
        by_size(found.usual_docs, MANY_LOST),
        f"Writes to {found.family} are probably rejected over conflicting definitions of {paths}",
        f"{_cause(conflicts + others, found, blueprints)} A document with the earlier kind of value fails to parse. "
        f"{newest.name} holds {count(newest.docs or 0, 'document')}, where {found.usual_docs:,} are usual.",
        [found.family.name, *conflicts[0].newer_in],
        {**_evidence(conflicts + others), "docs": newest.docs, "usual_docs": found.usual_docs},
        advice=f"Make the application send one shape in {paths}, or give each shape a name of its own, and define "
        "it in a template. A bulk request answers 200 even so: the shipper must read each item's error.",
    )
