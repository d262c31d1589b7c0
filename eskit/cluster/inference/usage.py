"""Which indices clients write to, and which are retired, as their aliases, streams and names suggest."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from eskit.cluster.model.indices import Alias, Index, read_aliases, read_indices, read_stream_stores
from eskit.cluster.model.settings import Settings, read_index_settings
from eskit.cluster.readers.reader import Reader, parser

SERIES_ALIVE = timedelta(days=32)
ROLLED = re.compile(r"(.+)-\d{6}")
FOR_WRITES = re.compile(r"(?:^|[-_.])(?:writer?|writes|ingest)$|^write[-_.]")
FOR_SEARCHES = re.compile(
    r"(?:^|[-_.])(?:read|readonly|ro|search|query|all|archive|view)$|^(?:read|search|all)[-_.]"
)
_VERSION = re.compile(r"(?:[-_.]?v?\d+|[-_.](?:new|next|copy|fixed|reindexed))+$")
_MIGRATED = re.compile(r"[-_.]v\d+(?=(?:-\d{6})?$)")
_IN_SERIES = re.compile(r"(.+?[-_.])(?:20\d\d(?:[-_.]?w?\d\d){0,3}(?:-\d{6})?|\d{6}|(?:day|week|month)-?\d+)")
_PUT_ASIDE = re.compile(r"(?:^|[-_.])(?:archived?|backup|bak|old|retired|restored)(?:$|[-_.\d])|^shrink-")


@dataclass(frozen=True)
class IndexUsage:
    """An index that is in neither `written` nor `retired` stands alone, and may be either."""

    written: dict[str, str]  # each with why, such as "the write index of logs"
    retired: set[str]
    series: dict[str, list[str]]  # by the start of their names, oldest first
    internal: set[str]  # hidden and system indices, but for those behind visible aliases and streams
    superseded: set[str]  # those of the retired that a migration has left behind

    def in_use(self, index: Index) -> bool:
        """Whether clients may be writing to it."""
        return index.status != "close" and index.name not in self.retired and index.name not in self.internal


def in_order(name: str) -> list[int | str]:
    """A sort key by which day9 comes before day10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name))]


def _finished(name: str, settings: Settings) -> bool:
    return (
        settings.get("index.lifecycle.indexing_complete") == "true"
        or settings.get("index.store.type") in ("snapshot", "remote_snapshot")
        or "index.downsample.source.name" in settings
        or bool(_PUT_ASIDE.search(name))
    )


def _only_searched(alias: Alias, index: Index, fronted: list[Index]) -> bool:
    """Whether an alias of one write-blocked index is there for searches, as after a reindex.

    Its name or its filter says so, or a later version of the index has taken over behind some alias.
    """
    if FOR_WRITES.search(alias.name):
        return False
    if FOR_SEARCHES.search(alias.name) or "filter" in alias.members[index.name]:
        return True
    stem = _VERSION.sub("", index.name)
    versions = [other for other in fronted if other.name.startswith(stem)]
    made = [other.created_at for other in versions if _VERSION.sub("", other.name) == stem]
    return any(at and index.created_at and at > index.created_at for at in made)


def _superseded(unused: list[Index], fronted: list[Index]) -> set[str]:
    """Those that have a later version, such as NAME-v2, behind an alias."""
    made: dict[str, list[datetime]] = defaultdict(list)
    for index in fronted:
        if index.created_at and _MIGRATED.search(index.name):
            made[_MIGRATED.sub("", index.name)].append(index.created_at)
    return {
        index.name
        for index in unused
        if index.created_at and any(at > index.created_at for at in made[_MIGRATED.sub("", index.name)])
    }


@parser
def read_usage(reader: Reader) -> IndexUsage:
    indices, settings = read_indices(reader), read_index_settings(reader)
    aliases, streams = read_aliases(reader).values(), read_stream_stores(reader).values()
    internal = {name for name, index in indices.items() if index.hidden}
    retired = {name for name, own in settings.items() if _finished(name, own)}
    retired |= {
        own["index.resize.source.name"] for own in settings.values() if "index.resize.source.name" in own
    }
    series: dict[str, list[str]] = defaultdict(list)
    for name in indices:
        if name in internal:
            continue
        if found := _IN_SERIES.fullmatch(name):
            series[found[1]].append(name)
    for names in series.values():
        names.sort(key=in_order)
        retired.update(names[:-1])
    declared = {}
    for stream in streams:
        retired.update(stream.indices[:-1])
        if not stream.hidden:
            internal.difference_update(stream.indices)
            declared[stream.write_index] = f"the write index of data stream {stream.name}"
    for alias in aliases:
        if head := alias.declared_write_index:
            retired.update(alias.members)
            declared[head] = f"the write index of alias {alias.name}"
            if alias.name[0] != "." and not alias.members[head].get("is_hidden"):
                internal.discard(head)
    retired -= declared.keys()
    implied = {}
    for prefix, names in series.items():
        created = indices[names[-1]].created_at
        current = len(names) > 1 or f"{reader.now:%Y%m}" in re.sub(r"\D", "", names[-1])
        running = any(indices[name].status != "close" for name in names)
        if current and running and created and reader.now - created < SERIES_ALIVE:
            implied[names[-1]] = f"the newest of {prefix}*"
    fronted = [indices[name] for alias in aliases for name in alias.members if name in indices]
    for alias in aliases:
        head = alias.write_index
        blocked = settings.get(head or "", {}).get("index.blocks.write") == "true"
        if head and not (blocked and head in indices and _only_searched(alias, indices[head], fronted)):
            implied[head] = f"the only index of alias {alias.name}"
    aliased = {index.name for index in fronted}
    unaliased = [index for name, index in indices.items() if name not in aliased and name not in declared]
    superseded = _superseded(
        [index for index in unaliased if settings.get(index.name, {}).get("index.blocks.write") == "true"],
        fronted,
    )
    retired |= superseded
    written = {
        name: why
        for name, why in (implied | declared).items()
        if name in indices and name not in retired and name not in internal
    }
    return IndexUsage(written, retired, dict(series), internal, superseded)
