"""The options that commands share. Each is declared once, so it means the same everywhere."""

import logging
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from eskit.cli import output
from eskit.config import Config, Host, config_path, exposure, load_config
from eskit.errors import UsageError

EVERYWHERE = ("host", "config", "json", "debug")
READING = ("cached",)
WAITING = ("timeout",)
CHANGING = ("dry_run", "yes", "timeout", "no_wait")


@dataclass
class Options:
    host: Annotated[str | None, "The host, by its name in the config. Or set ESKIT_HOST."] = None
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
        log = logging.getLogger("eskit")
        log.handlers = [logging.StreamHandler(sys.stderr)] if self.debug else []
        log.setLevel(logging.DEBUG if self.debug else logging.WARNING)

    @cached_property
    def settings(self) -> Config:
        settings = load_config(self.config)
        if warning := exposure(settings, config_path(self.config)):
            output.tell(warning, "yellow")
        return settings

    def one_host(self) -> Host:
        return self.settings.host(self.host)
