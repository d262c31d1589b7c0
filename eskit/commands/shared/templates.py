"""Choosing a template, and how a listing shows one."""

from dataclasses import dataclass
from typing import Annotated, Literal

from eskit.base.errors import NotFound, UsageError, did_you_mean
from eskit.base.text import count
from eskit.cluster.model.templates import Template

TemplateKind = Annotated[Literal["index", "component", "legacy"] | None, "Only this kind of template."]


@dataclass(frozen=True)
class TemplateRow:
    name: str
    kind: str
    patterns: list[str]
    priority: int | None  # a component has none
    components: list[str]
    makes_stream: bool


def template_row(one: Template) -> TemplateRow:
    priority = None if one.kind == "component" else one.priority
    return TemplateRow(one.name, one.kind, one.patterns, priority, one.components, one.makes_stream)


def one_template(templates: list[Template], name: str, kind: str | None) -> Template:
    candidates = [one for one in templates if kind in (None, one.kind)]
    found = [one for one in candidates if one.name == name]
    if not found:
        hint = did_you_mean(
            name, (one.name for one in candidates), "`eskit template list` shows what exists."
        )
        what = f"{kind} template" if kind else "template"
        raise NotFound(f"There is no {what} named '{name}'.", hint)
    if len(found) > 1:
        choices = " or ".join(f"--kind {one.kind}" for one in found)
        raise UsageError(f"{count(len(found), 'template')} are named '{name}'.", f"Add {choices}.")
    return found[0]
