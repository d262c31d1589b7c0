"""`eskit host use`."""

import os

from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.interactive.hosts import HostName, named_host, report_result, warn
from eskit.config.editing import editing
from eskit.config.loading import config_path


@command("host use", Risk.READ, example="eskit host use prod")
def host_use(options: Options, name: HostName) -> None:
    """Make a host the default."""
    options.settings.host(named_host(name, options))
    with editing(config_path(options.config)) as draft:
        draft.set_default(draft.before.host(name).name)
    report_result(options, f"The default host is now {name}.", default_host=name)
    overriding = os.environ.get("ESKIT_HOST")
    if overriding and overriding != name:
        warn([f"ESKIT_HOST is set to {overriding}, and comes before the default."])
