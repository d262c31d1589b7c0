"""What the templates would give an index of some name today."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eskit.cluster.model.fields import Mapping
from eskit.cluster.model.settings import Settings
from eskit.cluster.model.templates import Template, merged_mappings, read_templates, templates_for
from eskit.cluster.readers.reader import Reader, parser


@dataclass(frozen=True)
class Blueprint:
    layers: list[Template]  # weakest first

    @cached_property
    def mapping(self) -> Mapping:
        return Mapping(merged_mappings(self.layers))

    @cached_property
    def settings(self) -> Settings:
        return {key: value for layer in self.layers for key, value in layer.settings.items()}

    @cached_property
    def aliases(self) -> dict[str, Any]:
        return {name: value for layer in self.layers for name, value in layer.aliases.items()}

    def source_of(self, path: str) -> Template | None:
        """The template whose definition of a field counts."""
        if path not in self.mapping.fields:
            return None
        return next((one for one in reversed(self.layers) if path in Mapping(one.mappings).fields), None)


class Blueprints:
    """Indices with the same templates share a blueprint, so its mapping is merged once."""

    def __init__(self, templates: list[Template]) -> None:
        self.templates = templates
        self._components = {one.name: one for one in templates if one.kind == "component"}
        self._made: dict[tuple[tuple[str, str], ...], Blueprint] = {}

    def for_index(self, name: str) -> Blueprint:
        return self._of(templates_for(self.templates, name))

    def for_template(self, template: Template) -> Blueprint:
        parts = [self._components[name] for name in template.components if name in self._components]
        return self._of([*parts, template])

    def _of(self, layers: list[Template]) -> Blueprint:
        return self._made.setdefault(tuple((one.kind, one.name) for one in layers), Blueprint(layers))


@parser
def read_blueprints(reader: Reader) -> Blueprints:
    return Blueprints(read_templates(reader))


def title(template: Template) -> str:
    kind = "composable" if template.kind == "index" else template.kind
    return f"{kind} template {template.name}"
