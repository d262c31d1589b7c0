"""What a rollover would do, and what would stop it, as far as names and templates show."""

import re
from collections.abc import Container
from datetime import datetime

from eskit.base.units import from_millis
from eskit.cluster.model.indices import Stream
from eskit.cluster.model.settings import Settings
from eskit.cluster.model.templates import Template, templates_for
from eskit.cluster.readers.reader import Reader, parser

ALIAS_KEYS = (
    "index.lifecycle.rollover_alias",
    "index.plugins.index_state_management.rollover_alias",
    "index.opendistro.index_state_management.rollover_alias",
)
_NUMBERED = re.compile(r"(.*)-([0-9]+)")


@parser
def read_rollovers(reader: Reader) -> dict[str, datetime | None]:
    """When each index first rolled over."""
    indices = reader.get("rollovers").get("metadata", {}).get("indices", {})
    times = {
        name: [one["time"] for one in entry.get("rollover_info", {}).values()]
        for name, entry in indices.items()
    }
    return {name: from_millis(min(found)) for name, found in times.items() if found}


def next_name(index: str, settings: Settings) -> str | None:
    """The name that the server would give the next index. None if it has no number, or holds the date."""
    numbered = _NUMBERED.fullmatch(index)
    if not numbered or settings.get("index.provided_name", "").startswith("<"):
        return None
    return f"{numbered[1]}-{int(numbered[2]) + 1:06}"


def name_obstacle(index: str, settings: Settings, taken: Container[str]) -> str | None:
    """Why the server cannot name the successor of an alias's write index."""
    if not _NUMBERED.fullmatch(index):
        return f"the name of its write index, {index}, does not end in a dash and a number"
    following = next_name(index, settings)
    return f"the next index, {following}, already exists" if following and following in taken else None


def stream_obstacle(stream: Stream, templates: list[Template]) -> str | None:
    """Why no template would make the stream's next backing index."""
    if stream.raw.get("system") or stream.raw.get("replicated"):
        return None  # their indices come from the server itself, or from another cluster
    winner = next((one for one in templates_for(templates, stream.name) if one.kind == "index"), None)
    if winner is None:
        return "no index template matches its name"
    if winner.makes_stream:
        return None
    return f"the index template with the highest priority for it, {winner.name}, has no data_stream section"
