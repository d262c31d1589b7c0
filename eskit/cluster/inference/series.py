"""Every index in its series, for sums over a disk: closed and hidden ones too, and those that stand alone."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from eskit.cluster.inference.families import series_of
from eskit.cluster.inference.name_dates import FUTURE, NameDate, date_in, trusted_date, weekly_series
from eskit.cluster.inference.usage import in_order
from eskit.cluster.model.indices import Index, read_indices, read_stream_stores
from eskit.cluster.readers.reader import Reader, parser

Kind = Literal["dated", "rollover", "data stream", "index"]
_BY_ILM = re.compile(r"(?:partial-|restored-|shrink-(?:[a-z0-9_]{4}-)?)+")
# Without the zero, six digits are as often a tenant.
_NUMBERED = re.compile(r".+(?:-0[0-9]{5}|[-_.](?:day|week|month)-?[0-9]{1,3})")


@dataclass(frozen=True)
class Series:
    name: str  # a pattern, or the name of the data stream or of the index
    kind: Kind
    members: list[Index]  # oldest first
    dates: dict[str, NameDate]  # of the members whose names have one


@parser
def read_series(reader: Reader) -> list[Series]:
    indices = read_indices(reader)
    found = []
    for stream in read_stream_stores(reader).values():
        if members := [indices[name] for name in stream.indices if name in indices]:
            found.append(Series(stream.name, "data stream", members, {}))
    in_streams = {index.name for series in found for index in series.members}
    weekly = weekly_series(indices)
    groups: dict[tuple[str, Kind], list[Index]] = defaultdict(list)
    dates: dict[str, NameDate] = {}
    for index in indices.values():
        if index.name in in_streams:
            continue
        name = _first_name(index.name, indices)
        dated = trusted_date(name, index.created_at, reader.now, weekly)
        if dated == FUTURE:
            dated = date_in(name)
        kind: Kind = "index"
        if isinstance(dated, NameDate):
            kind, dates[index.name] = "dated", dated
        if _NUMBERED.fullmatch(name):
            kind = "rollover"
        pattern = None if kind == "index" else series_of(name)
        groups[(pattern, kind) if pattern else (index.name, "index")].append(index)
    for (pattern, kind), members in groups.items():
        members.sort(key=lambda index: in_order(_first_name(index.name, indices)))
        own_dates = {index.name: dates[index.name] for index in members if index.name in dates}
        if kind == "dated":
            members.sort(key=lambda index: dates[index.name].start)
        is_shared = kind == "rollover" and (pattern, "dated") in groups
        found.append(Series(f"{pattern} (numbered)" if is_shared else pattern, kind, members, own_dates))
    return found


def _first_name(name: str, indices: dict[str, Index]) -> str:
    """The name that an index had before ILM shrank or mounted it, unless that index is still there."""
    prefix = _BY_ILM.match(name)
    if not prefix or name[prefix.end() :] in indices:
        return name
    return name[prefix.end() :]
