"""`eskit template show`."""

from dataclasses import dataclass
from typing import Annotated, Any

from eskit.base.data import fields_of
from eskit.changes.plan import Risk
from eskit.cluster.model.templates import merged_mappings, read_templates
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.templates import TemplateKind, TemplateRow, one_template, template_row
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class TemplateDetail(TemplateRow):
    used_by: list[str]  # the index templates that are composed of it
    settings: dict[str, Any]  # with those of its components
    setting_sources: dict[str, str]  # the component that each of those comes from
    aliases: dict[str, Any]
    mappings: dict[str, Any]  # with those of its components
    mapping_sources: list[str]  # the templates that add to those, weakest first


@operation("template show", Risk.READ, example="eskit template show metricbeat", agent=True)
def template_show(
    cluster: Reader, name: Annotated[str, "The template."], *, kind: TemplateKind = None
) -> TemplateDetail:
    """Show one template: its settings, aliases and mappings, with those of its components."""
    templates = read_templates(cluster)
    template = one_template(templates, name, kind)
    components = {one.name: one for one in templates if one.kind == "component"}
    layers = [*(components[part] for part in template.components if part in components), template]
    sources = dict(sorted({key: layer for layer in layers for key in layer.settings}.items()))
    return TemplateDetail(
        **fields_of(template_row(template)),
        used_by=[one.name for one in templates if template.kind == "component" and name in one.components],
        settings={key: layer.settings[key] for key, layer in sources.items()},
        setting_sources={key: layer.name for key, layer in sources.items() if layer is not template},
        aliases={alias: body for layer in layers for alias, body in layer.aliases.items()},
        mappings=merged_mappings(layers),
        mapping_sources=[layer.name for layer in layers if layer.mappings],
    )
