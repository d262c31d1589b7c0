"""What the cache and an export hold."""

from dataclasses import dataclass
from datetime import datetime

from eskit.base.errors import Unreachable
from eskit.cluster.inference.coverage import read_covers
from eskit.cluster.inference.expiry import read_all_policies
from eskit.cluster.readers.reader import Reader, optional
from eskit.cluster.transport.replies import TimedOut
from eskit.commands.lifecycle.explain import lifecycle_explain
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
