"""Mappings that grow without end, because keys are ids or values."""

import re
from collections import defaultdict
from collections.abc import Iterator

from eskit.base.text import count
from eskit.cluster.model.fields import Mapping
from eskit.cluster.model.mappings import FIELDS
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.definitions import inputs
from eskit.health.finding import Finding

MANY_IDS, MANY_WORDS, HUGE = 40, 200, 5000
SAME_KEYS = 0.9
LEAST_DOCS = 3  # one wide document shows no growth
_LIKE_AN_ID = re.compile(r"\d.*\d|^\d|\d$|[@/ ]")


@check(
    "mapping growth",
    {
        "mapping.grows": f"Dynamic mapping has added {MANY_IDS} keys that look like ids under one path of an index in "
        f"use, or {MANY_WORDS} keys of one type, and the index before it had other keys. Critical from {HUGE:,}."
    },
)
def mapping_growth(
    sample: inputs.Mappings,
    successions: inputs.Successions,
    indices: facts.Indices,
    settings: facts.IndexSettings,
    usage: facts.Usage,
    blueprints: inputs.Blueprints | None = None,
) -> Iterator[Finding]:
    before = {one.newest.name: one.members[-2].name for one in successions if len(one.members) > 1}
    for name, mapping in sample.by_index.items():
        docs = indices[name].docs or 0
        if docs < LEAST_DOCS or not usage.in_use(indices[name]):
            continue
        defined = blueprints.for_index(name).mapping if blueprints else Mapping({})
        earlier = sample.by_index.get(before.get(name, ""), Mapping({}))
        usual_docs = max(docs, indices[before.get(name, name)].docs or 0)  # today's index may have just begun
        limit = int(settings.get(name, {}).get(FIELDS, 1000))
        for parent, keys in _open_ended(mapping, defined).items():
            known = sum(key in earlier.fields for key in keys)
            if known >= SAME_KEYS * len(keys) and usual_docs >= 2 * len(keys):
                continue  # a wide schema, and a fixed one
            yield _growing(name, parent, keys, len(mapping.fields), limit)


def _open_ended(mapping: Mapping, defined: Mapping) -> dict[str, list[str]]:
    """By parent, the keys that documents brought. Dots split an address or a host name into several levels."""
    ids = defaultdict(list)
    words = defaultdict(list)
    has_rules = bool(mapping.raw.get("dynamic_templates"))
    for path, field in mapping.fields.items():
        if field.parent or path in defined.fields or field.dynamic not in ("true", "runtime"):
            continue
        if not (field.looks_guessed or has_rules or "runtime" in field.options):
            continue
        *above, key = path.split(".")
        if _LIKE_AN_ID.search(key):
            while above and above[-1].isdigit():
                above.pop()
            ids[".".join(above)].append(path)
        elif above:
            words[".".join(above), field.type].append(path)
    found = {parent: keys for (parent, _), keys in words.items() if len(keys) >= MANY_WORDS}
    return found | {parent: keys for parent, keys in ids.items() if len(keys) >= MANY_IDS}


def _growing(index: str, parent: str, keys: list[str], used: int, limit: int) -> Finding:
    where = parent or "the top level"
    return Finding(
        "mapping.grows",
        "critical" if len(keys) >= HUGE else "warning",
        f"The mapping of {index} grows without end under {where}",
        f"Dynamic mapping has made a field of each of {count(len(keys), 'key')} under {where}, which look like ids "
        f"or values rather than names. {used:,} of {limit:,} fields are used ({FIELDS}).",
        [index],
        {"parent": parent, "keys": len(keys), "fields": used, FIELDS: limit},
        advice='Make the application send them as values, as in [{"key": …, "value": …}]. Or, in the template, map '
        "their object as flattened or with dynamic: false.",
    )
