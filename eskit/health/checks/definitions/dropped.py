"""Values that are accepted and cannot be found, and mappings that are likely to lose some."""

import re
from collections.abc import Iterator
from typing import Any

from eskit.base.text import count, some
from eskit.cluster.inference.families import Family
from eskit.cluster.inference.field_counts import LEAST_DOCS, MOST_FIELDS, MOST_SHARDS, FieldCounts
from eskit.cluster.model.fields import CONTAINERS, Field, Mapping
from eskit.cluster.model.indices import Index
from eskit.cluster.model.settings import Settings
from eskit.cluster.readers.sources import MOST_COUNTED
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.definitions import inputs
from eskit.health.checks.definitions.inputs import MANY_LOST, by_size
from eskit.health.finding import Finding
from eskit.health.migrations import migrations

IGNORED, UNFILLED = 0.05, 0.75
# Below this share, long values of a text field are outliers. Above it, the field is prose that nobody groups by.
SUBFIELD_LEAST, SUBFIELD_MOST = 0.1, 0.5
BEYOND_LIMIT = "index.mapping.total_fields.ignore_dynamic_beyond_limit"
_NO_TIME = re.compile(
    r"(?:^|[._])(?:message|msg|text|notes?|comment|title|name|label|description|subject|value|version|code"
    r"|ref|reference|id|tag|query|term)$"
)
_FRACTION = re.compile(r"(?:^|[._])(?:price|amount|cost|ratio|rate|percent|pct|score|temperature|lat|lon)$")


@check(
    "ignored values",
    {
        "mapping.ignores": f"In an index in use, {IGNORED:.0%} of the documents have a value that ignore_malformed or "
        "ignore_above kept out of the index. The keyword subfield of a message does not count, and "
        f"that of other text is info unless {SUBFIELD_LEAST:.0%} to {SUBFIELD_MOST:.0%} are too long. "
        f"Critical from {MANY_LOST:,} documents. One search counts up to {MOST_COUNTED:,} documents in each of "
        f"{MOST_SHARDS} shards, for {MOST_FIELDS} fields of an index.",
        "mapping.unfilled": f"A mapping has dynamic: false, and {UNFILLED:.0%} of its fields are in no document.",
    },
)
def ignored_values(
    counts: inputs.Counts, sample: inputs.Mappings, indices: facts.Indices, settings: facts.IndexSettings
) -> Iterator[Finding]:
    for name, counted in counts.by_index.items():
        if counted.docs >= LEAST_DOCS:
            yield from _ignored(indices[name], counted, sample.by_index[name], settings.get(name, {}))
            yield from _unfilled(name, counted)


def _limit(field: Field, settings: Settings) -> str:
    if field.type == "keyword":
        most = field.options.get("ignore_above", settings.get("index.mapping.ignore_above"))
        return f"is longer than its ignore_above of {most}"
    return f"is no valid {field.type}, which ignore_malformed lets pass,"


def _ignored(index: Index, counted: FieldCounts, mapping: Mapping, settings: Settings) -> Iterator[Finding]:
    hit = {
        path: docs
        for path, docs in sorted(counted.ignored.items(), key=lambda pair: -pair[1])
        if docs >= IGNORED * counted.docs
    }
    said = [f"{path} {_limit(mapping.fields[path], settings)} in {docs:,}" for path, docs in hit.items()]
    limit = int(settings.get("index.mapping.total_fields.limit", 1000))
    is_full = settings.get(BEYOND_LIMIT) == "true" and len(mapping.fields) >= limit - 1
    if is_full and counted.any_ignored >= IGNORED * counted.docs:
        hit["new fields"] = counted.any_ignored
        said.append(
            f"new fields are past the limit of {limit:,}, with {BEYOND_LIMIT}, in {counted.any_ignored:,}"
        )
    if not hit:
        return
    share = max(hit.values()) / counted.docs
    looked_at = "a sample of " if (index.docs or 0) > counted.docs >= MOST_COUNTED else ""
    is_harmless = all(_is_harmless(mapping, path, docs / counted.docs) for path, docs in hit.items())
    yield Finding(
        "mapping.ignores",
        "info" if is_harmless else by_size(share * (index.docs or 0), MANY_LOST),
        f"{index.name} silently drops values of {some(hit)} in {share:.0%} of its documents",
        f"Of {looked_at}{count(counted.docs, 'document')}, {'; '.join(said[:3])}. They are stored and marked "
        "_ignored, and no search or aggregation on the field finds them.",
        [index.name],
        {"docs": counted.docs, "ignored": hit},
        advice="Make the application send values that fit, or give the field a type or limit that holds them. "
        "`index migrate` does that for the documents that are there.",
    )


def _is_harmless(mapping: Mapping, path: str, share: float) -> bool:
    """The text field above a keyword subfield still finds the value."""
    field = mapping.fields.get(path)
    is_subfield = bool(field and field.parent and field.type == "keyword")
    return is_subfield and not SUBFIELD_LEAST <= share <= SUBFIELD_MOST


def _unfilled(name: str, counted: FieldCounts) -> Iterator[Finding]:
    empty = [path for path, docs in counted.filled.items() if not docs]
    if empty and len(empty) >= UNFILLED * len(counted.filled):
        yield Finding(
            "mapping.unfilled",
            "warning",
            f"What is sent to {name} is probably not indexed: no document has {some(empty)}",
            f"The mapping has dynamic: false, so fields under other names are silently ignored. {len(empty)} of "
            f"the {len(counted.filled)} that it names are empty in all {counted.docs:,} documents counted.",
            [name],
            {"docs": counted.docs, "filled": counted.filled},
            advice="Compare the names that the application sends with the mapping, and add those with "
            "`index migrate`.",
        )


@check(
    "closed mappings",
    {
        "mapping.drops": "The newest index of a series lacks fields of the one before, and dynamic: false, "
        "dynamic: strict or enabled: false newly keeps them out.",
        "mapping.guessed": "Dynamic mapping seems to have made a date of a field that is named like text. "
        "Info for a long that is named like a fraction.",
    },
)
def closed_mappings(
    successions: inputs.Successions,
    sample: inputs.Mappings,
    indices: facts.Indices,
    usage: facts.Usage,
    blueprints: inputs.Blueprints,
) -> Iterator[Finding]:
    for family in successions:
        if len(family.members) > 1 and usage.in_use(family.newest):
            yield from _newly_closed(family, sample.of(family))
    dates: dict[str, list[str]] = {}
    longs: dict[str, list[str]] = {}
    for name, mapping in sample.by_index.items():
        if not usage.in_use(indices[name]):
            continue
        defined = blueprints.for_index(name).mapping.fields
        for path, field in mapping.fields.items():
            if path in defined or field.dynamic != "true" or not field.looks_guessed:
                continue
            if field.type == "date" and _NO_TIME.search(path) and not re.search("date|time", path):
                dates.setdefault(name, []).append(path)
            elif field.type == "long" and _FRACTION.search(path):
                longs.setdefault(name, []).append(path)
    if dates:
        yield _guessed(
            dates,
            "date",
            "date_detection does that when the first value looks like one, and then "
            "every document with other text there is rejected.",
        )
    if longs:
        yield _guessed(
            longs,
            "long",
            "Dynamic mapping does that when the first value is whole, and then "
            "fractions are silently cut off in searches and sums.",
        )


def _guessed(paths: dict[str, list[str]], type: str, why: str) -> Finding:
    fields = some(dict.fromkeys(path for own in paths.values() for path in own))
    meant = "keyword" if type == "date" else "double"
    return Finding(
        "mapping.guessed",
        "warning" if type == "date" else "info",
        f"The type of {fields} seems to be a wrong guess in {some(paths)}",
        f"It is mapped as {type}, and no template defines it. {why}",
        list(paths),
        dict(list(paths.items())[:10]),
        migrations({name: {"field": [f"{path}={meant}" for path in own]} for name, own in paths.items()}),
        "If that type was not meant, also define the field in a template.",
        automatic=False,
    )


def _newly_closed(family: Family, mappings: dict[str, Mapping]) -> Iterator[Finding]:
    newest = mappings.get(family.newest.name)
    if newest is None:
        return
    kept_out: dict[tuple[str, str], dict[str, Any]] = {}
    for name, earlier in list(mappings.items())[-4:-1]:
        for path, field in earlier.fields.items():
            if path in newest.fields or field.parent or field.type in CONTAINERS:
                continue
            barrier = newest.closed_at(path)
            if barrier and not earlier.closed_at(path):
                kept_out.setdefault(barrier, {})[path] = name
    for (holder, option), paths in kept_out.items():
        # Closing an object with very many keys is the cure for a mapping that grows.
        is_cure = bool(holder) and len(paths) > MOST_FIELDS
        effect = "Documents with them are rejected."
        if option != "dynamic: strict":
            effect = "They are stored and silently not indexed, so no search finds them."
        yield Finding(
            "mapping.drops",
            "info" if is_cure else by_size(family.members[-2].docs or 0, MANY_LOST),
            f"{family.newest.name} no longer takes {some(paths)}",
            f"Its mapping has {option} on {holder or 'the top level'} and lacks {count(len(paths), 'field')} of "
            f"{max(paths.values())}. {effect}",
            [family.name, family.newest.name],
            {"option": option, "fields": list(paths)[:20]},
            advice="If the application still sends them, add them to the template and to this index's mapping.",
        )
