"""Which indices belong together: as a series, a data stream, an alias, or builds of the same data."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from eskit.cluster.inference.name_dates import NameDate, date_in
from eskit.cluster.inference.usage import ROLLED, in_order
from eskit.cluster.model.indices import Index, read_aliases, read_indices, read_streams
from eskit.cluster.readers.reader import Reader, parser

_BUILD_WORDS = "new|old|next|copy|clone|tmp|temp|fixed|blue|green|reindex(?:ed)?|restored|shrunk|backup|bak"
_BUILD_SUFFIX = re.compile(rf"(?:[-_.](?:v\d+|\d{{10,}}|\d{{8}}[-_t]\d{{4,}}|{_BUILD_WORDS}))+$")
_BUILD_PREFIX = re.compile(r"^(?:restored|reindexed(?:-v\d+)?|partial|shrink(?:-[a-z0-9_]{4})?)[-_]")
_COUNTED = re.compile(r"(.+[-_.](?:day|week|month)-?)\d+")
_HOURLY = re.compile(r"\*[-_.t](?:[01]\d|2[0-3])$")


@dataclass(frozen=True)
class Family:
    name: str  # a pattern, or the name of the stream or alias
    kind: Literal["series", "data stream", "alias"]
    members: list[Index]  # open ones, oldest first

    @property
    def newest(self) -> Index:
        return self.members[-1]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def series_of(name: str) -> str | None:
    """The name with * for its date or its rollover number."""
    rolled = ROLLED.fullmatch(name)
    dated = date_in(name)
    if rolled:
        before = date_in(rolled[1])
        if isinstance(before, NameDate):
            return before.series if before.series.endswith("*") else f"{before.series}-*"
        return f"{rolled[1]}-*"
    if isinstance(dated, NameDate):
        return _HOURLY.sub("*", dated.series)
    counted = _COUNTED.fullmatch(name)
    return f"{counted[1]}*" if counted else None


def build_of(name: str) -> str:
    """The name without what marks one build or copy: `orders` for `orders_v2` and `restored-orders`."""
    return _BUILD_SUFFIX.sub("", _BUILD_PREFIX.sub("", name))


def by_age(index: Index) -> tuple[float, list[int | str]]:
    return index.created_at.timestamp() if index.created_at else 0, in_order(index.name)


@parser
def read_successions(reader: Reader) -> list[Family]:
    """Series and data streams, in which each index takes over from the one before."""
    indices = {name: index for name, index in read_indices(reader).items() if index.status != "close"}
    series = defaultdict(list)
    for index in indices.values():
        pattern = None if index.hidden else series_of(index.name)
        if pattern:
            series[pattern].append(index)
    families = [
        Family(pattern, "series", sorted(members, key=lambda index: in_order(index.name)))
        for pattern, members in series.items()
    ]
    for stream in read_streams(reader).values():
        members = [indices[name] for name in stream.indices if name in indices]
        if members and not stream.hidden:
            families.append(Family(stream.name, "data stream", members))
    return families


@parser
def read_families(reader: Reader) -> list[Family]:
    """Successions, then the aliases that join what no one succession does."""
    indices = read_indices(reader)
    families = list(read_successions(reader))
    home = {index.name: family.name for family in families for index in family.members}
    for alias in read_aliases(reader).values():
        members = [indices[name] for name in alias.members if name in indices]
        members = [index for index in members if index.status != "close" and not index.hidden]
        if len({home.get(index.name, index.name) for index in members}) > 1:
            families.append(Family(alias.name, "alias", sorted(members, key=by_age)))
    return families
