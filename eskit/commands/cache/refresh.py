"""`eskit cache refresh`."""

from eskit.base.errors import UsageError
from eskit.changes.plan import Risk
from eskit.cluster.readers import cache
from eskit.cluster.readers.live import LiveReader
from eskit.cluster.readers.reader import Reader
from eskit.commands.shared.captures import CacheStatus, fetch_everything, status_of_cache
from eskit.registry.declaration import operation


@operation("cache refresh", Risk.READ, example="eskit cache refresh", agent=True, cacheable=False)
def cache_refresh(cluster: Reader) -> CacheStatus:
    """Fetch the cluster's present state into the local cache.

    Reads with --cached then work with no connection. It lists nothing: `index list` gives the indices.
    """
    live = _require_live(cluster)
    fetch_everything(live)
    cache.store(live)
    return status_of_cache(cluster.host)


def _require_live(cluster: Reader) -> LiveReader:
    if not isinstance(cluster, LiveReader):
        raise UsageError(
            f"Host {cluster.host.name} is a capture already.", "Read it as it is, with no cache."
        )
    return cluster
