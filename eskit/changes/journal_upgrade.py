"""What an earlier eskit left unsaid about the steps that it stored."""

from typing import Any
from urllib.parse import unquote

from eskit.changes.plan import Effect


def upgrade(step: dict[str, Any] | None) -> None:
    """Fill in a stored step, and its reverse. Then, only the request showed what a step destroys."""
    if not step or "repeatable" in step:
        return
    path = (step["request"] or {}).get("path", "").partition("?")[0]
    guard = (step["guard"] or {}).get("name")
    step["repeatable"] = path.endswith(("/_refresh", "/_verify")) or guard == "reindex.can_swap"
    if guard == "indices.unchanged" and path.endswith(("/_close", "/_forcemerge")):
        step["guard"]["name"] = "indices.no_write_index"
    if step["loses"] and step["request"]:
        impact = _destruction(step, path)
        step["impacts"] = [impact] if impact else []
    upgrade(step["undo"])


def _destruction(step: dict[str, Any], path: str) -> dict[str, Any] | None:
    request, guard = step["request"], step["guard"] or {}
    replaces = guard.get("name") == "drill.replaceable"
    if request["method"] == "DELETE" and not path.startswith("/_"):
        names = [unquote(name) for name in path[1:].split(",")]
        return {"effect": Effect.RECREATED if replaces else Effect.DELETED, "names": names}
    if replaces:
        return {"effect": Effect.OVERWRITTEN, "names": list(guard["arguments"]["old"])}
    if path == "/_cluster/reroute":
        return {"effect": Effect.OVERWRITTEN, "names": list(guard["arguments"]["uuids"])}
    return None
