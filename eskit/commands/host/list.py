"""`eskit host list`."""

from dataclasses import dataclass

from eskit.base.data import Listing
from eskit.base.errors import did_you_mean
from eskit.changes.plan import Risk
from eskit.cli.framework.commands import command
from eskit.cli.framework.options import Options
from eskit.cli.interactive.hosts import warn
from eskit.cli.render.results import show_result
from eskit.config import DEMO


@dataclass(frozen=True)
class HostRow:
    name: str
    default: bool
    url: list[str]
    protected: bool
    allow: list[str]


@command("host list", Risk.READ, example="eskit host list", shared=("csv",))
def host_list(options: Options) -> None:
    """List the hosts in the config, with no connection."""
    config = options.settings
    rows = [
        HostRow(name, name == config.default, host.url, host.protected, host.allow)
        for name, host in config.hosts.items()
    ]
    note = "" if rows else "There is no host yet. Add one with `eskit host add`, or try --host demo."
    show_result(Listing(rows, [note]), options, list(HostRow.__dataclass_fields__))
    if config.default and config.default not in (*config.hosts, DEMO):
        hint = did_you_mean(config.default, config.hosts, "Run `eskit host use NAME`.")
        warn([f"default_host is '{config.default}', and there is no such host. {hint}"])
