"""`eskit template set`."""

import hashlib
import json
from dataclasses import replace
from typing import Annotated, Any

from eskit.base.diff import compare
from eskit.base.errors import UsageError
from eskit.base.sealing import seal, unseal
from eskit.base.secrets import mask
from eskit.base.text import some
from eskit.changes.conditions import Reply, Verdict, condition, expect
from eskit.changes.plan import Plan, Risk, Step, Target
from eskit.cluster.model.settings import Settings
from eskit.cluster.model.template_bodies import TEMPLATE_PATHS, TemplateBody, read_template_body
from eskit.cluster.model.templates import Template, read_templates
from eskit.cluster.readers.reader import Reader
from eskit.cluster.readers.unmasked import unmasked
from eskit.cluster.requests import Request, path
from eskit.commands.shared.assignments import Assignments, Resets
from eskit.commands.shared.index_settings import as_text, describe_values, given_settings, shown_value
from eskit.commands.shared.templates import TemplateKind, one_template
from eskit.registry.declaration import operation


@operation("template set", Risk.MODIFY, example="eskit template set metricbeat --setting number_of_shards=1")
def template_set(
    cluster: Reader,
    name: Annotated[str, "The template."],
    *,
    kind: TemplateKind = None,
    setting: Assignments = (),
    reset: Resets = (),
) -> Plan:
    """Change or remove index settings in a template, and keep the rest of it.

    Only indices that are created afterwards get them. For those that exist, use `index set`.
    """
    values = given_settings(setting, reset)
    if not values:
        raise UsageError("No setting is given.", "Add --setting KEY=VALUE or --reset KEY.")
    templates = read_templates(cluster)
    template = one_template(templates, name, kind)
    before = read_template_body(unmasked(cluster), template.kind, name)
    assert before, "it comes from the same reply as the template"
    notes = _notes(template, templates, values)
    wanted = {
        key: value for key, value in values.items() if as_text(before.settings.get(key)) != as_text(value)
    }
    if not wanted:
        return Plan(f"Already so in {template.kind} template {name}.", notes=notes)
    kept = {
        key: value
        for key, value in (before.settings | wanted).items()
        if key not in wanted or value is not None
    }
    after = replace(before, settings=kept)
    step = replace(_put(name, before, after, list(wanted)), undo=_put(name, after, before, list(wanted)))
    diff = compare(_entries(before.settings), _entries(after.settings))
    return Plan(step.summary, [Target("template", name)], [step], notes, diff=diff)


def _entries(settings: Settings) -> dict[tuple[str, str], Any]:
    return {("setting", key): value for key, value in settings.items()}


def _notes(template: Template, templates: list[Template], values: Settings) -> list[str]:
    notes = ["Indices that exist are not changed."]
    if template.managed:
        notes.append("The template is managed, so its owner may put the old one back.")
    users = [one for one in templates if template.kind == "component" and template.name in one.components]
    if users:
        notes.append(f"It is a part of {some((one.name for one in users), 10)}.")
    components = {one.name: one for one in templates if one.kind == "component"}
    for key, value in values.items():
        for user in users:
            later = user.components[user.components.index(template.name) + 1 :]
            stronger = [user, *(components[name] for name in later if name in components)]
            if any(key in one.settings for one in stronger):
                notes.append(f"In {user.name}, another value of {key} wins over this one.")
        parts = [
            name for name in template.components if name in components and key in components[name].settings
        ]
        if value is None and parts:
            notes.append(f"{key} then comes from component {parts[-1]}.")
    return notes


def _put(name: str, old: TemplateBody, new: TemplateBody, keys: list[str]) -> Step:
    values = {key: new.settings.get(key) for key in keys}
    return Step(
        f"{describe_values(values)} in {new.kind} template {name}",
        Request("PUT", path(TEMPLATE_PATHS[new.kind], name), seal(new.whole)),
        expect(template_has_settings, kind=new.kind, name=name, values=seal(values)),
        guard=expect(template_is_unchanged, kind=old.kind, name=name, digest=_digest(old)),
        previous=mask({key: old.settings.get(key) for key in keys}),
    )


def _digest(body: TemplateBody) -> str:
    """Of the sealed form, so that no secret can be guessed from it."""
    return hashlib.sha256(json.dumps(seal(body.whole), sort_keys=True).encode()).hexdigest()


@condition("template.unchanged")
def template_is_unchanged(reader: Reader, reply: Reply, kind: str, name: str, digest: str) -> Verdict:
    body = read_template_body(unmasked(reader), kind, name)
    if body is None:
        return Verdict("failed", f"The {kind} template {name} no longer exists.")
    if _digest(body) != digest:
        return Verdict(
            "failed", f"The {kind} template {name} has been edited since, and that edit would be lost."
        )
    return Verdict("done")


@condition("template.has_settings")
def template_has_settings(reader: Reader, reply: Reply, kind: str, name: str, values: Settings) -> Verdict:
    body = read_template_body(unmasked(reader), kind, name)
    if body is None:
        return Verdict("failed", f"The {kind} template {name} no longer exists.")
    for key, value in unseal(values).items():
        found = body.settings.get(key)
        if as_text(found) != as_text(value):
            return Verdict("absent", f"{key} in {name} is {shown_value(key, found)}.")
    return Verdict("done")
