"""A template as a listing shows it."""

from dataclasses import dataclass
from typing import Annotated, Literal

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
