"""`eskit cache status`."""

from eskit.changes.plan import Risk
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.captures import CacheStatus, status_of_cache
from eskit.registry.declaration import operation


@operation("cache status", Risk.READ, example="eskit cache status", agent=True, local=True)
def cache_status(cluster: Reader) -> CacheStatus:
    """Show how old the cache is, and whether a change has made it stale."""
    return status_of_cache(cluster.host)
