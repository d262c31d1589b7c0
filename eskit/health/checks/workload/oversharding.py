"""Families of indices with far more shards, or far more members, than their data needs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from eskit.base.text import count, some
from eskit.base.units import show_size
from eskit.changes.plan import Call
from eskit.cluster.inference.name_dates import NameDate, date_in
from eskit.cluster.inference.usage import ROLLED
from eskit.cluster.model.indices import Index
from eskit.cluster.model.templates import Template, source_of, stream_or_own_name, templates_for
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.shape import MB, TINY_SHARD
from eskit.health.finding import Finding

SHARDS = "index.number_of_shards"
SMALL_SHARD, LEAST_MEMBERS, LEAST_SPARE = 100 * MB, 3, 12
MANY_INDICES, MANY_DATED = 25, 100
_OWN_PART = re.compile(r"(?<=[-_.])[^-_.]*\d.*|\d+$|(?<=[-_.])[^-_.]+$")


def _family(name: str) -> str:
    """A data stream's name, or the name with * for its date, its number or its last word."""
    stream = stream_or_own_name(name)
    if stream != name:
        return stream
    dated = date_in(name)
    if isinstance(dated, NameDate):
        return re.sub(r"\*[-_.]\d+$", "*", dated.series)
    return _OWN_PART.sub("*", name, count=1)


def _families(indices: facts.Indices, internal: set[str]) -> dict[str, list[Index]]:
    """Each with its oldest index first."""
    families = defaultdict(list)
    for index in indices.values():
        if index.primary_size_bytes is not None and not index.frozen and index.name not in internal:
            families[_family(index.name)].append(index)
    for members in families.values():
        members.sort(key=lambda index: index.created_at.timestamp() if index.created_at else 0)
    return families


def _shard_bytes(index: Index) -> float:
    return (index.primary_size_bytes or 0) / (index.primaries or 1)


@check(
    "oversharding",
    {
        "waste.oversharded": f"{LEAST_MEMBERS} or more indices of one template or family have {LEAST_SPARE} primaries "
        f"beyond one each, all under {show_size(SMALL_SHARD)}, and the next index will have several too.",
        "waste.tiny-indices": f"A family has {MANY_INDICES} indices, or {MANY_DATED} if there is one for each date, "
        f"with a median under {show_size(TINY_SHARD)}.",
    },
)
def oversharding(indices: facts.Indices, usage: facts.Usage, templates: facts.Templates) -> Iterator[Finding]:
    families = _families(indices, usage.internal)
    by_template: dict[tuple[str, str], list[Index]] = defaultdict(list)
    by_client = {}
    for family, members in families.items():
        if (members[-1].primaries or 1) == 1:
            continue
        template = source_of(templates, members[-1].name, SHARDS)
        if template and int(template.settings[SHARDS]) > 1:
            by_template[template.kind, template.name] += members
        elif not template and _is_oversharded(members):
            by_client[family] = members
    if by_client:
        members = [index for own in by_client.values() for index in own]
        cause = f"No template sets {SHARDS}, so the client that creates them does."
        yield _oversharded(some(by_client), members, cause, "Have that client ask for one shard.")
    for template in templates:
        members = by_template.get((template.kind, template.name), [])
        small = [index for index in members if _shard_bytes(index) < SMALL_SHARD]
        if small == members and _is_oversharded(members):
            yield _from_template(template, members, templates)
        elif members:
            yield from _beside_large_ones(template, members)
    tiny = {family: members for family, members in families.items() if _are_many_and_tiny(members)}
    if tiny:
        yield _tiny_indices(tiny)


def _is_oversharded(members: list[Index]) -> bool:
    split = [index.primaries for index in members if index.primaries and index.primaries > 1]
    is_small = all(_shard_bytes(index) < SMALL_SHARD for index in members)
    return is_small and len(split) >= LEAST_MEMBERS and sum(split) - len(split) >= LEAST_SPARE


def _sets(template: Template) -> str:
    return f"The {template.kind} template {template.name} sets {SHARDS} = {template.settings[SHARDS]}."


def _from_template(template: Template, members: list[Index], templates: list[Template]) -> Finding:
    label = some(dict.fromkeys(_family(index.name) for index in members))
    advice = "The fix is for new indices. Those that exist keep their shards until they are shrunk or expire."
    finding = _oversharded(label, members, _sets(template), advice)
    if template.managed:
        return replace(finding, advice="Its owner would put it back. Set one shard in its @custom component.")
    if any(
        "index.routing_partition_size" in one.settings for one in templates_for(templates, members[-1].name)
    ):
        return replace(finding, advice="Lower it together with index.routing_partition_size.")
    arguments = {"name": template.name, "kind": template.kind, "setting": [f"{SHARDS}=1"]}
    return replace(finding, fix=[Call("template set", arguments)])


def _beside_large_ones(template: Template, members: list[Index]) -> Iterator[Finding]:
    families = defaultdict(list)
    for index in members:
        families[_family(index.name)].append(index)
    small = {family: own for family, own in families.items() if _is_oversharded(own)}
    if small:
        advice = "Larger indices need that template as it is, so give these a template of their own."
        yield _oversharded(
            some(small), [one for own in small.values() for one in own], _sets(template), advice
        )


def _oversharded(label: str, members: list[Index], cause: str, advice: str) -> Finding:
    primaries = sum(index.primaries or 0 for index in members)
    size = sum(index.primary_size_bytes or 0 for index in members)
    return Finding(
        "waste.oversharded",
        "warning",
        f"Too many shards for the data: {label}",
        f"{count(len(members), 'index')} have {primaries:,} primary shards for {show_size(size)}, and each shard "
        f"costs heap and time in every search. {cause}",
        [index.name for index in members],
        {"primary_shards": primaries, "primary_bytes": size},
        advice=advice,
        automatic=False,
    )


def _median_bytes(members: list[Index]) -> float:
    return median(index.primary_size_bytes or 0 for index in members)


def _periods(members: list[Index]) -> int:
    dates = [date_in(index.name) for index in members]
    return len({dated.start for dated in dates if isinstance(dated, NameDate)})


def _are_many_and_tiny(members: list[Index]) -> bool:
    if len(members) < MANY_INDICES or _median_bytes(members) >= TINY_SHARD:
        return False
    is_by_date = 2 * _periods(members) > len(members)
    return not is_by_date or len(members) >= MANY_DATED


def _tiny_indices(families: dict[str, list[Index]]) -> Finding:
    names = sorted(families, key=lambda family: -len(families[family]))
    members = families[names[0]]
    advice = (
        "The application must keep them in one index, with a field and filtered aliases to tell them apart."
    )
    if _periods(members) or ROLLED.fullmatch(members[0].name):
        advice = "Use monthly indices, or roll over by size."
    shards = sum((index.primaries or 0) * (1 + (index.replicas or 0)) for index in members)
    return Finding(
        "waste.tiny-indices",
        "warning",
        f"Too many tiny indices: {some(names)}",
        f"{names[0]} has {count(len(members), 'index')} with a median of {show_size(_median_bytes(members))}, in "
        f"{count(shards, 'shard')}. Each index costs heap and cluster state, however small it is.",
        [index.name for family in names for index in families[family]],
        {"indices": {family: len(families[family]) for family in names[:10]}},
        advice=advice,
    )
