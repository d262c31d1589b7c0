"""A template as it can be written back."""

from dataclasses import dataclass
from typing import Any

from eskit.cluster.model.settings import Settings, flatten
from eskit.cluster.readers.reader import Reader, parser

TEMPLATE_PATHS = {
    "index": "/_index_template/{}",
    "component": "/_component_template/{}",
    "legacy": "/_template/{}",
}
# Version 9 adds these to its replies, and refuses them in a request.
_SERVERS_OWN = ("created_date", "created_date_millis", "modified_date", "modified_date_millis")


@dataclass(frozen=True)
class TemplateBody:
    kind: str
    settings: Settings
    rest: dict[str, Any]

    @property
    def whole(self) -> dict[str, Any]:
        if self.kind == "legacy":
            return self.rest | {"settings": self.settings}
        inner = {key: part for key, part in self.rest.get("template", {}).items() if key != "settings"}
        if self.settings:
            inner["settings"] = self.settings
        return self.rest | {"template": inner}


def without_dates(body: dict[str, Any]) -> dict[str, Any]:
    return {key: part for key, part in body.items() if key not in _SERVERS_OWN}


@parser
def read_template_bodies(reader: Reader, kind: str) -> dict[str, TemplateBody]:
    reply = reader.get(f"{kind}_templates")
    if kind != "legacy":
        reply = {entry["name"]: entry[f"{kind}_template"] for entry in reply[f"{kind}_templates"]}
    bodies = {}
    for name, body in reply.items():
        inner = body if kind == "legacy" else body.get("template", {})
        bodies[name] = TemplateBody(kind, flatten(inner.get("settings") or {}), without_dates(body))
    return bodies


def read_template_body(reader: Reader, kind: str, name: str) -> TemplateBody | None:
    return read_template_bodies(reader, kind).get(name)
