"""What Elasticsearch says will not work in its next major version."""

from dataclasses import dataclass
from typing import Any

from eskit.cluster.readers.reader import Reader, parser


@dataclass(frozen=True)
class Deprecation:
    area: str  # the key of the reply, such as cluster_settings or index_settings
    resource: str | None
    level: str
    message: str
    details: str
    url: str
    resolved_by_upgrade: bool  # it is mended on each node while that is down for the upgrade
    removable_settings: tuple[str, ...]


@parser
def read_deprecations(reader: Reader) -> list[Deprecation]:
    reply = reader.get("deprecations")
    found = [_parse("cluster_settings", None, item) for item in reply["cluster_settings"]]
    for area, part in reply.items():
        if isinstance(part, dict):
            found += [_parse(area, name, item) for name, items in part.items() for item in items]
        elif area != "cluster_settings":
            found += [_parse(area, None, item) for item in part]
    return found


def _parse(area: str, resource: str | None, item: dict[str, Any]) -> Deprecation:
    actions = (item.get("_meta") or {}).get("actions", ())
    removals = [action for action in actions if action.get("action_type") == "remove_settings"]
    return Deprecation(
        area=area,
        resource=resource,
        level=item["level"],
        message=item["message"],
        details=item.get("details") or "",
        url=item.get("url") or "",
        resolved_by_upgrade=bool(item.get("resolve_during_rolling_upgrade")),
        removable_settings=tuple(key for action in removals for key in action["objects"]),
    )
