"""What the cache and an export hold."""

from dataclasses import dataclass
from datetime import UTC, datetime

from eskit.base.errors import NotFound, Unreachable
from eskit.cluster.inference.coverage import read_covers
from eskit.cluster.inference.expiry import expiry_of, read_all_policies
from eskit.cluster.model.definitions import read_definitions
from eskit.cluster.model.indices import read_indices
from eskit.cluster.model.lifecycle import read_managed, read_stopped
from eskit.cluster.readers import cache
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.transport.replies import TimedOut
from eskit.config import Host
from eskit.health.diagnosis import diagnose
from eskit.health.overview import overview_of


@dataclass(frozen=True)
class CacheStatus:
    host: str
    cached: bool
    captured_at: datetime | None = None
    age_seconds: int | None = None
    stale: bool | None = None  # eskit has changed the cluster since
    indices: int | None = None
    size_bytes: int | None = None


def status_of_cache(host: Host) -> CacheStatus:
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


def fetch_everything(cluster: Reader) -> None:
    """Read all that a health report and the listings need. Raise if a lost connection left gaps."""
    diagnose(cluster)
    overview_of(cluster)
    optional(read_covers, cluster)
    optional(_read_lifecycle, cluster)
    optional(read_all_policies, cluster)
    optional(read_definitions, cluster)
    cluster.error_of(("deprecations",))  # few accounts may read them, so that is no gap
    for key in list(cluster.fetched):
        error = cluster.error_of(key)
        if isinstance(error, Unreachable) and not isinstance(error, TimedOut):
            raise error
    errors = [cluster.error_of(key) for key in cluster.fetched if key != ("info",)]
    if all(errors) and errors[0]:
        raise errors[0]


def _read_lifecycle(cluster: Reader) -> None:
    for managed in read_managed(cluster).indices.values():
        expiry_of(cluster, managed)
    optional(read_stopped, cluster)
