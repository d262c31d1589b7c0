"""The events of each host, kept to answer "what happened at 03:00?"."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from eskit.base import files
from eskit.base.data import fields_of
from eskit.base.errors import EskitError
from eskit.watch.events import Event
from eskit.watch.state import folder_of

FORMAT = 1
MOST_BYTES = 2 * 1024**2  # in each of the two files
_OLDER, _NEWER = "events.1.jsonl", "events.jsonl"


@dataclass(frozen=True)
class Record:
    events: list[Event]  # oldest first
    cluster_uuids: set[str]
    gap: str  # what could not be read. It names no path, since a model may get it.


def append(events: Sequence[Event], cluster_uuid: str | None) -> None:
    """Only for the watch that has the host's state file."""
    for event in events:
        path = folder_of(event.host) / _NEWER
        if path.exists() and path.stat().st_size >= MOST_BYTES:
            path.replace(path.with_name(_OLDER))
        files.append_record(path, {"version": FORMAT, "cluster_uuid": cluster_uuid, **fields_of(event)})


def recorded_hosts() -> list[str]:
    return sorted({path.parent.name for path in files.state_dir().glob("watch/*/events*.jsonl")})


def read(host: str, since: datetime | None = None, until: datetime | None = None) -> Record:
    adapter = TypeAdapter(Event)
    events, uuids, gap = [], set(), ""
    for name in (_OLDER, _NEWER):
        try:
            for line in files.read_records(folder_of(host) / name):
                if line["version"] != FORMAT:
                    gap = f"A later eskit wrote part of the record of host {host}. Upgrade eskit to read it."
                    continue
                event = adapter.validate_python(line)
                if (since or event.at) <= event.at <= (until or event.at):
                    events.append(event)
                    uuids.add(line["cluster_uuid"])
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError, KeyError, TypeError, EskitError):
            gap = f"Part of the watch's record of host {host} is damaged, so events may be missing."
    return Record(events, uuids - {None}, gap)
