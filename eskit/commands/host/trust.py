"""`eskit host trust`."""

from eskit.base.errors import EskitError, UsageError
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.interactive.hosts import HostName, named_host, report_result
from eskit.cluster.model.identity import read_identity
from eskit.cluster.readers import known_clusters
from eskit.cluster.readers.opening import open_reader


@command("host trust", Risk.READ, example="eskit host trust staging")
def host_trust(options: Options, name: HostName) -> None:
    """Accept that a host's name now stands for another cluster, as after a rebuild.

    Until then, eskit refuses to change it. The host's protection stays as it is.
    """
    host = options.settings.host(named_host(name, options))
    if host.is_capture:
        raise UsageError(f"Host {name} is a read-only capture.", "Only a live host can be trusted.")
    identity = read_identity(open_reader(host))
    if identity.uuid is None:
        raise EskitError(f"The cluster of host {name} has no UUID yet.", "Wait for it to elect a master.")
    known_clusters.trust(host, identity)
    said = f"Host {name} now stands for cluster {identity.name} ({identity.uuid})."
    report_result(options, said, name=name, cluster=identity)
