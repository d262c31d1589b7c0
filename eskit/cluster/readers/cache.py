"""Each host's local capture, for reads with `--cached`."""

import zlib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from eskit.base import files
from eskit.base.errors import EskitError, NotFound
from eskit.base.units import show_duration, show_time
from eskit.cluster.model.identity import read_identity
from eskit.cluster.readers import capture, known_clusters
from eskit.cluster.readers.capture import CaptureReader
from eskit.cluster.readers.reader import Reader, optional
from eskit.config import Host


def path_of(host: Host) -> Path:
    return files.cache_dir() / f"{host.name}.zip"


def _stale_mark(cluster_uuid: str | None) -> Path:
    """By cluster, since several hosts may lead to the same one."""
    return files.cache_dir() / f"{quote(str(cluster_uuid), safe='')}.stale"


def _address(host: Host) -> int:
    """A checksum of the host's addresses, so that the cache notices a change and stores no address."""
    return zlib.crc32(repr([*sorted(host.url), *filter(None, (host.ssh, host.proxy))]).encode())


def store(reader: Reader) -> None:
    host, identity = reader.host, optional(read_identity, reader)
    capture.save(reader, path_of(host), cluster_uuid=identity and identity.uuid, address=_address(host))


def load(host: Host) -> CaptureReader:
    refresh = f"Run `eskit cache refresh --host {host.name}`."
    if not path_of(host).exists():
        raise NotFound(f"Host {host.name} has no cache.", refresh)
    reader = CaptureReader(host, path_of(host), refresh)
    if reader.manifest.get("address") != _address(host):
        raise EskitError(
            f"The cache of host {host.name} is from another address than its present one.", refresh
        )
    if known_clusters.last_seen(host) not in (None, reader.manifest.get("cluster_uuid")):
        raise EskitError(
            f"The cache of host {host.name} is from another cluster than its present one.", refresh
        )
    age = show_duration(datetime.now(UTC) - reader.now)
    stale = " It is stale: eskit has changed the cluster since." if is_stale(reader) else ""
    reader.notices.append(f"Cached data, {age} old ({show_time(reader.now)}).{stale}")
    return reader


def is_stale(reader: CaptureReader) -> bool:
    mark = _stale_mark(reader.manifest.get("cluster_uuid"))
    return mark.exists() and mark.stat().st_mtime >= reader.now.timestamp()


def mark_stale(cluster_uuid: str | None) -> None:
    with suppress(OSError):  # no cache folder, so no cache
        _stale_mark(cluster_uuid).touch()


def clear(host: Host) -> bool:
    """Whether there was one."""
    existed = path_of(host).exists()
    path_of(host).unlink(missing_ok=True)
    return existed
