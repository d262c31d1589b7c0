"""The local copy of a cluster's state."""

from dataclasses import dataclass
from datetime import UTC, datetime

from eskit.base.errors import NotFound, Unreachable, UsageError
from eskit.changes.plan import Risk
from eskit.cluster.inference.coverage import read_covers
from eskit.cluster.inference.expiry import read_all_policies
from eskit.cluster.model.indices import read_indices
from eskit.cluster.readers import cache
from eskit.cluster.readers.live import LiveReader
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.transport.replies import TimedOut
from eskit.commands.shared.lifecycle_policies import lifecycle_explain
from eskit.health.diagnosis import diagnose
from eskit.health.overview import overview_of
from eskit.registry.declaration import operation


@dataclass(frozen=True)
class CacheStatus:
    host: str
    cached: bool
    captured_at: datetime | None = None
    age_seconds: int | None = None
    stale: bool | None = None  # eskit has changed the cluster since
    indices: int | None = None
    size_bytes: int | None = None


def fetch_everything(cluster: Reader) -> None:
    """Read all that a health report and the listings need. A capture with holes from a bad line is no use."""
    diagnose(cluster)
    overview_of(cluster)
    optional(read_covers, cluster)
    optional(lifecycle_explain, cluster)
    optional(read_all_policies, cluster)
    for key in list(cluster.fetched):
        if isinstance(error := cluster.error_of(key), Unreachable) and not isinstance(error, TimedOut):
            raise error
    errors = [cluster.error_of(key) for key in cluster.fetched if key != ("info",)]
    if all(errors) and errors[0]:
        raise errors[0]


def _live(cluster: Reader) -> LiveReader:
    if not isinstance(cluster, LiveReader):
        raise UsageError(
            f"Host {cluster.host.name} is a capture already.", "Read it as it is, with no cache."
        )
    return cluster


@operation(Risk.READ, example="eskit cache refresh", agent=True, cacheable=False)
def cache_refresh(cluster: Reader) -> CacheStatus:
    """Fetch the cluster's present state into the local cache.

    Reads with --cached then work with no connection. It lists nothing: `index list` gives the indices.
    """
    live = _live(cluster)
    fetch_everything(live)
    cache.store(live)
    return cache_status(cluster)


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


@dataclass(frozen=True)
class Cleared:
    host: str
    removed: bool


@operation(Risk.READ, example="eskit cache clear", local=True)
def cache_clear(cluster: Reader) -> Cleared:
    """Remove the host's local cache. The cluster is not touched."""
    return Cleared(cluster.host.name, cache.clear(cluster.host))
