"""A template as it can be written back."""

from dataclasses import dataclass
from typing import Any

from eskit.cluster.model.settings import Settings, flatten
from eskit.cluster.readers.reader import Reader, parser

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


@parser
def read_template_body(reader: Reader, kind: str, name: str) -> TemplateBody | None:
    reply = reader.get(f"{kind}_templates")
    if kind != "legacy":
        reply = {entry["name"]: entry[f"{kind}_template"] for entry in reply[f"{kind}_templates"]}
    if name not in reply:
        return None
    rest = {key: part for key, part in reply[name].items() if key not in _SERVERS_OWN}
    inner = rest if kind == "legacy" else rest.get("template", {})
    return TemplateBody(kind, flatten(inner.get("settings") or {}), rest)
