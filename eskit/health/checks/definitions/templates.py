"""Templates that do not reach the indices that they were written for."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from eskit.base.text import matcher, some
from eskit.cluster.inference.blueprints import Blueprint, Blueprints, title
from eskit.cluster.inference.families import Family
from eskit.cluster.inference.field_meanings import kind_of
from eskit.cluster.model.fields import CONTAINERS, Mapping
from eskit.cluster.model.settings import LIFECYCLE_SETTINGS, Settings
from eskit.cluster.model.templates import Template, stream_or_own_name
from eskit.health import facts
from eskit.health.check import check
from eskit.health.checks.definitions import inputs
from eskit.health.checks.definitions.drift import PIPELINES, REPLICAS, SHARDS, drift
from eskit.health.checks.definitions.inputs import by_size
from eskit.health.finding import WORST_FIRST, Finding

MATTERING = (*LIFECYCLE_SETTINGS, *PIPELINES, SHARDS, REPLICAS)
_DEFAULTS = {SHARDS: "1", REPLICAS: "1"}
ALIKE = 0.85  # of the letters in a pattern and a name


@check(
    "templates",
    {
        "templates.hidden": "A template matches an index in use and loses to another that lacks its fields, aliases, "
        "policy, pipeline or shard counts. A specific template over a general one "
        "counts only once a field has gone wrong.",
        "templates.missed": "An index in use lacks what a template gives, whose pattern matches its older siblings "
        "or all but matches its name.",
        "templates.drift": "The newest index of a series has lost the policy, pipeline or replicas of the two before "
        "it, or has another number of shards that no template asks for. Where a template asks for it, info.",
    },
)
def templates(
    blueprints: inputs.Blueprints,
    successions: inputs.Successions,
    indices: facts.Indices,
    settings: facts.IndexSettings,
    usage: facts.Usage,
    sample: inputs.Mappings | None = None,
) -> Iterator[Finding]:
    mappings = sample.by_index if sample else {}
    members = {index.name for family in successions for index in family.members}
    alone = [Family(name, "series", [indices[name]]) for name in mappings if name not in members]
    by_cause: dict[tuple[str, ...], list[Finding]] = {}
    for family in [*successions, *alone]:
        newest = family.newest
        if not usage.in_use(newest) or newest.name not in settings:
            continue
        finding = _hidden(family, blueprints, mappings)
        if not finding and family.kind == "series":
            finding = _missed(family, blueprints, mappings.get(newest.name), settings[newest.name])
        if finding:
            by_cause.setdefault((finding.id, *finding.evidence["templates"]), []).append(finding)
        else:
            yield from drift(family, settings, blueprints.for_index(newest.name))
    yield from map(_as_one, by_cause.values())


def _as_one(findings: list[Finding]) -> Finding:
    """The same templates can fail many series."""
    worst = min(findings, key=lambda finding: WORST_FIRST.index(finding.severity))
    if len(findings) == 1:
        return worst
    resources = dict.fromkeys(name for finding in findings for name in finding.resources)
    summary = f"{worst.summary} (and {len(findings) - 1:,} more alike)"
    return replace(worst, summary=summary, resources=list(resources))


def _is_narrower(one: Template, other: Template) -> bool:
    """Whether it singles out a part of what the other matches, as an intended exception does."""
    covered = all(map(matcher(other.patterns).match, one.patterns))
    return covered and not all(map(matcher(one.patterns).match, other.patterns))


def _mistyped(meant: Mapping, actual: Mapping | None) -> dict[str, str]:
    """The fields that an index has in another kind than was meant, each with a few words on it."""
    found = actual.fields if actual else {}
    return {
        path: f"{path} is {found[path].type}, not {field.type}"
        for path, field in meant.fields.items()
        if path in found and kind_of(found[path].type) != kind_of(field.type)
    }


def _unset(meant: Blueprint, given: Settings) -> list[str]:
    return [
        f"{key} = {meant.settings[key]}"
        for key in MATTERING
        if key in meant.settings and key not in given and str(meant.settings[key]) != _DEFAULTS.get(key)
    ]


def _hidden(family: Family, blueprints: Blueprints, mappings: dict[str, Mapping]) -> Finding | None:
    name = stream_or_own_name(family.newest.name)
    matching = [template for template in blueprints.templates if template.matches(name)]
    if len(matching) < 2:
        return None
    applied = blueprints.for_index(name)
    winner = applied.layers[-1]
    for loser in matching:
        if loser is winner or loser.managed:
            continue
        meant = blueprints.for_template(loser)
        if winner.kind == "legacy":
            lost = [] if _is_narrower(winner, loser) else _overruled(loser, winner)
        else:
            lost = _lost(family, meant, applied, mappings)
        if lost:
            return Finding(
                "templates.hidden",
                by_size(family.newest.docs or 0),
                f"The {title(winner)} hides the {title(loser)} from {family.name}",
                f"{_rule(winner, loser)} New indices go without what {loser.name} gives: {some(lost, 5)}.",
                [family.name, loser.name, winner.name],
                {"lost": lost[:20], "templates": {one.name: one.patterns for one in (winner, loser)}},
                advice=f"Narrow the pattern of {winner.name}, rank {loser.name} above it, or put what both give into "
                "one template. Indices that exist keep what they got.",
            )
    return None


def _rule(winner: Template, loser: Template) -> str:
    both = f"Both match ({some(winner.patterns)} and {some(loser.patterns)})"
    if winner.kind == "legacy":
        return f"{both}, and order {winner.priority} overrides order {loser.priority}."
    if loser.kind == "legacy":
        return f"{both}, and a legacy template is not applied at all where a composable one matches."
    return f"{both}, and priority {winner.priority} wins over {loser.priority}: composable templates are never merged."


def _overruled(loser: Template, winner: Template) -> list[str]:
    """Legacy templates are merged, so only what a wider one defines differently is lost."""
    if not _is_narrower(loser, winner):
        return []
    lost = list(_mistyped(Mapping(loser.mappings), Mapping(winner.mappings)).values())
    for key in MATTERING:
        if key in loser.settings and winner.settings.get(key, loser.settings[key]) != loser.settings[key]:
            lost.append(f"{key} = {loser.settings[key]}")
    return lost


def _lost(family: Family, meant: Blueprint, applied: Blueprint, mappings: dict[str, Mapping]) -> list[str]:
    loser, winner = meant.layers[-1], applied.layers[-1]
    fields = [path for path, field in meant.mapping.fields.items() if field.type not in CONTAINERS]
    undefined = {path for path in fields if path not in applied.mapping.fields}
    if _is_narrower(loser, winner):
        undefined |= _mistyped(meant.mapping, applied.mapping).keys()
    mistyped = _mistyped(meant.mapping, mappings.get(family.newest.name))
    lost = [words for path, words in mistyped.items() if path in undefined]
    if _is_narrower(winner, loser):
        earlier = [mappings[index.name] for index in family.members[:-1] if index.name in mappings]
        had_them = any(_mistyped(meant.mapping, one).keys().isdisjoint(mistyped) for one in earlier)
        return lost if had_them or not applied.mapping.raw else []
    if not lost and len(undefined) > len(fields) / 2:
        lost.append(f"the mapping of {some(sorted(undefined))}")
    if meant.mapping.raw.get("dynamic_templates") and not applied.mapping.raw:
        lost.append("its dynamic_templates")
    lost += _unset(meant, applied.settings)
    return lost + [f"alias {alias}" for alias in meant.aliases if alias not in applied.aliases]


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name)


def _all_but_matches(template: Template, name: str) -> bool:
    """But for separators, numbers, a word in front, or a slip of the pen."""
    own = _letters(name)
    for pattern in template.patterns:
        meant = _letters(pattern)
        if len(meant) < 4 or pattern.startswith("."):
            continue
        if own.endswith(meant) or own.removesuffix("v") == meant:
            return True
        if abs(len(own) - len(meant)) <= 2 and SequenceMatcher(None, own, meant).ratio() >= ALIKE:
            return True
    return False


def _lacks_rules(actual: Mapping, meant: Mapping) -> bool:
    return bool(meant.raw.get("dynamic_templates")) and not actual.raw.get("dynamic_templates")


def _missed(
    family: Family, blueprints: Blueprints, mapping: Mapping | None, settings: Settings
) -> Finding | None:
    name = family.newest.name
    applied = blueprints.for_index(name)
    if any("*" not in layer.patterns for layer in applied.layers if layer.patterns):
        return None  # it has a template of its own
    earlier = [index.name for index in family.members[-4:-1]]
    for template in blueprints.templates:
        if template.managed or template.matches(name):
            continue
        siblings = list(filter(template.matches, earlier))
        if not siblings and not (mapping and _all_but_matches(template, name)):
            continue
        meant = blueprints.for_template(template)
        mistyped = _mistyped(meant.mapping, mapping)
        lost = [words for path, words in mistyped.items() if mapping and mapping.fields[path].looks_guessed]
        # A likeness of names counts only where the data has the template's fields, too.
        shared = meant.mapping.fields.keys() & mapping.fields.keys() if mapping else set()
        if not siblings and len(shared) < min(2, len(meant.mapping.fields)):
            continue
        if siblings or lost or len(shared) > len(meant.mapping.fields) / 2:
            given = {key: value for key, value in settings.items() if value != _DEFAULTS.get(key)}
            lost += [f"it lacks {setting}" for setting in _unset(meant, given)]
        if (
            mapping
            and _lacks_rules(mapping, meant.mapping)
            and (siblings or shared or not meant.mapping.fields)
        ):
            lost.append("it lacks the template's dynamic_templates")
        if lost:
            before = f", as it does {siblings[-1]}" if siblings else ""
            return Finding(
                "templates.missed",
                by_size(family.newest.docs or 0),
                f"{family.name} has slipped out of the {title(template)}",
                f"Its pattern {some(template.patterns)} does not match {name}{before}. So that index was created "
                f"without it, by dynamic mapping and defaults: {some(lost, 5)}.",
                [*dict.fromkeys([family.name, name]), template.name],
                {"templates": {template.name: template.patterns}, "lost": lost[:20]},
                advice=f"Widen the index_patterns of {template.name}, or correct the name that the application "
                f"writes to. Then reindex {name}.",
            )
    return None
