"""Telling a job's own copy from another index of the same name."""

from typing import Any

from eskit.base.units import from_millis
from eskit.changes.conditions import Reply, Seen, Verdict, condition
from eskit.cluster.model.contents import data_identity, read_definition
from eskit.cluster.model.server_tasks import Job
from eskit.cluster.model.settings import read_states
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.copies.mapping_diff import mapping_digest


def read_mapping_digest(reader: Reader, index: str) -> str:
    _, mapping = read_definition(reader, index)
    return mapping_digest(mapping)


def note_copy(reader: Reader, dest: str) -> dict[str, str]:
    """What the journal keeps of the copy, for every later step and for `undo`."""
    state = read_states(reader, [dest])[dest]
    return {"copy": data_identity(state), "copy_mapping": read_mapping_digest(reader, dest)}


def is_as_planned(reader: Reader, dest: str, planned: dict[str, Any]) -> bool:
    """Whether it has the `settings` and the digest of the `mapping` that the job asked for."""
    settings, mapping = read_definition(reader, dest)
    for key, value in planned["settings"].items():
        if _as_text(settings.get(key)) != _as_text(value):
            return False
    return bool(mapping_digest(mapping) == planned["mapping"])


def is_resized_from(reader: Reader, dest: str, source: str) -> bool:
    """Elasticsearch 8 names the source only until the shards have started. After that, the mapping has to tell."""
    states = read_states(reader, [dest, source])
    if "index.resize.source.uuid" in states[dest].settings:
        return bool(states[dest].settings["index.resize.source.uuid"] == states[source].uuid)
    return read_mapping_digest(reader, dest) == read_mapping_digest(reader, source)


def _as_text(value: Any) -> str:
    """A file may give as a number or a flag what the server gives as text."""
    values = value if isinstance(value, list) else [value]
    return ",".join(str(one).lower() for one in values)


@condition("reindex.same_copy")
def same_copy(reader: Reader, reply: Reply, dest: str, seen: Seen = None) -> Verdict:
    """The name still stands for the index that the job made, and nothing was restored over it."""
    state = read_states(reader, [dest]).get(dest)
    if state is None:
        return Verdict("failed", f"The copy {dest} has been deleted. Run the command again.")
    if (seen or {}).get("copy") not in (None, data_identity(state)):
        return made_anew(dest)
    return Verdict("done")


def is_younger_than(reader: Reader, dest: str, job: Job) -> bool:
    """The first release recorded no copy. An index that was made after the task began cannot be the job's."""
    made_at = from_millis(read_states(reader, [dest])[dest].settings.get("index.creation_date"))
    return bool(made_at and job.started_at and made_at > job.started_at)


def made_anew(dest: str) -> Verdict:
    return Verdict("failed", f"{dest} is no longer the job's copy: it was made anew or restored since.")
