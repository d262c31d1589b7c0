"""`eskit log digest`."""

from eskit.changes.plan import Risk
from eskit.commands.shared.log_files import LogPaths, Since, Timezone, open_logs, warn_of_gaps
from eskit.logs.digest import Digest, digest
from eskit.registry.caller import Caller
from eskit.registry.declaration import operation


@operation(
    "log digest",
    Risk.READ,
    example="eskit log digest /var/log/elasticsearch --since 1d",
    agent=True,
    view="log_digest",
    options=["bundle"],
)
def log_digest(
    caller: Caller, paths: LogPaths = (), *, since: Since = None, timezone: Timezone = None
) -> Digest:
    """Sum up log files: slow searches by shape, messages by pattern, deprecations and GC pauses.

    It reads server, slow, deprecation and GC logs, plain, JSON or gzipped, and needs no host.
    """
    logs = open_logs(caller, paths, since, timezone)
    result = digest(logs)
    warn_of_gaps(caller, logs)
    return result
