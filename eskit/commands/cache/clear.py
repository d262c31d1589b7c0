"""`eskit cache clear`."""

from dataclasses import dataclass

from eskit.changes.plan import Risk
from eskit.cluster.readers import cache
from eskit.cluster.readers.reader import Reader
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class Cleared:
    host: str
    removed: bool


@operation("cache clear", Risk.READ, example="eskit cache clear", local=True)
def cache_clear(cluster: Reader) -> Cleared:
    """Remove the host's local cache. The cluster is not touched."""
    return Cleared(cluster.host.name, cache.clear(cluster.host))
