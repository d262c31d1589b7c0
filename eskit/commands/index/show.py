"""`eskit index show`."""

from dataclasses import dataclass
from typing import Annotated, Any

from eskit.base.data import fields_of
from eskit.changes.plan import Risk
from eskit.cluster.model.index_statistics import SearchStatistics, WriteStatistics, statistics_of
from eskit.cluster.model.indices import Index, read_aliases, read_streams
from eskit.cluster.model.settings import read_index_settings
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.selection import one_index, partial_note
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class IndexDetail(Index):
    aliases: list[str]
    stream: str | None
    search: SearchStatistics | None
    writes: WriteStatistics | None
    settings: dict[str, Any]


@operation("index show", Risk.READ, example="eskit index show orders", agent=True)
def index_show(cluster: Reader, name: Annotated[str, "The index."]) -> IndexDetail:
    """Show one index: its counts, aliases, data stream, search and write statistics, and settings.

    The statistics count from when each shard started on its node. `index top` shows present rates.
    """
    index = one_index(cluster, name)
    streams = optional(read_streams, cluster) or {}
    settings = read_index_settings(cluster).get(name, {})
    if not settings:  # a bundle can list an index, and lack its settings
        cluster.notices.append(f"The settings of {name} could not be read.")
    if note := partial_note([index]):
        cluster.notices.append(note)
    search, writes = statistics_of(cluster, index)
    return IndexDetail(
        **fields_of(index),
        aliases=[alias.name for alias in read_aliases(cluster).values() if name in alias.members],
        stream=next((stream.name for stream in streams.values() if name in stream.members), None),
        search=search,
        writes=writes,
        settings=dict(sorted(settings.items())),
    )
