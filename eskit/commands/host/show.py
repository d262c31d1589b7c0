"""`eskit host show`."""

from typing import Any

from eskit.base.secrets import Secret
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.interactive.hosts import OptionalHostName, idle_allow_entries, named_host, warn
from eskit.cli.render.results import show_result
from eskit.config import Aws, Host
from eskit.config.loading import config_path


@command("host show", Risk.READ, example="eskit host show prod")
def host_show(options: Options, name: OptionalHostName = None) -> None:
    """Show a host's settings. Of a secret, it shows only where it is kept."""
    host = options.settings.host(named_host(name, options))
    record = _settings_of(host)
    if not options.json:  # most hosts use few of the ways to connect
        record = {key: value for key, value in record.items() if value is not None}
    record |= {"default": host.name == options.settings.default, "config": str(config_path(options.config))}
    warnings = idle_allow_entries(host)
    show_result(record | {"warnings": warnings} if options.json else record, options)
    warn(warnings)


def _settings_of(table: Host | Aws) -> dict[str, Any]:
    def shown(value: Any) -> Any:
        if isinstance(value, Secret):
            return f"from {value.origin}"
        return _settings_of(value) if isinstance(value, Aws) else value

    return {key: shown(value) for key, value in table}
