"""The options that commands share. Each is declared once, so it means the same everywhere."""

import logging
import os
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from eskit.base.errors import UsageError, did_you_mean
from eskit.cli.render import output
from eskit.config import Config, Host
from eskit.config.loading import config_path, exposed_secret_warning, load_config

BUNDLE = "bundle"  # the name of the host that --bundle makes
EVERYWHERE = ("host", "config", "json", "debug")


@dataclass
class Options:
    host: Annotated[str | None, "The host, by name; for a read, also a,b. Or set ESKIT_HOST."] = None
    all_hosts: Annotated[bool, "Read from every host in the config."] = False
    tag: Annotated[str | None, "Read from every host that has this tag."] = None
    bundle: Annotated[
        str | None, "Read a diagnostic bundle or an export (a zip or a folder), not a host."
    ] = None
    config: Annotated[str | None, "The config file. Or set ESKIT_CONFIG."] = None
    json: Annotated[bool, "Print the result as JSON."] = False
    csv: Annotated[bool, "Print the rows as CSV."] = False
    debug: Annotated[bool, "Log each request to stderr."] = False
    cached: Annotated[bool, "Read the local cache, with no connection."] = False
    dry_run: Annotated[bool, "Show the plan and change nothing."] = False
    yes: Annotated[bool, "Agree without being asked. A protected host still refuses."] = False
    timeout: Annotated[str | None, "The longest to wait for each result, such as 90s or 2h."] = None
    no_wait: Annotated[bool, "Leave long work to the server once it has started."] = False

    def __post_init__(self) -> None:
        if self.config == "":
            raise UsageError("--config has no value.", "Check for an unset shell variable.")
        if self.json and self.csv:
            raise UsageError("--json and --csv cannot be combined.", "Choose one.")
        if self.bundle is not None:
            if self.host or self.tag or self.all_hosts or not self.bundle:
                raise UsageError(
                    "--bundle takes a file, and stands in the place of a host.", "Give it alone."
                )
            self.host = BUNDLE
        log = logging.getLogger("eskit")
        log.handlers = [logging.StreamHandler(sys.stderr)]
        log.setLevel(logging.DEBUG if self.debug else logging.WARNING)

    @cached_property
    def settings(self) -> Config:
        settings = load_config(self.config)
        if warning := exposed_secret_warning(settings, config_path(self.config)):
            output.tell(warning, "yellow")
        if self.bundle is not None:
            only = {BUNDLE: Host(name=BUNDLE, bundle=self.bundle)}
            return settings.model_copy(update={"hosts": only, "default_host": BUNDLE})
        return settings

    def one_host(self) -> Host:
        if self.many_hosts:
            raise UsageError("This command is for one host.", "Name one with --host.")
        return self.settings.host(self.host)

    @property
    def _named(self) -> str:
        return self.host or os.environ.get("ESKIT_HOST", "")

    @property
    def many_hosts(self) -> bool:
        return self.all_hosts or self.tag is not None or "," in self._named

    def covers(self, host: str | None) -> bool:
        """Whether a record of this host is asked for. The host may have left the config since."""
        return self.host is None or host in [name.strip() for name in self.host.split(",")]

    def hosts(self) -> list[Host]:
        """Those that --host a,b, --tag or --all-hosts stand for."""
        given = [self.all_hosts, self.tag is not None, self.host is not None]
        if given.count(True) > 1:
            raise UsageError("--host, --tag and --all-hosts cannot be combined.", "Choose one.")
        known = list(self.settings.hosts.values())
        if self.tag is not None:
            tags = sorted({tag for host in known for tag in host.tags})
            if self.tag not in tags:
                hint = did_you_mean(self.tag, tags, 'Give hosts tags = ["…"] in the config.')
                raise UsageError(f"No host has the tag '{self.tag}'.", hint)
            return [host for host in known if self.tag in host.tags]
        if self.all_hosts:
            if not known:
                raise UsageError("The config has no host.", "Add one with `eskit host add`.")
            return known
        names = [name.strip() for name in self._named.split(",")]
        return [self.settings.host(name) for name in dict.fromkeys(names)]
