"""Indices, and the aliases and data streams that stand before them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from sys import intern
from typing import Any

from eskit.base.errors import EskitError, NotAvailable
from eskit.base.text import some
from eskit.base.units import from_millis
from eskit.cluster.model.identity import read_identity
from eskit.cluster.model.settings import read_skipped, read_states, read_unlistable
from eskit.cluster.model.system_indices import read_system_indices
from eskit.cluster.readers.reader import ODD_DATA, Reader, number, optional, parser

FAILURES = "::failures"  # after a data stream's name, it selects the failure store


@dataclass(frozen=True, slots=True)
class Index:
    name: str
    health: str | None
    status: str  # open or close
    docs: int | None
    size_bytes: int | None
    primary_size_bytes: int | None
    primaries: int | None
    replicas: int | None
    created_at: datetime | None
    uuid: str | None
    hidden: bool  # hidden, system, or named with a leading dot
    frozen: bool = field(default=False, kw_only=True)  # its data is in a repository, and not on the nodes
    system: bool = field(default=False, kw_only=True)  # it belongs to the server, or to Kibana and the like

    @property
    def is_counted(self) -> bool:
        """Whether `docs` is all of them. A closed index has no count, and a red one that of its started shards."""
        return self.docs is not None and self.health != "red"


@dataclass(frozen=True)
class Alias:
    name: str
    members: dict[str, dict[str, Any]]  # by index: is_write_index, filter, routing

    @property
    def declared_write_index(self) -> str | None:
        return next((index for index, member in self.members.items() if member.get("is_write_index")), None)

    @property
    def write_index(self) -> str | None:
        """Where writes go. A sole member takes them too, unless it is marked not to."""
        (first, member), *others = self.members.items()
        implied = first if not others and member.get("is_write_index") is not False else None
        return self.declared_write_index or implied


@dataclass(frozen=True)
class Stream:
    name: str
    indices: list[str]
    status: str
    template: str | None
    hidden: bool
    raw: dict[str, Any]
    failures: "Stream | None" = None  # its failure store, once that has an index

    @property
    def write_index(self) -> str:
        return self.indices[-1]

    @property
    def members(self) -> list[str]:
        """The backing indices, then those of the failure store."""
        return self.indices + (self.failures.indices if self.failures else [])


@parser
def read_hidden(reader: Reader) -> dict[str, bool]:
    """Every index by name, with whether the server calls it hidden or a system index."""
    indices = reader.get("resolve")["indices"]
    return {intern(i["name"]): "hidden" in i["attributes"] or "system" in i["attributes"] for i in indices}


@parser
def read_indices(reader: Reader) -> dict[str, Index]:
    """Every index, in order of name."""
    hidden = optional(read_hidden, reader) or {}
    system = set(optional(read_system_indices, reader) or ())
    rows = reader.get("indices")
    if hidden.keys() - {row["index"] for row in rows}:
        rows += _unlistable_rows(reader)
    indices = {}
    for row in sorted(rows, key=lambda row: row["index"]):
        name = intern(row["index"])
        docs, stored = number(row.get("docs.count")), number(row.get("store.size"))
        dataset = number(row.get("dataset.size"))  # Elasticsearch 8.11 and later
        frozen = stored == 0 and bool(docs if dataset is None else dataset)
        indices[name] = Index(
            name=name,
            health=intern(row["health"]) if row.get("health") else None,
            status=intern(row["status"]),
            docs=docs,
            size_bytes=dataset if frozen else stored,
            primary_size_bytes=dataset if frozen else number(row.get("pri.store.size")),
            primaries=number(row.get("pri")),
            replicas=number(row.get("rep")),
            created_at=from_millis(row.get("creation.date")),
            uuid=row.get("uuid"),
            hidden=name[0] == "." or hidden.get(name, False),
            frozen=frozen,
            system=name in system,
        )
    return indices


@parser
def read_matching(reader: Reader, patterns: str, hidden: bool) -> list[str]:
    """What the server takes the patterns for. Through an alias or a data stream, they reach hidden indices too."""
    states = "open,closed,hidden" if hidden else "open,closed"
    return [row["index"] for row in reader.get("matching", patterns, states)]


def _unlistable_rows(reader: Reader) -> list[dict[str, Any]]:
    return [
        {
            "index": name,
            "status": "close" if state.closed else "open",
            "uuid": state.uuid,
            "pri": state.settings.get("index.number_of_shards"),
            "rep": state.settings.get("index.number_of_replicas"),
            "creation.date": state.settings.get("index.creation_date"),
        }
        for name, state in read_unlistable(reader).items()
    ]


@parser
def read_aliases(reader: Reader) -> dict[str, Alias]:
    aliases: dict[str, Alias] = {}
    listed = reader.get("aliases")
    for index, state in read_skipped(reader, listed).items():
        listed[index] = {"aliases": {name: {} for name in state.aliases}}
    for index, entry in sorted(listed.items()):
        for name, member in entry.get("aliases", {}).items():
            aliases.setdefault(name, Alias(name, {})).members[index] = member
    return dict(sorted(aliases.items()))


@parser
def read_streams(reader: Reader) -> dict[str, Stream]:
    """All of them, or an error: a change must know every index that a stream protects."""
    streams, gap = read_legible_streams(reader)
    if gap:
        raise EskitError(gap)
    return streams


@parser
def read_legible_streams(reader: Reader) -> tuple[dict[str, Stream], str]:
    """For a listing: those whose entries can be read, and a sentence about any others."""
    streams, odd = {}, []
    for entry in _stream_entries(reader):
        try:
            streams[entry["name"]] = _stream(entry)
        except ODD_DATA:
            odd.append(str(entry.get("name")) if isinstance(entry, dict) else "with no name")
    gap = f"The server's entry for data stream {some(odd)} has an unexpected form." if odd else ""
    return streams, gap


@parser
def read_stream_stores(reader: Reader) -> dict[str, Stream]:
    """Each data stream, and each failure store as NAME::failures. Both roll over and expire by themselves."""
    return _with_failure_stores(read_streams(reader))


@parser
def read_legible_stores(reader: Reader) -> dict[str, Stream]:
    return _with_failure_stores(read_legible_streams(reader)[0])


def _with_failure_stores(streams: dict[str, Stream]) -> dict[str, Stream]:
    return streams | {one.failures.name: one.failures for one in streams.values() if one.failures}


def _stream(entry: dict[str, Any]) -> Stream:
    if not entry["indices"]:
        raise ValueError("no backing index")
    stream = Stream(
        name=entry["name"],
        indices=[index["index_name"] for index in entry["indices"]],
        status=(entry.get("status") or "unknown").lower(),
        template=entry.get("template"),
        hidden=entry["name"][0] == "." or entry.get("hidden", False) or entry.get("system", False),
        raw=entry,
    )
    store = entry.get("failure_store")
    if not isinstance(store, dict) or not store.get("indices"):  # a flag, in early versions
        return stream
    failures = replace(
        stream,
        name=stream.name + FAILURES,
        indices=[index["index_name"] for index in store["indices"]],
        raw={"lifecycle": entry.get("lifecycle")} | store,  # before 8.19, it shares the stream's
    )
    return replace(stream, failures=failures)


def _stream_entries(reader: Reader) -> list[dict[str, Any]]:
    # OpenSearch has no hidden streams, and refuses to be asked for them.
    identity = optional(read_identity, reader)
    source = "hidden_streams" if identity and identity.is_elasticsearch(7, 11) else "streams"
    try:
        return list(reader.get(source)["data_streams"])
    except NotAvailable:
        return []


def read_write_indices(reader: Reader, names: Collection[str]) -> dict[str, str]:
    """Those of the indices that an alias or a data stream is set to write to, with the name of that one.

    An alias's only index takes its writes without being marked. That counts if the index is set up to roll over.
    """
    aliases = [alias for alias in read_aliases(reader).values() if alias.write_index in names]
    # Shrinking or mounting an index leaves its old name as an alias, through which nothing writes.
    sole = {
        index: alias.name
        for alias in aliases
        for index in alias.members
        if not alias.declared_write_index and not index.endswith(f"-{alias.name}")
    }
    rolling = {index for index, alias in sole.items() if _is_numbered(index, alias)}
    for index, state in read_states(reader, sorted(sole.keys() - rolling)).items():
        if any(key.endswith(".rollover_alias") and value for key, value in state.settings.items()):
            rolling.add(index)
    implied = {index: sole[index] for index in rolling}
    declared = {alias.declared_write_index: alias.name for alias in aliases if alias.declared_write_index}
    stores = read_stream_stores(reader).values()
    by_stream = {store.write_index: store.name for store in stores if store.write_index in names}
    return implied | declared | by_stream


def _is_numbered(index: str, alias: str) -> bool:
    """Whether the name ends in a rollover counter, such as logs-000002 or logs-1. A date does not count."""
    return bool(re.fullmatch(f".*-0[0-9]{{5}}|{re.escape(alias)}-[0-9]{{1,3}}", index))


def read_groups(cluster: Reader) -> dict[str, Collection[str]]:
    """The indices behind each alias and data stream."""
    groups: dict[str, Collection[str]] = {name: one.members for name, one in read_aliases(cluster).items()}
    return groups | {name: stream.members for name, stream in read_streams(cluster).items()}
