"""`eskit host check`."""

import sys

from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.interactive.hosts import (
    OptionalHostName,
    check_host,
    idle_allow_entries,
    named_host,
    show_stages,
    warn,
)
from eskit.cli.render import output
from eskit.cluster.readers import known_clusters


@command("host check", Risk.READ, example="eskit host check prod")
def host_check(options: Options, name: OptionalHostName = None) -> None:
    """Test the config, name, connection, TLS, login, version and privileges of a host.

    It stops at the first that fails, and says what to do about it.
    """
    host = options.settings.host(named_host(name, options))
    checkup = check_host(host)
    warnings = idle_allow_entries(host)
    moved = known_clusters.notice(host, checkup.identity) if checkup.identity else None
    if moved:
        warnings.append(f"{moved} Changes are refused until you run `eskit host trust {host.name}`.")
    if options.json:
        result = {"host": host.name, "ok": checkup.error is None, "stages": checkup.stages}
        output.say_json(result | {"cluster": checkup.identity, "warnings": warnings})
    else:
        show_stages(checkup, sys.stdout)
    warn(warnings)
    if checkup.error:
        raise checkup.error
