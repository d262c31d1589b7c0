"""`eskit cache status`."""

from datetime import UTC, datetime

from eskit.base.errors import NotFound
from eskit.changes.plan import Risk
from eskit.cluster.model.indices import read_indices
from eskit.cluster.readers import cache
from eskit.cluster.readers.reader import Reader, optional
from eskit.commands.shared.captures import CacheStatus
from eskit.registry.declaration import operation


@operation(Risk.READ, example="eskit cache status", agent=True, local=True)
def cache_status(cluster: Reader) -> CacheStatus:
    """Show how old the cache is, and whether a change has made it stale."""
    host = cluster.host
    try:
        stored = cache.load(host)
    except NotFound:
        return CacheStatus(host.name, cached=False)
    indices = optional(read_indices, stored)
    return CacheStatus(
        host=host.name,
        cached=True,
        captured_at=stored.now,
        age_seconds=int((datetime.now(UTC) - stored.now).total_seconds()),
        stale=cache.is_stale(stored),
        indices=None if indices is None else len(indices),
        size_bytes=cache.path_of(host).stat().st_size,
    )
