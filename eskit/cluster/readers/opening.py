"""Choosing the reader for a host."""

from pathlib import Path

from eskit.base.errors import NotAvailable, ServerError
from eskit.base.files import expanded
from eskit.cluster.model.identity import read_identity
from eskit.cluster.readers import known_clusters
from eskit.cluster.readers.reader import Reader
from eskit.config import Host

DEMO_FOLDER = Path(__file__).parents[2] / "demo"


def open_reader(host: Host, cached: bool = False) -> Reader:
    """Nothing is sent until the reader is asked for something."""
    if host.bundle:
        from eskit.cluster.readers.bundle.reader import open_bundle

        return open_bundle(host, expanded(host.bundle))
    if host.is_capture:
        from eskit.cluster.readers.capture import CaptureReader

        reader = CaptureReader(host, DEMO_FOLDER, "The demo has only what reports and listings read.")
        reader.notices.append("Host demo is sample data, not a real cluster.")
        return reader
    if cached:
        from eskit.cluster.readers import cache

        return cache.load(host)
    from eskit.cluster.readers.live import LiveReader

    return LiveReader(host)


def verify_cluster_identity(reader: Reader) -> None:
    """Fail at once if a live host is out of reach, and warn if it has become another cluster."""
    if not reader.live:
        return
    try:
        identity = read_identity(reader)
    except (ServerError, NotAvailable):
        return  # an account that may not read `/` may still read other things
    if warning := known_clusters.notice(reader.host, identity):
        reader.notices.append(warning)
