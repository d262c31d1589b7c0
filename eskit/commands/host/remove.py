"""`eskit host remove`."""

from eskit.base.errors import UsageError
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.interactive.hosts import HostName, forget_host, named_host, report_result
from eskit.cli.render import output
from eskit.config.editing import editing
from eskit.config.loading import config_path, validate


@command("host remove", Risk.READ, example="eskit host remove staging")
def host_remove(options: Options, name: HostName) -> None:
    """Take a host out of the config, and clear its cache. The cluster and the history stay as they are."""
    path = config_path(options.config)
    options.settings.host(named_host(name, options))
    with editing(path) as draft:
        host = draft.before.host(name)
        if name not in draft.before.hosts:
            raise UsageError(f"Host {name} is built in, so it cannot be removed.", "It is sample data.")
        draft.remove_host(name)
        if draft.before.default_host == name:
            draft.clear_default()
    forget_host(host)
    default = validate(draft.meant, path).default
    report_result(options, f"Removed host {name} from {path}.", removed=name, default_host=default)
    if default != draft.before.default:
        now = f"{default}, the only host left, is now the default." if default else "No host is the default."
        output.remark(now, "yellow")
