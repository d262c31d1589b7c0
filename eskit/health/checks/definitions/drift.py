"""A new index whose settings are unlike its siblings'."""

from collections.abc import Iterator

from eskit.cluster.inference.blueprints import Blueprint, title
from eskit.cluster.inference.families import Family
from eskit.cluster.model.settings import LIFECYCLE_SETTINGS, Settings
from eskit.health.finding import Finding
from eskit.health.fixes import set_on_indices

SHARDS, REPLICAS = "index.number_of_shards", "index.number_of_replicas"
PIPELINES = ("index.default_pipeline", "index.final_pipeline")
ILM_POLICY = LIFECYCLE_SETTINGS[0]


def drift(family: Family, settings: dict[str, Settings], blueprint: Blueprint) -> Iterator[Finding]:
    if len(family.members) < 3:
        return
    first, second, newest = (settings.get(index.name, {}) for index in family.members[-3:])
    changed = {
        key: second[key]
        for key in (*LIFECYCLE_SETTINGS, *PIPELINES, SHARDS, REPLICAS)
        if key in second and first.get(key) == second[key] != newest.get(key)
    }
    # Old indices often get fewer replicas as they age, and other policies.
    lost = {key: was for key, was in changed.items() if newest.get(key) in (None, "0") or key == SHARDS}
    if "index.resize.source.name" in second:
        lost.pop(SHARDS, None)
    if newest.get("index.auto_expand_replicas", "false") != "false":
        lost.pop(REPLICAS, None)
    if not lost:
        return
    unasked = {
        key: was
        for key, was in lost.items()
        if key not in newest or blueprint.settings.get(key) != newest[key]
    }
    name = family.newest.name
    said = "; ".join(f"{key} is {newest.get(key, 'not set')}, and was {was}" for key, was in lost.items())
    curable = {key: was for key, was in unasked.items() if key in (ILM_POLICY, REPLICAS)}
    source = "No template matches it."
    if blueprint.layers:
        source = f"New indices get the {title(blueprint.layers[-1])}."
    yield Finding(
        "templates.drift",
        "warning" if unasked else "info",
        f"{name} is set up differently from the earlier indices of {family}",
        f"Compared with {family.members[-2].name}: {said}. {source}",
        [name],
        {key: {"was": was, "now": newest.get(key)} for key, was in lost.items()},
        [set_on_indices([name], curable)] if curable else [],
        "If that was not meant, put the earlier values into a template before the next index is created.",
        automatic=False,
    )
