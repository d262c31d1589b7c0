"""Slow searches by shape, and slow indexing by index."""

import re
from functools import lru_cache

from eskit.logs.events import SlowEntry
from eskit.logs.groups import Group, Groups
from eskit.logs.shape_cache import ShapeCache
from eskit.logs.shapes import Shape
from eskit.logs.wording import shown

_REQUEST_ID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{16,}|\d{5,}")


class SlowTally:
    def __init__(self) -> None:
        self.searches: Groups[Shape] = Groups(_by_time)
        self.indexing: Groups[str] = Groups(_by_time)
        self._shapes = ShapeCache()

    def add(self, entry: SlowEntry) -> None:
        group = self._group_of(entry)
        group.add(entry.at, entry.node, entry.took_ms)
        group.indices.add(entry.index, entry.took_ms)
        if entry.client:
            group.clients.add(client_name(entry.client))
        if entry.user:
            group.clients.add(f"user {entry.user}")

    def _group_of(self, entry: SlowEntry) -> Group:
        if entry.is_search:
            return self.searches[self._shapes.shape_of(entry.source)]
        return self.indexing[entry.index]


def _by_time(key: object, group: Group) -> tuple[int, int]:
    return group.total_ms, group.count


@lru_cache(maxsize=256)
def client_name(opaque_id: str) -> str:
    """Kibana and others put an id of the request into X-Opaque-Id."""
    return _REQUEST_ID.sub("…", opaque_id)


def clients_of(group: Group) -> list[str]:
    return [shown(client) for client in group.clients.ranked()]
